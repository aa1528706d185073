/* SPDX-License-Identifier: MIT */
/* The buffered lane: a site tests its semaphore, and when it is raised appends to a batch. */
#ifndef TRACEPROBE_DETAIL_BUFFERED_H
#define TRACEPROBE_DETAIL_BUFFERED_H

#include "append.h"

#ifndef TRACEPROBE_MAX_STRING
#define TRACEPROBE_MAX_STRING 1024
#endif

/* Up to four numbers go in registers. With constant types, all of this folds away. */
TRACEPROBE_INLINE_ void traceprobe_append_(uintptr_t site, uint64_t types, unsigned count,
					   const uint64_t *words, uint32_t max_string)
{
	if (count > 4 || TRACEPROBE_ANY_STRING_(types)) {
		traceprobe_v1_append_any(site, types, count, words, max_string);
		return;
	}
	const uint64_t four = types << TRACEPROBE_VALUE_BITS * (4 - count);
	const uint64_t a = count > 0 ? TRACEPROBE_VALUE_SIZE(four >> 18) : 0;
	const uint64_t b = count > 1 ? a + TRACEPROBE_VALUE_SIZE(four >> 12) : a;
	const uint64_t c = count > 2 ? b + TRACEPROBE_VALUE_SIZE(four >> 6) : b;
	const uint64_t d = count > 3 ? c + TRACEPROBE_VALUE_SIZE(four) : c;

	if (count > 2)
		traceprobe_v1_append_four(site, (uint32_t)(a | b << 8 | c << 16 | d << 24),
					  words[0], words[1], words[2], count > 3 ? words[3] : 0);
	else
		traceprobe_v1_append_two(site, count > 0 ? words[0] : 0, a,
					 count > 1 ? words[1] : 0, TRACEPROBE_STEP_(b));
}

/* `site` is that of the begin, or 0 if the begin was not recorded. */
TRACEPROBE_INLINE_ void traceprobe_buffered_end_(const uintptr_t *site)
{
	if (__builtin_expect(*site != 0, 0))
		traceprobe_v1_append_end(*site);
}

/* clang-format off */
#define TRACEPROBE_LIST_WORD_(i, key, value) TRACEPROBE_WIDE_WORD_(i),

/* The nop is for other tools. We never probe it, and only its address matters to us. */
#define TRACEPROBE_FIRE_(kind, cat, flags, name, ...) __extension__({ \
	uintptr_t traceprobe_site_ = 0; \
	if (TRACEPROBE_ENABLED_(cat)) \
		TRACEPROBE_WITH_VALUES_(kind, flags, name, ( \
			const uint64_t traceprobe_words_[] = { \
				TRACEPROBE_EACH_(TRACEPROBE_LIST_WORD_, __VA_ARGS__) 0 }; \
			TRACEPROBE_ASM_ __volatile__( \
				TRACEPROBE_SITE_TEXT_(kind, cat, flags + TRACEPROBE_SITE_BUFFERED, \
					TRACEPROBE_NOP_ TRACEPROBE_ADDRESS_OF_("980b"), __VA_ARGS__) \
				: [out] "=r"(traceprobe_site_) \
				: TRACEPROBE_SITE_INPUTS_(name, __VA_ARGS__)); \
			traceprobe_append_(traceprobe_site_, traceprobe_types_, traceprobe_count_, \
					   traceprobe_words_, TRACEPROBE_MAX_STRING); \
			if (!traceprobe_site_) \
				__builtin_unreachable()), \
			__VA_ARGS__); \
	traceprobe_site_; \
})

#define TRACEPROBE_SITE_(...) do { (void)TRACEPROBE_FIRE_(__VA_ARGS__); } while (0)
#define TRACEPROBE_SCOPE_(...) \
	const uintptr_t TRACEPROBE_JOIN_(traceprobe_scope_, __COUNTER__) \
	__attribute__((cleanup(traceprobe_buffered_end_), unused)) = TRACEPROBE_FIRE_(__VA_ARGS__)
/* clang-format on */

#endif
