/* SPDX-License-Identifier: MIT */
/* Type inference for C++. value.h says what it provides. */
#ifndef TRACEPROBE_DETAIL_VALUE_CXX_H
#define TRACEPROBE_DETAIL_VALUE_CXX_H

/* An application may include us inside extern "C". */
extern "C++" {
#include <type_traits>

namespace traceprobe_detail
{

/* The first overload that fits wins: each lower rank is a base of those above it. */
template <int Level> struct rank : rank<Level - 1> {
};
template <> struct rank<0> {
};

template <bool Condition> using if_true = typename std::enable_if<Condition, int>::type;
template <class Given> const Given &given();
template <class Given>
using passed = typename std::conditional<std::is_scalar<Given>::value, Given, const Given &>::type;

/*
 * reduce turns a value into a simpler one. The library's types are known by their shape, so that
 * we need not include their headers.
 */
template <class Given>
TRACEPROBE_INLINE_ auto reduce(rank<2>, const Given &own) -> decltype(traceprobe_value(own))
{
	return traceprobe_value(own);
}

template <class Given, if_true<std::is_enum<Given>::value> = 0>
TRACEPROBE_INLINE_ auto reduce(rank<1>, Given enumerator)
{
	return static_cast<typename std::underlying_type<Given>::type>(enumerator);
}

template <class Given,
	  if_true<std::is_same<typename Given::traits_type::char_type, char>::value> = 0,
	  class = decltype(given<Given>().data())>
TRACEPROBE_INLINE_ traceprobe_sized_ reduce(rank<1>, const Given &text)
{
	/* An empty view may have no address, and is still not a null string. */
	return { text.data() ? text.data() : "", text.size() };
}

template <class Given, class = decltype(Given::preferred_separator)>
TRACEPROBE_INLINE_ auto reduce(rank<1>, const Given &path) -> decltype(path.native())
{
	return path.native();
}

/* In nanoseconds. */
template <class Given, class Period = typename Given::period,
	  class Count = decltype(given<Given>().count())>
TRACEPROBE_INLINE_ auto reduce(rank<1>, const Given &duration)
{
	constexpr intmax_t per_tick = 1000000000 * Period::num;
	constexpr bool is_float = std::is_floating_point<Count>::value;
	using result = typename std::conditional<is_float, double, int64_t>::type;
	using wide = typename std::conditional<is_float, double, __int128>::type;
	const wide count = static_cast<wide>(duration.count());

	return static_cast<result>(per_tick % Period::den ? count * per_tick / Period::den
							  : count * (per_tick / Period::den));
}

template <class Given>
TRACEPROBE_INLINE_ auto reduce(rank<1>, const Given &point) -> decltype(point.time_since_epoch())
{
	return point.time_since_epoch();
}

template <class Given, class = decltype(given<Given>().is_lock_free())>
TRACEPROBE_INLINE_ auto reduce(rank<1>, const Given &atomic) -> decltype(atomic.load())
{
	return atomic.load();
}

/* An address, even if it points to a char. */
template <class Given, class = typename Given::element_type,
	  class = decltype(static_cast<const volatile void *>(given<Given>().get()))>
TRACEPROBE_INLINE_ const volatile void *reduce(rank<1>, const Given &smart_pointer)
{
	return smart_pointer.get();
}

/*
 * A slot holds a value from its evaluation to its site. It has a `type`, which is 0 if the value
 * cannot be recorded, and set() fills in its `word`.
 */
template <class Given, int Type, class Word> struct scalar_slot {
	static constexpr int type = Type;
	Word word;
	TRACEPROBE_INLINE_ void set(Given value)
	{
		word = (Word)value;
	}
	TRACEPROBE_INLINE_ void set_null()
	{
		word = 0;
	}
};

template <class Given, int Type, class Word> struct float_slot {
	static constexpr int type = Type;
	Word word;
	TRACEPROBE_INLINE_ void set(Given value)
	{
		__builtin_memcpy(&word, &value, sizeof(word));
	}
};

struct sized_slot {
	static constexpr int type = TRACEPROBE_VALUE_SIZED_STRING;
	uintptr_t word;
	traceprobe_sized_ text;
	TRACEPROBE_INLINE_ void set(traceprobe_sized_ value)
	{
		text = value;
		word = reinterpret_cast<uintptr_t>(&text);
	}
	TRACEPROBE_INLINE_ void set_null()
	{
		set({ nullptr, 0 });
	}
};

struct no_slot {
	static constexpr int type = 0;
	int word;
	template <class Given> void set(const Given &);
};

template <class Given> struct tag {
};
template <class Given> struct slot;

/* What reduce returns may own its text, as a std::string does, and then the slot keeps it. */
template <class Given, class Reduced, class Simpler = typename std::decay<Reduced>::type,
	  bool = std::is_class<Reduced>::value && !std::is_same<Simpler, traceprobe_sized_>::value>
struct reducing_slot : slot<Simpler> {
	TRACEPROBE_INLINE_ void set(passed<Given> value)
	{
		slot<Simpler>::set(reduce(rank<2>(), value));
	}
};

template <class Given, class Reduced, class Simpler>
struct reducing_slot<Given, Reduced, Simpler, true> : slot<Simpler> {
	Simpler kept;
	TRACEPROBE_INLINE_ void set(passed<Given> value)
	{
		kept = reduce(rank<2>(), value);
		slot<Simpler>::set(kept);
	}
};

/* Text can be null already, and a number is put in a box that can. */
template <class Given, class Inner, bool = !Inner::type || TRACEPROBE_VALUE_IS_STRING(Inner::type)>
struct optional_slot : Inner {
	TRACEPROBE_INLINE_ void set(const Given &value)
	{
		value.has_value() ? Inner::set(*value) : Inner::set_null();
	}
};

template <class Given, class Inner> struct optional_slot<Given, Inner, false> : sized_slot {
	static constexpr int type = TRACEPROBE_VALUE_OPTIONAL;
	uint64_t box[2];
	TRACEPROBE_INLINE_ void set(const Given &value)
	{
		Inner inner{};

		if (!value.has_value())
			return set_null();
		inner.set(*value);
		box[0] = static_cast<uint64_t>(inner.word);
		box[1] = Inner::type;
		sized_slot::set(traceprobe_str_(box, sizeof(box[0]) + 1));
	}
};

template <class Given, class Reduced = decltype(reduce(rank<2>(), given<Given>()))>
reducing_slot<Given, Reduced> choose(rank<2>, tag<Given>);
template <class Given, class = decltype(given<Given>().has_value())>
optional_slot<Given, slot<typename std::decay<decltype(*given<Given>())>::type>> choose(rank<1>,
											tag<Given>);
template <class Given, if_true<std::is_integral<Given>::value && sizeof(Given) <= 8> = 0>
scalar_slot<Given,
	    TRACEPROBE_LOG2_(sizeof(Given)) + (std::is_signed<Given>::value
						       ? TRACEPROBE_VALUE_SIGNED
						       : TRACEPROBE_VALUE_UNSIGNED),
	    Given>
	choose(rank<1>, tag<Given>);
template <class Given,
	  if_true<std::is_pointer<Given>::value || std::is_null_pointer<Given>::value> = 0>
scalar_slot<Given, TRACEPROBE_VALUE_POINTER, uintptr_t> choose(rank<1>, tag<Given>);
scalar_slot<bool, TRACEPROBE_VALUE_BOOL, uint8_t> choose(rank<2>, tag<bool>);
scalar_slot<const char *, TRACEPROBE_VALUE_STRING, uintptr_t> choose(rank<2>, tag<char *>);
scalar_slot<const char *, TRACEPROBE_VALUE_STRING, uintptr_t> choose(rank<2>, tag<const char *>);
float_slot<float, TRACEPROBE_VALUE_FLOAT, uint32_t> choose(rank<2>, tag<float>);
float_slot<double, TRACEPROBE_VALUE_DOUBLE, uint64_t> choose(rank<2>, tag<double>);
sized_slot choose(rank<2>, tag<traceprobe_sized_>);
template <class Given> no_slot choose(rank<0>, tag<Given>);

/* A class, so that the compiler makes the choice once for a type and not at each site. */
template <class Given> struct slot : decltype(choose(rank<2>(), tag<Given>())) {
};

/* By value, an array decays and a bit-field or a constant with no definition can be passed. */
template <class Given, if_true<std::is_scalar<Given>::value> = 0> slot<Given> slot_for(Given);
template <class Given, if_true<std::is_class<Given>::value || std::is_union<Given>::value> = 0>
slot<Given> slot_for(const Given &);

template <class Name, class Bare = typename std::remove_reference<Name>::type>
struct naming : std::integral_constant<int, std::is_array<Bare>::value	 ? 1
					    : std::is_class<Bare>::value ? 0
									 : -1> {
};

constexpr const char *fixed_name(const char *name)
{
	return name;
}
template <class Name, class = if_true<std::is_class<Name>::value>>
const char *fixed_name(const Name &);

/* The last values of a site that has `Count`. */
template <int Kind, int Count, class... Slots> struct tail {
	static constexpr uint64_t types = 0;
	static constexpr uint32_t ends = 0;
};

template <int Kind, int Count, class First, class... Rest>
struct tail<Kind, Count, First, Rest...> {
	static constexpr int index = sizeof...(Rest);
	static constexpr bool is_argument = index < TRACEPROBE_ARGUMENTS_(Kind, Count);
	static constexpr unsigned type =
		TRACEPROBE_TYPE_AS_(First::type, !is_argument && TRACEPROBE_HAS_ID_(Kind));
	static_assert(type != 0, TRACEPROBE_TYPE_ERROR_);
	static_assert(TRACEPROBE_FITS_(type, Kind, is_argument, index + 1 == Count),
		      TRACEPROBE_ROLE_ERROR_);
	static constexpr uint64_t types = uint64_t{ type } << TRACEPROBE_TYPE_BITS_ * index |
					  tail<Kind, Count, Rest...>::types;
	static constexpr uint32_t ends =
		TRACEPROBE_END_OF_(type, Count - 1 - index) + tail<Kind, Count, Rest...>::ends;
};

/* Sites of one shape share these checks and sums, which keeps them quick to compile. */
template <int Kind, int Count, int Naming, class Name, class... Slots> struct shape {
	static_assert(TRACEPROBE_ARGUMENTS_(Kind, Count) <= 8, TRACEPROBE_COUNT_ERROR_);
	static_assert(Naming == 1 || (Naming == 0 && 1U << Name::type & TRACEPROBE_TEXTS_),
		      TRACEPROBE_NAME_ERROR_);
	static constexpr int is_named = Naming != 1;
	static constexpr uint64_t types = uint64_t{ is_named * Name::type }
						  << TRACEPROBE_TYPE_BITS_ * Count |
					  tail<Kind, Count, Slots...>::types;
	static constexpr bool has_text = TRACEPROBE_ANY_STRING_(types);
	static constexpr uint32_t ends = tail<Kind, Count, Slots...>::ends;
};

} // namespace traceprobe_detail
}

/* clang-format off */
#define TRACEPROBE_NAMING_(name) ::traceprobe_detail::naming<decltype(name)>::value
#define TRACEPROBE_FIXED_NAME_(name) traceprobe_fixed_name_
#define TRACEPROBE_DECLARE_(i, key, value) \
	decltype(::traceprobe_detail::slot_for((value))) traceprobe_value_##i{};
#define TRACEPROBE_LIST_SLOT_(i, key, value) , decltype(traceprobe_value_##i)
#define TRACEPROBE_ASSIGN_(i, key, value) (void)sizeof("" key), traceprobe_value_##i.set((value)),
#define TRACEPROBE_WORD_(i) traceprobe_value_##i.word
#define TRACEPROBE_SHAPE_(constant) traceprobe_shape_::constant

/* What follows is in the values' full-expression, so f().c_str() is still alive for it. */
#define TRACEPROBE_VALUES_(count, kind, naming, name, ...) \
	decltype(::traceprobe_detail::slot_for(name)) traceprobe_value_name{}; \
	TRACEPROBE_EACH_##count(TRACEPROBE_DECLARE_, __VA_ARGS__) \
	typedef ::traceprobe_detail::shape<kind, count, naming, decltype(traceprobe_value_name) \
		TRACEPROBE_EACH_##count(TRACEPROBE_LIST_SLOT_, __VA_ARGS__)> traceprobe_shape_; \
	constexpr const char *traceprobe_fixed_name_ __attribute__((unused)) = \
		traceprobe_shape_::is_named ? "" : ::traceprobe_detail::fixed_name(name); \
	traceprobe_shape_::is_named ? traceprobe_value_name.set(name) : void(), \
	TRACEPROBE_EACH_##count(TRACEPROBE_ASSIGN_, __VA_ARGS__)
/* clang-format on */

#endif
