/* SPDX-License-Identifier: MIT */
/* The buffered lane: a site tests its semaphore, and when it is raised appends to a batch. */
#ifndef TRACEPROBE_DETAIL_BUFFERED_H
#define TRACEPROBE_DETAIL_BUFFERED_H

#include "append.h"

#ifndef TRACEPROBE_MAX_STRING
#define TRACEPROBE_MAX_STRING 1024
#endif

/* clang-format off */
#define TRACEPROBE_LIST_WORD_(i, key, value) TRACEPROBE_CAST_(uint64_t, TRACEPROBE_WORD_(i)),

/* Up to four numbers go in registers. The comma shows that the count has such a macro. */
#define TRACEPROBE_APPEND_TWO_(is_scope, a, b) \
	(is_scope ? traceprobe_v2_append_scope_two : traceprobe_v2_append_two)( \
		traceprobe_mark_, (uint64_t)a, TRACEPROBE_SHAPE_(ends) & 255, (uint64_t)b, \
		TRACEPROBE_STEP_((TRACEPROBE_SHAPE_(ends) >> 24) + is_scope * TRACEPROBE_ID_SIZE_))
#define TRACEPROBE_APPEND_FOUR_(is_scope, a, b, c, d) \
	(is_scope ? traceprobe_v2_append_scope_four : traceprobe_v2_append_four)( \
		traceprobe_mark_, TRACEPROBE_SHAPE_(ends), (uint64_t)a, (uint64_t)b, (uint64_t)c, (uint64_t)d)
#define TRACEPROBE_APPEND_0(is_scope) , TRACEPROBE_APPEND_TWO_(is_scope, 0, 0)
#define TRACEPROBE_APPEND_1(is_scope) , TRACEPROBE_APPEND_TWO_(is_scope, TRACEPROBE_WORD_(0), 0)
#define TRACEPROBE_APPEND_2(is_scope) , TRACEPROBE_APPEND_TWO_(is_scope, TRACEPROBE_WORD_(1), TRACEPROBE_WORD_(0))
#define TRACEPROBE_APPEND_3(is_scope) \
	, TRACEPROBE_APPEND_FOUR_(is_scope, TRACEPROBE_WORD_(2), TRACEPROBE_WORD_(1), TRACEPROBE_WORD_(0), 0)
#define TRACEPROBE_APPEND_4(is_scope) \
	, TRACEPROBE_APPEND_FOUR_(is_scope, TRACEPROBE_WORD_(3), TRACEPROBE_WORD_(2), TRACEPROBE_WORD_(1), \
				  TRACEPROBE_WORD_(0))

/*
 * Gives the event's mark, or 0 if the category is off. The nop is for other tools. We never probe
 * it, and only its address matters to us.
 */
#define TRACEPROBE_FIRE_(count, kind, cat, semaphore, flags, id_value, id_operand, is_scope, frame, naming, text, ...) \
	(!TRACEPROBE_IS_RAISED_(cat, semaphore) ? 0 : __extension__({ \
		uint64_t traceprobe_mark_ = 0; \
		TRACEPROBE_VALUES_(count, kind, naming, text, __VA_ARGS__) ({ \
			TRACEPROBE_ASM_ __volatile__( \
				TRACEPROBE_SITE_TEXT_(count, kind, cat, semaphore, flags, id_value, id_operand, \
						      __VA_ARGS__) "nop;" TRACEPROBE_ADDRESS_OF_("980b") \
				: [out] "=r"(traceprobe_mark_) \
				: TRACEPROBE_SITE_INPUTS_(count, text, __VA_ARGS__)); \
			if (is_scope) \
				traceprobe_mark_ ^= (uintptr_t)(frame) * 0x9e3779b97f4a7c15U >> 32 << 32; \
			if (count > 4 || TRACEPROBE_SHAPE_(has_text)) { \
				const uint64_t traceprobe_words_[] = { TRACEPROBE_LIST_WORD_(name, , ) \
					TRACEPROBE_EACH_##count(TRACEPROBE_LIST_WORD_, __VA_ARGS__) }; \
				traceprobe_v2_append_any(traceprobe_mark_, is_scope, TRACEPROBE_SHAPE_(types), \
							 count + TRACEPROBE_SHAPE_(is_named), \
							 traceprobe_words_ + !TRACEPROBE_SHAPE_(is_named), \
							 TRACEPROBE_MAX_STRING); \
			} else { \
				TRACEPROBE_THIRD_(~, TRACEPROBE_APPEND_##count(is_scope), (void)0, ~); \
			} \
		}); \
		if (!traceprobe_mark_) \
			__builtin_unreachable(); \
		traceprobe_mark_; \
	}))
#define TRACEPROBE_COUNTED_(...) TRACEPROBE_FIRE_(__VA_ARGS__)
#define TRACEPROBE_SITE_(kind, cat, flags, naming, name, ...) \
	do { \
		(void)TRACEPROBE_COUNTED_(TRACEPROBE_PAIRS_(__VA_ARGS__), kind, cat, TRACEPROBE_SEMAPHORE_(cat), \
					  flags + TRACEPROBE_SITE_BUFFERED, "", "", 0, 0, naming, name, \
					  __VA_ARGS__); \
	} while (0)

TRACEPROBE_INLINE_ TRACEPROBE_CONSTEXPR_ void traceprobe_buffered_end_(const uint64_t *mark)
{
	if (__builtin_expect(*mark != 0, 0))
		traceprobe_v2_append_end(*mark);
}

/* Not const, or C++ would try it as a constant, and find that it is 0. */
#define TRACEPROBE_MARKED_SCOPE_(unique, kind, cat, flags, naming, name, ...) \
	__extension__ uint64_t TRACEPROBE_MARKER_(TRACEPROBE_JOIN_(traceprobe_marker_, unique)), \
	TRACEPROBE_JOIN_(traceprobe_scope_, unique) __attribute__((cleanup(traceprobe_buffered_end_), unused)) = \
		TRACEPROBE_COUNTED_(TRACEPROBE_PAIRS_(__VA_ARGS__), kind, cat, TRACEPROBE_SEMAPHORE_(cat), \
				    flags + TRACEPROBE_SITE_BUFFERED + TRACEPROBE_SITE_SCOPE_ID, \
				    TRACEPROBE_ID_VALUE_(TRACEPROBE_VALUE_UNSIGNED + 2), \
				    ".ascii \"4@" TRACEPROBE_FIRST_PARAMETER_ " \";", 1, \
				    TRACEPROBE_FRAME_(TRACEPROBE_JOIN_(traceprobe_marker_, unique)), \
				    naming, name, __VA_ARGS__)
#define TRACEPROBE_SCOPE_(...) TRACEPROBE_MARKED_SCOPE_(__COUNTER__, __VA_ARGS__)
/* clang-format on */

#endif
