/* SPDX-License-Identifier: MIT */
/*
 * Infers each value's type, and turns it into a word that fits a register. Integers keep their own
 * width, so that a disabled site does not pay for widening them.
 *
 * TRACEPROBE_WITH_VALUES_(kind, flags, name, (statements), pairs…) checks the site, evaluates each
 * value once, and runs the statements. In them TRACEPROBE_WORD_(i) is a word, and traceprobe_types_
 * holds the types, with the last value's in the lowest bits.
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

#define TRACEPROBE_LOG2_(size) (((size) > 1) + ((size) > 2) + ((size) > 4))
/* Only strings have both of the bits 8 and 16 in their type. */
#define TRACEPROBE_ANY_STRING_(types) (((types) & (types) >> 1 & 0x208208208208208ULL) != 0)

/* A value's role follows from its place: the name is the first, and the id the first after it. */
#define TRACEPROBE_ROLES_(kind, flags, ...) \
	enum { \
		traceprobe_count_ = TRACEPROBE_COUNT_(__VA_ARGS__), \
		traceprobe_named_ = ((flags)&TRACEPROBE_SITE_DYNAMIC_NAME) != 0, \
		traceprobe_has_id_ = (kind) >= TRACEPROBE_KIND_ASYNC_BEGIN, \
		traceprobe_name_at_ = traceprobe_named_ ? traceprobe_count_ - 1 : -1, \
		traceprobe_id_at_ = \
			traceprobe_has_id_ ? traceprobe_count_ - 1 - traceprobe_named_ : -1, \
		traceprobe_number_at_ = (kind) == TRACEPROBE_KIND_COUNTER ? 0 : -1 \
	}; \
	TRACEPROBE_ASSERT_(TRACEPROBE_THIRD_(TRACEPROBE_JOIN_(TRACEPROBE_ODD_, \
							      TRACEPROBE_PAIRS_(__VA_ARGS__)), \
					     0, 1, ~) && \
				   traceprobe_count_ - traceprobe_named_ - traceprobe_has_id_ <= \
					   8, \
			   "traceprobe arguments are up to eight pairs of a key and a value");
#define TRACEPROBE_ODD_bad_ ~, ~

/* Declares traceprobe_type_I from the inferred type. A `char *` id is an address and not text. */
#define TRACEPROBE_TYPE_(i, key, inferred) \
	enum { \
		traceprobe_raw_##i = (inferred), \
		traceprobe_type_##i = \
			traceprobe_id_at_ == (i) && traceprobe_raw_##i == TRACEPROBE_VALUE_STRING \
				? TRACEPROBE_VALUE_POINTER \
				: +traceprobe_raw_##i \
	}; \
	TRACEPROBE_ASSERT_( \
		sizeof("" key) && traceprobe_type_##i != 0, \
		"traceprobe cannot record a value of this type: pass an integer, enum, " \
		"bool, float, double, string, pointer or TP_STR(data, size)"); \
	TRACEPROBE_ASSERT_( \
		traceprobe_name_at_ == (i)     ? TRACEPROBE_VALUE_IS_STRING(traceprobe_type_##i) \
		: traceprobe_number_at_ == (i) ? traceprobe_type_##i < TRACEPROBE_VALUE_POINTER \
		: traceprobe_id_at_ == (i) \
			? traceprobe_type_##i < TRACEPROBE_VALUE_BOOL || \
				  traceprobe_type_##i == TRACEPROBE_VALUE_POINTER \
			: 1, \
		"traceprobe needs a string for TP_DYNAMIC, a number for a counter, and an integer " \
		"or a pointer for an id");
#define TRACEPROBE_PACK_TYPE_(i, key, value) \
	| TRACEPROBE_CAST_(uint64_t, traceprobe_type_##i) << TRACEPROBE_VALUE_BITS * (i)
#define TRACEPROBE_NAME_ERROR_ "a traceprobe name is a string literal, __func__ or TP_DYNAMIC(text)"

#ifdef __cplusplus
#include "value_cxx.h"
#else
#include "value_c.h"
#endif

#endif
#endif
