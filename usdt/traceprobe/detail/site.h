/* SPDX-License-Identifier: MIT */
/*
 * Brings every macro to one form, and picks the lane that expands it:
 *
 *	LANE(kind, cat, flags, naming, name, key, value, key, value…, ~)
 *
 * `naming` is a constant: 1 if the name is in the file, 0 if it is copied with each event, and -1
 * if it is a mistake. An id comes first among the values, with an empty key. The closing ~ keeps
 * the list from ever being empty, which ISO C forbids.
 *
 * Compile time goes mostly by the tokens that pass through macros. So the long texts are written
 * out flat, and are never another macro's argument.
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

/* A site does nothing while the compiler evaluates the constexpr function that it is in. */
#if defined(__cplusplus) && (defined(__clang__) ? __clang_major__ >= 9 : __GNUC__ >= 9)
#define TRACEPROBE_COMPILING_ __builtin_is_constant_evaluated()
#define TRACEPROBE_CONSTEXPR_ constexpr
#else
#define TRACEPROBE_COMPILING_ 0
#define TRACEPROBE_CONSTEXPR_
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
#define TRACEPROBE_LITERAL_(lane, kind, cat, name, ...) \
	lane(kind, cat, 0, TRACEPROBE_NAMING_(name), name, __VA_ARGS__)
#define TRACEPROBE_DYNAMIC_(lane, kind, cat, name, ...) \
	lane(kind, cat, 0, 0, TRACEPROBE_SECOND_ name, __VA_ARGS__)
#define TRACEPROBE_UNNAMED_(kind, cat, ...) TRACEPROBE_SITE_(kind, cat, 0, 1, "", __VA_ARGS__)
#define TRACEPROBE_WITH_ID_(kind, cat, name, ...) \
	TRACEPROBE_NAMED_(TRACEPROBE_SITE_, kind, cat, name, "", __VA_ARGS__, ~)
#define TRACEPROBE_ASYNC_SCOPE_(kind, cat, flags, ...) \
	TRACEPROBE_SCOPE_(kind, cat, TRACEPROBE_SITE_ASYNC, __VA_ARGS__)
#define TRACEPROBE_SPAN_(cat, name, track, begin, end, ...) \
	TRACEPROBE_NAMED_(TRACEPROBE_SITE_, TRACEPROBE_KIND_SPAN, cat, name, TRACEPROBE_KEY_TRACK, \
			  track, TRACEPROBE_KEY_TIME, begin, TRACEPROBE_KEY_END, end, __VA_ARGS__)

/* clang-format off */
#define TRACEPROBE_PICK_(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y, \
			 z, A, chosen, ...) chosen
/* The number of pairs, or for a list that is odd or too long 12, which no site may have. */
#define TRACEPROBE_PAIRS_(...) \
	TRACEPROBE_PICK_(__VA_ARGS__, 12, 12, 12, 12, 11, 12, 10, 12, 9, 12, 8, 12, 7, 12, 6, \
			 12, 5, 12, 4, 12, 3, 12, 2, 12, 1, 12, 0, ~)

/* TRACEPROBE_EACH_N expands F(index, key, value) for N pairs. The index counts down to 0. */
#define TRACEPROBE_EACH_12(F, ...)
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
#define TRACEPROBE_EACH_11(F, k, v, ...) F(10, k, v) TRACEPROBE_EACH_10(F, __VA_ARGS__)
/* clang-format on */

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
