/* SPDX-License-Identifier: MIT */
/* The direct lane: a site is a nop, and BPF reads its values from the registers. */
#ifndef TRACEPROBE_DETAIL_DIRECT_H
#define TRACEPROBE_DETAIL_DIRECT_H

#include "note.h"

/* BPF reads strings from memory, so stores must not move across a site that has one. */
#define TRACEPROBE_STRING_FENCE_ \
	if (TRACEPROBE_ANY_STRING_(traceprobe_types_)) \
	__asm__ __volatile__("" ::: "memory")
#define TRACEPROBE_EXPOSE_STRING_(i, key, value) \
	if (TRACEPROBE_VALUE_IS_STRING(traceprobe_type_##i)) \
		__asm__ __volatile__("" ::"r"(TRACEPROBE_WORD_(i)) : "memory");

/* clang-format off */
#define TRACEPROBE_FIRE_(kind, cat, flags, name, ...) \
	TRACEPROBE_WITH_VALUES_(kind, flags, name, ( \
		TRACEPROBE_EACH_(TRACEPROBE_EXPOSE_STRING_, __VA_ARGS__) \
		TRACEPROBE_ASM_ __volatile__( \
			TRACEPROBE_SITE_TEXT_(kind, cat, flags, TRACEPROBE_PROBE_, __VA_ARGS__) \
			: : TRACEPROBE_SITE_INPUTS_(name, __VA_ARGS__)); \
		TRACEPROBE_STRING_FENCE_), \
		__VA_ARGS__)
#define TRACEPROBE_SITE_(...) do { TRACEPROBE_FIRE_(__VA_ARGS__); } while (0)

/*
 * A scope's end is a site too, but the cleanup function that holds it cannot see the macro's text.
 * Once it is inlined, the optimiser knows the category's bytes, and passes them as constants. Where
 * it does not, as at -O0, the cleanup calls a stub that the macro has put out of line.
 */
#define TRACEPROBE_END_TEXT_(category, line) \
	"980:\n" \
	TRACEPROBE_STAPSDT_NOTE_("0", category ".asciz \"scope_end\"\n.byte 0\n") \
	TRACEPROBE_SITE_NOTE_( \
		TRACEPROBE_HEAD_("980b,0,0,0", line, TRACEPROBE_KIND_SCOPE_END, "0", "%c[prefix]", "0") \
		category ".byte 0\n") \
	TRACEPROBE_PROBE_

#define TRACEPROBE_CATEGORY_WORDS_(F) \
	F(0) F(1) F(2) F(3) F(4) F(5) F(6) F(7) F(8) F(9) F(10) F(11) F(12) F(13) F(14) F(15)
#define TRACEPROBE_PADDING_(i) "\0\0\0\0"
#define TRACEPROBE_LOAD_WORD_(i) const int word##i = traceprobe_category_word_(scope->category, i);
#define TRACEPROBE_WORD_IS_KNOWN_(i) && __builtin_constant_p(word##i)
#define TRACEPROBE_WORD_INPUT_(i) , [w##i] "n"(word##i)
#define TRACEPROBE_WORD_ITEM_(i) ",%c[w" #i "]"
#define TRACEPROBE_WORDS_TEXT_ \
	".irp word" TRACEPROBE_CATEGORY_WORDS_(TRACEPROBE_WORD_ITEM_) "\n" \
	".if \\word\n.irp shift,0,8,16,24\n" \
	".if (\\word>>\\shift)&255\n.byte (\\word>>\\shift)&255\n.endif\n" \
	".endr\n.endif\n.endr\n.byte 0\n"

struct traceprobe_scope_ {
	const char *category; /* with 64 NULs after it */
	int line;
	int prefix_size;
	void (*stub)(void);
};

TRACEPROBE_INLINE_ int traceprobe_category_word_(const char *category, size_t index)
{
	const char *at = category + 4 * index;

	return (at[0] & 127) | (at[1] & 127) << 8 | (at[2] & 127) << 16 | (at[3] & 127) << 24;
}

TRACEPROBE_INLINE_ void traceprobe_direct_end_(const struct traceprobe_scope_ *scope)
{
#ifdef __OPTIMIZE__
	const int line = scope->line, prefix_size = scope->prefix_size;
	TRACEPROBE_CATEGORY_WORDS_(TRACEPROBE_LOAD_WORD_)

	if (__builtin_constant_p(line) && __builtin_constant_p(prefix_size)
	    TRACEPROBE_CATEGORY_WORDS_(TRACEPROBE_WORD_IS_KNOWN_) && !word15) {
		TRACEPROBE_ASM_ __volatile__(
			TRACEPROBE_END_TEXT_(TRACEPROBE_WORDS_TEXT_, "%c[line]")
			: : [line] "n"(line), [prefix] "n"(prefix_size)
			    TRACEPROBE_CATEGORY_WORDS_(TRACEPROBE_WORD_INPUT_));
		return;
	}
#endif
	scope->stub();
}

/* The stub's statement is not volatile, so it goes when nothing calls the stub. */
#define TRACEPROBE_SCOPE_FROM_(cat, begin) \
	const struct traceprobe_scope_ TRACEPROBE_JOIN_(traceprobe_scope_, __COUNTER__) \
	__attribute__((cleanup(traceprobe_direct_end_), unused)) = { \
		TRACEPROBE_PREFIX_ cat TRACEPROBE_CATEGORY_WORDS_(TRACEPROBE_PADDING_), \
		__LINE__, sizeof(TRACEPROBE_PREFIX_) - 1, \
		__extension__({ \
			void (*traceprobe_stub_)(void); \
			TRACEPROBE_OPEN_ begin; \
			TRACEPROBE_ASM_( \
				".pushsection .text.traceprobe_end,\"ax?\",%%progbits\n" \
				".balign 4\n978:" TRACEPROBE_ENTRY_ \
				TRACEPROBE_END_TEXT_(TRACEPROBE_CATEGORY_TEXT_(cat), \
						     TRACEPROBE_TEXT_(__LINE__)) \
				"ret\n.popsection\n" TRACEPROBE_ADDRESS_OF_("978b") \
				: [out] "=r"(traceprobe_stub_) : TRACEPROBE_PREFIX_SIZE_); \
			traceprobe_stub_; \
		}) \
	}
#define TRACEPROBE_SCOPE_(kind, cat, ...) \
	TRACEPROBE_SCOPE_FROM_(cat, (TRACEPROBE_FIRE_(kind, cat, __VA_ARGS__)))
/* clang-format on */

#endif
