/* SPDX-License-Identifier: MIT */
/* The direct lane: a site is a nop, and BPF reads its values from the registers. */
#ifndef TRACEPROBE_DETAIL_DIRECT_H
#define TRACEPROBE_DETAIL_DIRECT_H

#include "note.h"

/* clang-format off */
/* BPF reads strings from memory, so stores must not move across a site that has one. */
#define TRACEPROBE_FIRE_(count, kind, cat, semaphore, flags, id_value, id_operand, id_input, naming, text, ...) \
	(TRACEPROBE_COMPILING_ ? (void)0 : __extension__({ \
		TRACEPROBE_CHECK_CATEGORY_("" cat) \
		TRACEPROBE_VALUES_(count, kind, naming, text, __VA_ARGS__) ({ \
			if (TRACEPROBE_SHAPE_(has_text)) \
				__asm__ __volatile__("" ::: "memory"); \
			TRACEPROBE_ASM_ __volatile__( \
				TRACEPROBE_CATEGORY_(cat, semaphore) \
				TRACEPROBE_SITE_TEXT_(count, kind, cat, semaphore, flags, id_value, id_operand, \
						      __VA_ARGS__) TRACEPROBE_PROBE_ \
				: : id_input, TRACEPROBE_SITE_INPUTS_(count, text, __VA_ARGS__)); \
			if (TRACEPROBE_SHAPE_(has_text)) \
				__asm__ __volatile__("" ::: "memory"); \
		}); \
	}))
#define TRACEPROBE_COUNTED_(...) TRACEPROBE_FIRE_(__VA_ARGS__)
#define TRACEPROBE_SITE_(kind, cat, flags, naming, name, ...) \
	do { \
		TRACEPROBE_COUNTED_(TRACEPROBE_PAIRS_(__VA_ARGS__), kind, cat, TRACEPROBE_SEMAPHORE_(cat), \
				    flags, "", "", [id] "n"(0), naming, name, __VA_ARGS__); \
	} while (0)

/*
 * A scope's end is a site too, but the cleanup function that holds it cannot see the macro's text.
 * Once it is inlined, the optimiser knows the category's bytes, and passes them as constants. Where
 * it does not, as at -O0, the cleanup calls a stub that the macro has put out of line.
 */
#define TRACEPROBE_END_TEXT_(category, line, id) \
	TRACEPROBE_STAPSDT_NOTE_ "0;" category ".asciz \"scope_end\";.byte 0;" TRACEPROBE_NOTE_END_ \
	TRACEPROBE_SITE_NOTE_ "0,0,0;.4byte " line ";.byte " TRACEPROBE_TEXT_(TRACEPROBE_KIND_SCOPE_END) \
	"," TRACEPROBE_TEXT_(TRACEPROBE_SITE_SCOPE_ID) ",%c[prefix],1;" \
	TRACEPROBE_ID_VALUE_(TRACEPROBE_VALUE_POINTER) category ".asciz \"8@" id "\";" \
	TRACEPROBE_NOTE_END_ TRACEPROBE_PROBE_

/* Whole words of the category, and then what is left of it, which is in `rest`. */
#define TRACEPROBE_CATEGORY_WORDS_(F) F(0) F(1) F(2) F(3) F(4) F(5) F(6)
#define TRACEPROBE_LONGEST_INLINE_CATEGORY_ 63
#define TRACEPROBE_PADDING_ \
	"\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"
#define TRACEPROBE_LOAD_WORD_(i) const int64_t word##i = words[i];
#define TRACEPROBE_ADD_WORD_(i) + word##i
#define TRACEPROBE_WORD_INPUT_(i) , [w##i] "n"(word##i)
#define TRACEPROBE_WORD_TEXT_(i) \
	".if %c[size]/8>" #i ";.8byte " TRACEPROBE_WIDE_CONSTANT_ "[w" #i "];.endif;"
#define TRACEPROBE_WORDS_TEXT_ \
	TRACEPROBE_CATEGORY_WORDS_(TRACEPROBE_WORD_TEXT_) \
	".set .Ltraceprobe_," TRACEPROBE_WIDE_CONSTANT_ "[rest];" \
	".fill (%c[size]/4)&1,4,.Ltraceprobe_&0xffffffff;" \
	".fill (%c[size]/2)&1,2,(.Ltraceprobe_>>(8*(%c[size]&4)))&0xffff;" \
	".fill %c[size]&1,1,.Ltraceprobe_>>(8*(%c[size]&6));.byte 0;"

struct traceprobe_scope_ {
	const char *category; /* with 56 NULs after it */
	int size;
	int line;
	int prefix_size;
	const void *frame;
	void (*stub)(const void *frame);
};

TRACEPROBE_INLINE_ TRACEPROBE_CONSTEXPR_ void traceprobe_direct_end_(const struct traceprobe_scope_ *scope)
{
	if (TRACEPROBE_COMPILING_)
		return;
#ifdef __OPTIMIZE__
	const traceprobe_bytes_ *words = (const traceprobe_bytes_ *)scope->category;
	const int size = scope->size, line = scope->line, prefix_size = scope->prefix_size;
	const int64_t rest = words[size >> 3];
	TRACEPROBE_CATEGORY_WORDS_(TRACEPROBE_LOAD_WORD_)

	if (__builtin_constant_p((uint64_t)rest + size + line + prefix_size
				 TRACEPROBE_CATEGORY_WORDS_(TRACEPROBE_ADD_WORD_)) &&
	    size <= TRACEPROBE_LONGEST_INLINE_CATEGORY_) {
		TRACEPROBE_ASM_ __volatile__(
			TRACEPROBE_END_TEXT_(TRACEPROBE_WORDS_TEXT_, "%c[line]", TRACEPROBE_FRAME_TEXT_)
			: : TRACEPROBE_FRAME_INPUT_(scope->frame), [line] "n"(line), [prefix] "n"(prefix_size),
			    [size] "n"(size), [rest] "n"(rest) TRACEPROBE_CATEGORY_WORDS_(TRACEPROBE_WORD_INPUT_));
		return;
	}
#endif
	scope->stub(scope->frame);
}

/* Inside the braces, GCC 14 would take it that it is never evaluating a constant. */
#if defined(__cplusplus) && __cplusplus >= 201402L
#define TRACEPROBE_SCOPE_OF_ TRACEPROBE_COMPILING_ ? traceprobe_scope_{} : traceprobe_scope_
#else
#define TRACEPROBE_SCOPE_OF_
#endif

/* It begins if `wanted`. The stub's statement is not volatile, so it goes when nothing calls it. */
#define TRACEPROBE_SCOPE_IF_(wanted, unique, kind, cat, flags, naming, name, ...) \
	__extension__ struct traceprobe_scope_ TRACEPROBE_MARKER_(TRACEPROBE_JOIN_(traceprobe_marker_, unique)), \
	TRACEPROBE_JOIN_(traceprobe_scope_, unique) __attribute__((cleanup(traceprobe_direct_end_), unused)) = \
	TRACEPROBE_SCOPE_OF_ { \
		TRACEPROBE_PREFIX_ cat TRACEPROBE_PADDING_, sizeof(TRACEPROBE_PREFIX_ cat) - 1, \
		__LINE__, sizeof(TRACEPROBE_PREFIX_) - 1, \
		TRACEPROBE_FRAME_(TRACEPROBE_JOIN_(traceprobe_marker_, unique)), \
		__extension__({ \
			void (*traceprobe_stub_)(const void *) = 0; \
			if (wanted(cat)) \
				TRACEPROBE_COUNTED_(TRACEPROBE_PAIRS_(__VA_ARGS__), kind, cat, \
					TRACEPROBE_SEMAPHORE_(cat), flags + TRACEPROBE_SITE_SCOPE_ID, \
					TRACEPROBE_ID_VALUE_(TRACEPROBE_VALUE_POINTER), \
					".ascii \"8@" TRACEPROBE_FRAME_TEXT_ " \";", \
					TRACEPROBE_FRAME_INPUT_(TRACEPROBE_FRAME_(TRACEPROBE_JOIN_(traceprobe_marker_, unique))), \
					naming, name, __VA_ARGS__); \
			TRACEPROBE_ASM_( \
				".pushsection .text.traceprobe_end,\"ax?\",%%progbits;" \
				".balign 4;978:" TRACEPROBE_ENTRY_ \
				TRACEPROBE_END_TEXT_(".asciz \"" TRACEPROBE_PREFIX_ cat "\";", \
						     TRACEPROBE_TEXT_(__LINE__), TRACEPROBE_FIRST_PARAMETER_) \
				"ret;.popsection;" TRACEPROBE_ADDRESS_OF_("978b") \
				: [out] "=r"(traceprobe_stub_) : TRACEPROBE_PREFIX_SIZE_); \
			traceprobe_stub_; \
		}) \
	}
#define TRACEPROBE_ALWAYS_(cat) 1
#define TRACEPROBE_SCOPE_(...) TRACEPROBE_SCOPE_IF_(TRACEPROBE_ALWAYS_, __COUNTER__, __VA_ARGS__)
/* clang-format on */

#endif
