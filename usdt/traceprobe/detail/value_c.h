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

/* clang-format off */
/* The comma turns an array into a pointer, and a bit-field into a value. */
#define TRACEPROBE_DECLARE_(i, key, value) \
	__auto_type traceprobe_value_##i = ((void)0, (value)); \
	enum { \
		traceprobe_raw_##i = TRACEPROBE_INFER_(traceprobe_value_##i), \
		traceprobe_type_##i = TRACEPROBE_TYPE_AS_(traceprobe_raw_##i, \
			i >= traceprobe_arguments_ && traceprobe_kind_ != TRACEPROBE_KIND_SPAN) \
	}; \
	_Static_assert(sizeof("" key) && traceprobe_type_##i != 0, TRACEPROBE_TYPE_ERROR_); \
	_Static_assert(TRACEPROBE_FITS_(traceprobe_type_##i, traceprobe_kind_, i < traceprobe_arguments_, \
					i + 1 == traceprobe_count_), TRACEPROBE_ROLE_ERROR_); \
	__auto_type traceprobe_word_##i __attribute__((unused)) = \
		TRACEPROBE_TO_WORD_(traceprobe_type_##i, traceprobe_value_##i);
#define TRACEPROBE_ADD_TYPE_(i, key, value) | (uint64_t)traceprobe_type_##i << TRACEPROBE_TYPE_BITS_ * i
#define TRACEPROBE_ADD_END_(i, key, value) + TRACEPROBE_END_OF_(traceprobe_type_##i, traceprobe_count_ - 1 - i)
#define TRACEPROBE_SHAPE_(constant) traceprobe_##constant##_
#define TRACEPROBE_WORD_(i) traceprobe_word_##i

#define TRACEPROBE_NAMING_(name) \
	(__builtin_types_compatible_p(__typeof__(name), __typeof__(&(name)[0])) ? -1 : 1)
#define TRACEPROBE_FIXED_NAME_(name) TRACEPROBE_IF_(traceprobe_is_named_, "", name)

#define TRACEPROBE_VALUES_(count, kind, naming, name, ...) \
	enum { \
		traceprobe_kind_ = kind, \
		traceprobe_count_ = count, \
		traceprobe_arguments_ = TRACEPROBE_ARGUMENTS_(kind, count), \
		traceprobe_naming_ = naming, \
		traceprobe_is_named_ = traceprobe_naming_ != 1 \
	}; \
	_Static_assert(traceprobe_arguments_ <= 8, TRACEPROBE_COUNT_ERROR_); \
	__auto_type traceprobe_name_ = TRACEPROBE_IF_(traceprobe_is_named_, name, 0); \
	enum { \
		traceprobe_type_name = _Generic(traceprobe_name_, \
			char *: TRACEPROBE_VALUE_STRING, const char *: TRACEPROBE_VALUE_STRING, \
			struct traceprobe_sized_: TRACEPROBE_VALUE_SIZED_STRING, default: 0) \
	}; \
	_Static_assert(traceprobe_naming_ == (traceprobe_type_name == 0), TRACEPROBE_NAME_ERROR_); \
	const uintptr_t traceprobe_word_name __attribute__((unused)) = (uintptr_t)TRACEPROBE_IF_( \
		traceprobe_type_name == TRACEPROBE_VALUE_SIZED_STRING, &traceprobe_name_, traceprobe_name_); \
	TRACEPROBE_EACH_##count(TRACEPROBE_DECLARE_, __VA_ARGS__) \
	enum { \
		traceprobe_types_ = (uint64_t)traceprobe_type_name << TRACEPROBE_TYPE_BITS_ * count \
			TRACEPROBE_EACH_##count(TRACEPROBE_ADD_TYPE_, __VA_ARGS__), \
		traceprobe_has_text_ = TRACEPROBE_ANY_STRING_(traceprobe_types_), \
		traceprobe_ends_ = 0 TRACEPROBE_EACH_##count(TRACEPROBE_ADD_END_, __VA_ARGS__) \
	};
/* clang-format on */

#endif
