/* SPDX-License-Identifier: MIT */
/*
 * Infers each value's type, and turns it into a word that fits a register. Integers keep their own
 * width, so that a disabled site does not pay for widening them.
 *
 * TRACEPROBE_VALUES_(count, kind, naming, name, pairs…) checks the site and evaluates each value
 *once. A statement expression follows it, in which TRACEPROBE_WORD_(i) is a word, and
 * TRACEPROBE_WORD_(name) that of a run-time name. TRACEPROBE_SHAPE_(x) are these constants:
 *
 *	types		the last value's in the lowest bits, and a run-time name's above the first's
 *	is_named	1 if there is such a name
 *	has_text	1 if that or any value is a string
 *	ends		for up to four numbers, a byte for each: the offset at which it ends
 */
#ifndef TRACEPROBE_DETAIL_VALUE_H
#define TRACEPROBE_DETAIL_VALUE_H

#if !defined(__GNUC__)
#define TRACEPROBE_INLINE_ static inline
#elif defined(__cplusplus)
#define TRACEPROBE_INLINE_ inline __attribute__((always_inline, no_instrument_function))
#else
/* Not static, which C forbids an inline function with external linkage to call. */
#define TRACEPROBE_INLINE_ \
	extern inline __attribute__((gnu_inline, always_inline, no_instrument_function))
#endif

struct traceprobe_sized_ {
	const char *data;
	uint64_t size;
};

TRACEPROBE_INLINE_ struct traceprobe_sized_ traceprobe_str_(const void *data, uint64_t size)
{
	struct traceprobe_sized_ text = { TRACEPROBE_CAST_(const char *, data), size };

	return text;
}

#ifdef __GNUC__

TRACEPROBE_INLINE_ uint32_t traceprobe_float_bits_(float value)
{
	uint32_t bits;

	__builtin_memcpy(&bits, &value, sizeof(bits));
	return bits;
}

TRACEPROBE_INLINE_ uint64_t traceprobe_double_bits_(double value)
{
	uint64_t bits;

	__builtin_memcpy(&bits, &value, sizeof(bits));
	return bits;
}

/* Eight bytes of any type, at any address. */
typedef int64_t traceprobe_bytes_ __attribute__((may_alias, aligned(1)));

#define TRACEPROBE_LOG2_(size) (((size) > 1) + ((size) > 2) + ((size) > 4))
#define TRACEPROBE_TYPE_BITS_ 5
/* Only strings have both of the bits 8 and 16 in their type. */
#define TRACEPROBE_ANY_STRING_(types) (((types) & (types) >> 1 & 0x421084210842108ULL) != 0)

/* clang-format off */
#define TRACEPROBE_HAS_ID_(kind) ((kind) >= TRACEPROBE_KIND_ASYNC_BEGIN && (kind) <= TRACEPROBE_KIND_FLOW_END)
/* How many of a site's values are arguments. Those before them have a role. */
#define TRACEPROBE_ARGUMENTS_(kind, count) \
	((count) - TRACEPROBE_HAS_ID_(kind) - 3 * ((kind) == TRACEPROBE_KIND_SPAN))

/* Each role has a set of types. */
#define TRACEPROBE_INTEGERS_ (255U << TRACEPROBE_VALUE_SIGNED)
#define TRACEPROBE_NUMBERS_ ((1U << TRACEPROBE_VALUE_POINTER) - 1)
#define TRACEPROBE_IDS_ (TRACEPROBE_INTEGERS_ | 1U << TRACEPROBE_VALUE_POINTER)
#define TRACEPROBE_TEXTS_ (1U << TRACEPROBE_VALUE_STRING | 1U << TRACEPROBE_VALUE_SIZED_STRING)
#define TRACEPROBE_FITS_(type, kind, is_argument, is_first) \
	((1U << (type) & (is_argument ? ((kind) == TRACEPROBE_KIND_COUNTER ? TRACEPROBE_NUMBERS_ : ~0U) \
			  : (kind) != TRACEPROBE_KIND_SPAN ? TRACEPROBE_IDS_ \
			  : is_first ? TRACEPROBE_TEXTS_ : TRACEPROBE_INTEGERS_)) != 0)
/* A `char *` id is an address and not text. */
#define TRACEPROBE_TYPE_AS_(type, is_id) \
	((is_id) && (type) == TRACEPROBE_VALUE_STRING ? TRACEPROBE_VALUE_POINTER : (type))
#define TRACEPROBE_END_OF_(type, place) (TRACEPROBE_VALUE_SIZE(type) * (0x01010101U << 8 * ((place) & 3)))

#define TRACEPROBE_COUNT_ERROR_ "traceprobe arguments are up to eight pairs of a key and a value; <perfetto.h> takes tracks, flows and lambdas too"
#define TRACEPROBE_NAME_ERROR_ \
	"a traceprobe name is a string literal, __func__, a std::string or TP_DYNAMIC(text), of a string"
#define TRACEPROBE_TYPE_ERROR_ \
	"traceprobe cannot record a value of this type: pass an integer, enum, bool, float, double, string, pointer or TP_STR(data, size), or in C++ define traceprobe_value"
#define TRACEPROBE_ROLE_ERROR_ \
	"traceprobe needs a number for a counter, an integer or a pointer for an id, a string for a track, and an integer for a time"
/* clang-format on */

#ifdef __cplusplus
#include "value_cxx.h"
#else
#include "value_c.h"
#endif

#endif
#endif
