/* SPDX-License-Identifier: MIT */
/* Type inference for C. value.h says what it provides. */
#ifndef TRACEPROBE_DETAIL_VALUE_C_H
#define TRACEPROBE_DETAIL_VALUE_C_H

/* Both arms of a choice must compile for any type, so each sees only a value that is its own. */
#define TRACEPROBE_IF_ __builtin_choose_expr
#define TRACEPROBE_ONLY_(condition, v) TRACEPROBE_IF_(condition, v, 0)

/* GCC gives a bit-field a type that _Generic cannot name. 1 to 4 are the integer classes. */
#define TRACEPROBE_IS_INTEGER_(v) ((unsigned)__builtin_classify_type(v) - 1 < 4 && sizeof(v) <= 8)
#define TRACEPROBE_IS_POINTER_(v) (__builtin_classify_type(v) == 5)
#define TRACEPROBE_IS_SIGNED_(v) \
	((__typeof__(TRACEPROBE_ONLY_(TRACEPROBE_IS_INTEGER_(v), v)))-1 < 1)

/* clang-format off */
#define TRACEPROBE_INFER_(v) _Generic((v), \
	_Bool: TRACEPROBE_VALUE_BOOL, \
	float: TRACEPROBE_VALUE_FLOAT, \
	double: TRACEPROBE_VALUE_DOUBLE, \
	char *: TRACEPROBE_VALUE_STRING, \
	const char *: TRACEPROBE_VALUE_STRING, \
	struct traceprobe_sized_: TRACEPROBE_VALUE_SIZED_STRING, \
	default: TRACEPROBE_IS_POINTER_(v) ? TRACEPROBE_VALUE_POINTER \
	       : !TRACEPROBE_IS_INTEGER_(v) ? 0 \
	       : TRACEPROBE_LOG2_(sizeof(v)) + \
		 (TRACEPROBE_IS_SIGNED_(v) ? TRACEPROBE_VALUE_SIGNED : TRACEPROBE_VALUE_UNSIGNED))

/* An integer is cast to the standard type of its size, which fills a bit-field's upper bits. */
#define TRACEPROBE_TO_WORD_(type, v) \
	TRACEPROBE_IF_((type) == TRACEPROBE_VALUE_FLOAT, \
		traceprobe_float_bits_(TRACEPROBE_ONLY_((type) == TRACEPROBE_VALUE_FLOAT, v)), \
	TRACEPROBE_IF_((type) == TRACEPROBE_VALUE_DOUBLE, \
		traceprobe_double_bits_(TRACEPROBE_ONLY_((type) == TRACEPROBE_VALUE_DOUBLE, v)), \
	TRACEPROBE_IF_((type) == TRACEPROBE_VALUE_SIZED_STRING, (uintptr_t)&(v), \
		(__typeof__(TRACEPROBE_IF_((type) % 4 == 0, (int8_t)0, \
			    TRACEPROBE_IF_((type) % 4 == 1, (int16_t)0, \
			    TRACEPROBE_IF_((type) % 4 == 2, (int32_t)0, (intptr_t)0))))) \
		TRACEPROBE_ONLY_((type) && (type) != TRACEPROBE_VALUE_SIZED_STRING, v))))
/* clang-format on */

/* The comma turns an array into a pointer, and a bit-field into a value. */
#define TRACEPROBE_DECLARE_(i, key, value) \
	__extension__ __auto_type traceprobe_value_##i = ((void)0, (value)); \
	TRACEPROBE_TYPE_(i, key, TRACEPROBE_INFER_(traceprobe_value_##i)) \
	__extension__ __auto_type traceprobe_word_##i __attribute__((unused)) = \
		TRACEPROBE_TO_WORD_(traceprobe_type_##i, traceprobe_value_##i);
#define TRACEPROBE_WORD_(i) traceprobe_word_##i
#define TRACEPROBE_WIDE_WORD_(i) ((uint64_t)traceprobe_word_##i)

#define TRACEPROBE_WITH_VALUES_(kind, flags, name, statements, ...) \
	__extension__({ \
		TRACEPROBE_ROLES_(kind, flags, __VA_ARGS__) \
		TRACEPROBE_EACH_(TRACEPROBE_DECLARE_, __VA_ARGS__) \
		enum { \
			traceprobe_types_ = \
				0ULL TRACEPROBE_EACH_(TRACEPROBE_PACK_TYPE_, __VA_ARGS__) \
		}; \
		_Static_assert( \
			!__builtin_types_compatible_p(__typeof__(name), __typeof__(&(name)[0])), \
			TRACEPROBE_NAME_ERROR_); \
		TRACEPROBE_OPEN_ statements; \
	})

#endif
