/* SPDX-License-Identifier: MIT */
/* Type inference for C++. value.h says what it provides. */
#ifndef TRACEPROBE_DETAIL_VALUE_CXX_H
#define TRACEPROBE_DETAIL_VALUE_CXX_H

/* An application may include us inside extern "C". */
extern "C++" {
#include <type_traits>

namespace traceprobe_detail
{

template <int Type, class Word> struct value {
	static constexpr int type = Type;
	Word held;
	TRACEPROBE_INLINE_ Word word() const
	{
		return held;
	}
};

struct sized_value {
	static constexpr int type = TRACEPROBE_VALUE_SIZED_STRING;
	traceprobe_sized_ held;
	TRACEPROBE_INLINE_ uintptr_t word() const
	{
		return reinterpret_cast<uintptr_t>(&held);
	}
};

/* The first overload that fits wins: each lower rank is a base of those above it. */
template <int Level> struct rank : rank<Level - 1> {
};
template <> struct rank<0> {
};

template <class Given, class... Others> struct is_one_of : std::false_type {
};
template <class Given, class First, class... Others>
struct is_one_of<Given, First, Others...>
    : std::conditional<std::is_same<Given, First>::value, std::true_type,
		       is_one_of<Given, Others...>>::type {
};
template <class Given, class... Wanted>
using if_one_of = typename std::enable_if<is_one_of<Given, Wanted...>::value, int>::type;
template <bool Condition> using if_true = typename std::enable_if<Condition, int>::type;

template <class Given>
using integer_value =
	value<std::is_same<Given, bool>::value
		      ? TRACEPROBE_VALUE_BOOL
		      : TRACEPROBE_LOG2_(sizeof(Given)) + (std::is_signed<Given>::value
								   ? TRACEPROBE_VALUE_SIGNED
								   : TRACEPROBE_VALUE_UNSIGNED),
	      typename std::conditional<std::is_same<Given, bool>::value, uint8_t, Given>::type>;

template <class Given, if_true<std::is_integral<Given>::value && sizeof(Given) <= 8> = 0>
TRACEPROBE_INLINE_ integer_value<Given> convert(rank<2>, Given number)
{
	return { number };
}

template <class Given, if_true<std::is_enum<Given>::value> = 0>
TRACEPROBE_INLINE_ auto convert(rank<2> order, Given number)
{
	return convert(order, static_cast<typename std::underlying_type<Given>::type>(number));
}

template <class Given, if_one_of<Given, float> = 0>
TRACEPROBE_INLINE_ value<TRACEPROBE_VALUE_FLOAT, uint32_t> convert(rank<2>, Given number)
{
	return { traceprobe_float_bits_(number) };
}

template <class Given, if_one_of<Given, double> = 0>
TRACEPROBE_INLINE_ value<TRACEPROBE_VALUE_DOUBLE, uint64_t> convert(rank<2>, Given number)
{
	return { traceprobe_double_bits_(number) };
}

template <class Given,
	  if_true<std::is_pointer<Given>::value || std::is_null_pointer<Given>::value> = 0>
TRACEPROBE_INLINE_ value<is_one_of<Given, char *, const char *>::value ? TRACEPROBE_VALUE_STRING
								       : TRACEPROBE_VALUE_POINTER,
			 uintptr_t>
convert(rank<2>, Given pointer)
{
	return { reinterpret_cast<uintptr_t>(pointer) };
}

template <class Given, if_one_of<Given, traceprobe_sized_> = 0>
TRACEPROBE_INLINE_ sized_value convert(rank<2>, Given text)
{
	return { text };
}

/* std::string and std::string_view, known by their shape so that we need not include them. */
template <class Given, if_one_of<typename Given::traits_type::char_type, char> = 0,
	  class = decltype(std::declval<const Given &>().data())>
TRACEPROBE_INLINE_ sized_value convert(rank<1>, const Given &text)
{
	/* An empty view may have no address, and is still not a null string. */
	return { { text.data() ? text.data() : "", text.size() } };
}

template <class Given> TRACEPROBE_INLINE_ value<0, int> convert(rank<0>, const Given &)
{
	return { 0 };
}

} // namespace traceprobe_detail
}

#define TRACEPROBE_CONVERT_(value) \
	::traceprobe_detail::convert(::traceprobe_detail::rank<2>(), (value))
#define TRACEPROBE_DECLARE_(i, key, value) \
	decltype(TRACEPROBE_CONVERT_(value)) traceprobe_value_##i; \
	TRACEPROBE_TYPE_(i, key, decltype(traceprobe_value_##i)::type)
#define TRACEPROBE_ASSIGN_(i, key, value) \
	static_cast<void>(traceprobe_value_##i = TRACEPROBE_CONVERT_(value)),
#define TRACEPROBE_WORD_(i) traceprobe_value_##i.word()
#define TRACEPROBE_WIDE_WORD_(i) static_cast<uint64_t>(traceprobe_value_##i.word())

/* The statements are in the values' full-expression, so f().c_str() is still alive for them. */
#define TRACEPROBE_WITH_VALUES_(kind, flags, name, statements, ...) \
	__extension__({ \
		TRACEPROBE_ROLES_(kind, flags, __VA_ARGS__) \
		TRACEPROBE_EACH_(TRACEPROBE_DECLARE_, __VA_ARGS__) \
		constexpr uint64_t traceprobe_types_ __attribute__((unused)) = \
			0ULL TRACEPROBE_EACH_(TRACEPROBE_PACK_TYPE_, __VA_ARGS__); \
		static_assert( \
			std::is_array< \
				typename std::remove_reference<decltype(name)>::type>::value, \
			TRACEPROBE_NAME_ERROR_); \
		TRACEPROBE_EACH_(TRACEPROBE_ASSIGN_, __VA_ARGS__) \
		({ TRACEPROBE_OPEN_ statements; }); \
	})

#endif
