/* SPDX-License-Identifier: MIT */
/*
 * Brings every macro to one form, and picks the lane that expands it:
 *
 *	LANE(kind, cat, flags, name, key, value, key, value…, ~)
 *
 * A run-time name and then an id come first among the values, with empty keys. The closing ~ keeps
 * the list from ever being empty, which ISO C forbids.
 */
#ifndef TRACEPROBE_DETAIL_SITE_H
#define TRACEPROBE_DETAIL_SITE_H

/* The macros are GNU C, and must be quiet under whatever warnings the application has chosen. */
#if defined(__GNUC__) && !defined(TRACEPROBE_SHOW_WARNINGS_)
#pragma GCC system_header
#endif

#include <stddef.h>
#include <stdint.h>

#ifdef TRACEPROBE_CATEGORY_PREFIX
#define TRACEPROBE_PREFIX_ TRACEPROBE_CATEGORY_PREFIX
#else
#define TRACEPROBE_PREFIX_ ""
#endif

#ifdef __cplusplus
#define TRACEPROBE_CAST_(type, value) static_cast<type>(value)
#define TRACEPROBE_ASSERT_ static_assert
#else
#define TRACEPROBE_CAST_(type, value) ((type)(value))
#define TRACEPROBE_ASSERT_ _Static_assert
#endif

#define TRACEPROBE_TEXT_(x) TRACEPROBE_TEXT2_(x)
#define TRACEPROBE_TEXT2_(x) #x
#define TRACEPROBE_JOIN_(a, b) TRACEPROBE_JOIN2_(a, b)
#define TRACEPROBE_JOIN2_(a, b) a##b
#define TRACEPROBE_OPEN_(...) __VA_ARGS__
#define TRACEPROBE_SECOND_(a, b) b
#define TRACEPROBE_THIRD_(...) TRACEPROBE_THIRD2_(__VA_ARGS__)
#define TRACEPROBE_THIRD2_(a, b, c, ...) c

/* TP_DYNAMIC makes a pair in parentheses, and opening it shifts the choice by one. */
#define TRACEPROBE_NAMED_(lane, kind, cat, name, ...) \
	TRACEPROBE_THIRD_(TRACEPROBE_OPEN_ name, TRACEPROBE_DYNAMIC_, TRACEPROBE_LITERAL_, ~) \
	(lane, kind, cat, name, __VA_ARGS__)
#define TRACEPROBE_LITERAL_(lane, kind, cat, name, ...) lane(kind, cat, 0, name, __VA_ARGS__)
#define TRACEPROBE_DYNAMIC_(lane, kind, cat, name, ...) \
	lane(kind, cat, TRACEPROBE_SITE_DYNAMIC_NAME, "", "", TRACEPROBE_SECOND_ name, __VA_ARGS__)
#define TRACEPROBE_UNNAMED_(kind, cat, ...) TRACEPROBE_SITE_(kind, cat, 0, "", __VA_ARGS__)
#define TRACEPROBE_WITH_ID_(kind, cat, name, ...) \
	TRACEPROBE_NAMED_(TRACEPROBE_SITE_, kind, cat, name, "", __VA_ARGS__, ~)

/* clang-format off */
#define TRACEPROBE_PICK_(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y, \
			 chosen, ...) chosen
/* The number of pairs, or bad_ for a list that is odd or too long. */
#define TRACEPROBE_PAIRS_(...) \
	TRACEPROBE_PICK_(__VA_ARGS__, bad_, bad_, bad_, bad_, 10, bad_, 9, bad_, 8, bad_, 7, bad_, 6, \
			 bad_, 5, bad_, 4, bad_, 3, bad_, 2, bad_, 1, bad_, 0, ~)

/* Expands F(index, key, value) for each pair. The index counts down to 0. */
#define TRACEPROBE_EACH_(F, ...) \
	TRACEPROBE_JOIN_(TRACEPROBE_EACH_, TRACEPROBE_PAIRS_(__VA_ARGS__))(F, __VA_ARGS__)
#define TRACEPROBE_EACH_bad_(F, ...)
#define TRACEPROBE_EACH_0(F, ...)
#define TRACEPROBE_EACH_1(F, k, v, ...) F(0, k, v)
#define TRACEPROBE_EACH_2(F, k, v, ...) F(1, k, v) TRACEPROBE_EACH_1(F, __VA_ARGS__)
#define TRACEPROBE_EACH_3(F, k, v, ...) F(2, k, v) TRACEPROBE_EACH_2(F, __VA_ARGS__)
#define TRACEPROBE_EACH_4(F, k, v, ...) F(3, k, v) TRACEPROBE_EACH_3(F, __VA_ARGS__)
#define TRACEPROBE_EACH_5(F, k, v, ...) F(4, k, v) TRACEPROBE_EACH_4(F, __VA_ARGS__)
#define TRACEPROBE_EACH_6(F, k, v, ...) F(5, k, v) TRACEPROBE_EACH_5(F, __VA_ARGS__)
#define TRACEPROBE_EACH_7(F, k, v, ...) F(6, k, v) TRACEPROBE_EACH_6(F, __VA_ARGS__)
#define TRACEPROBE_EACH_8(F, k, v, ...) F(7, k, v) TRACEPROBE_EACH_7(F, __VA_ARGS__)
#define TRACEPROBE_EACH_9(F, k, v, ...) F(8, k, v) TRACEPROBE_EACH_8(F, __VA_ARGS__)
#define TRACEPROBE_EACH_10(F, k, v, ...) F(9, k, v) TRACEPROBE_EACH_9(F, __VA_ARGS__)
/* clang-format on */

#define TRACEPROBE_ONE_MORE_(i, key, value) +1
#define TRACEPROBE_COUNT_(...) (0 TRACEPROBE_EACH_(TRACEPROBE_ONE_MORE_, __VA_ARGS__))

#include "../abi.h"
#include "value.h"

#if defined(__linux__) && defined(__GNUC__) && defined(__LP64__) && \
	(defined(__x86_64__) || defined(__AARCH64EL__))
#define TRACEPROBE_SUPPORTED_
#include "traceparent.h"
#else
#define traceprobe_traceparent_(out, incoming) ((void)(incoming), (void)((out)[0] = '\0'))
#endif

#if defined(TRACEPROBE_DISABLE) || !defined(TRACEPROBE_SUPPORTED_)
#include "disabled.h"
#elif defined(TRACEPROBE_BUFFERED)
#include "buffered.h"
#else
#include "direct.h"
#endif

#endif
