/* SPDX-License-Identifier: MIT */
/* Debug annotations. A dictionary or an array is built as a tree, and recorded as JSON. */
#ifndef TRACEPROBE_PERFETTO_VALUE_H
#define TRACEPROBE_PERFETTO_VALUE_H

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <list>
#include <memory>

#include "category.h"

namespace perfetto
{

struct StaticString {
	const char *value;

	template <size_t Size> constexpr StaticString(const char (&text)[Size]) : value(text)
	{
	}
	constexpr StaticString(std::nullptr_t) : value(nullptr)
	{
	}
	template <class Char,
		  traceprobe_detail::if_true<std::is_same<const Char, const char>::value> = 0>
	constexpr explicit StaticString(Char *const &text) : value(text)
	{
	}
	friend const char *traceprobe_value(const StaticString &text)
	{
		return text.value;
	}
};

struct DynamicString {
	const char *value;
	size_t length;

	DynamicString(const char *text, size_t size) : value(text), length(size)
	{
	}
	explicit DynamicString(const char *text) : value(text), length(text ? strlen(text) : 0)
	{
	}
	template <class Text, class = typename Text::traits_type>
	explicit DynamicString(const Text &text) : value(text.data()), length(text.size())
	{
	}
	friend traceprobe_sized_ traceprobe_value(const DynamicString &text)
	{
		return { text.value ? text.value : "", text.length };
	}
};

template <class Given, class = void> struct TraceFormatTraits;

} // namespace perfetto

namespace traceprobe_perfetto
{

/* A name or a key, in any of the forms that the SDK takes. */
struct text : traceprobe_sized_ {
	text(const char *given) : traceprobe_sized_{ given ? given : "", given ? strlen(given) : 0 }
	{
	}
	template <class Text, if_true<std::is_same<Text, perfetto::StaticString>::value> = 0>
	text(Text given) : text(given.value)
	{
	}
	text(perfetto::DynamicString given) : traceprobe_sized_(traceprobe_value(given))
	{
	}
	template <class Text, class = typename Text::traits_type>
	text(const Text &given) : text(perfetto::DynamicString(given))
	{
	}
	std::string copy() const
	{
		return std::string(data, size);
	}
};

/* A TRACEPROBE_VALUE_ type of 8 bytes, or a bool, or with type 0 a null. */
struct scalar {
	unsigned type;
	uint64_t word;
	traceprobe_sized_ text;
};

/* From what a site's slot holds. */
inline scalar scalar_of(unsigned type, uint64_t word)
{
	traceprobe_sized_ text = { reinterpret_cast<const char *>(word), 0 };
	float narrow;

	if (type == TRACEPROBE_VALUE_FLOAT) {
		memcpy(&narrow, &word, sizeof(narrow));
		return { TRACEPROBE_VALUE_DOUBLE, traceprobe_double_bits_(narrow), {} };
	}
	if (!TRACEPROBE_VALUE_IS_STRING(type))
		return { type < TRACEPROBE_VALUE_BOOL ? type | 3 : type, word, {} };
	if (TRACEPROBE_VALUE_IS_SIZED(type))
		text = *reinterpret_cast<const traceprobe_sized_ *>(word);
	else if (text.data)
		text.size = strlen(text.data);
	if (!text.data)
		return {};
	if (type != TRACEPROBE_VALUE_OPTIONAL)
		return { TRACEPROBE_VALUE_STRING, 0, text };
	memcpy(&word, text.data, sizeof(word));
	return scalar_of(static_cast<unsigned>(text.data[sizeof(word)]), word);
}

inline void json_quote(std::string &to, const std::string &raw)
{
	char escape[8];

	to += '"';
	for (const char c : raw) {
		const char *const plain = "\"\\\b\f\n\r\t", *const found =
								    c ? strchr(plain, c) : nullptr;

		if (found)
			to.append({ '\\', "\"\\bfnrt"[found - plain] });
		else if (static_cast<unsigned char>(c) < ' ')
			to.append(escape, static_cast<size_t>(
						  snprintf(escape, sizeof(escape), "\\u%04x", c)));
		else
			to += c;
	}
	to += '"';
}

/* As few digits as read back exactly, with a dot in any locale. */
inline std::string json_number(double number)
{
	char digits[32];

	if (!std::isfinite(number))
		return std::isnan(number) ? "\"NaN\""
		       : number > 0	  ? "\"Infinity\""
					  : "\"-Infinity\"";
	snprintf(digits, sizeof(digits), "%.15g", number);
	if (strtod(digits, nullptr) != number)
		snprintf(digits, sizeof(digits), "%.17g", number);
	if (char *comma = strchr(digits, ','))
		*comma = '.';
	return digits;
}

/* The SDK's DebugAnnotation message, and what its TracedValue writes to. */
struct annotation {
	std::string name, bytes;
	scalar value = {};
	char bracket = 0; /* that opens it, if it is a dictionary or an array */
	std::list<annotation> children;

	void set(const scalar &given)
	{
		value = given;
		bytes.assign(given.text.data ? given.text.data : "", given.text.size);
	}

	template <class Given> void set_plain(const Given &given)
	{
		decltype(traceprobe_detail::slot_for(given)) slot{};

		slot.set(given);
		set(scalar_of(slot.type, static_cast<uint64_t>(slot.word)));
	}

	annotation *add_child(char opening)
	{
		bracket = opening;
		children.emplace_back();
		return &children.back();
	}

	void write_json(std::string &to) const;

	/* clang-format off */
	void set_name(text given) { name = given.copy(); }
	void set_name(const char *data, size_t size) { name.assign(data, size); }
	void set_bool_value(bool given) { set_plain(given); }
	void set_int_value(int64_t given) { set_plain(given); }
	void set_uint_value(uint64_t given) { set_plain(given); }
	void set_double_value(double given) { set_plain(given); }
	void set_pointer_value(uint64_t given) { set({ TRACEPROBE_VALUE_POINTER, given, {} }); }
	void set_string_value(text given) { set({ TRACEPROBE_VALUE_STRING, 0, given }); }
	void set_string_value(const char *data, size_t size) { set_plain(traceprobe_str_(data, size)); }
	void set_legacy_json_value(text given) { set({ TRACEPROBE_VALUE_JSON, 0, given }); }
	annotation *add_dict_entries() { return add_child('{'); }
	annotation *add_array_values() { return add_child('['); }
	/* clang-format on */
};

inline void annotation::write_json(std::string &to) const
{
	char digits[24];
	double number;

	if (bracket) {
		to += bracket;
		for (const annotation &child : children) {
			to += &child == &children.front() ? "" : ",";
			if (bracket == '{') {
				json_quote(to, child.name);
				to += ':';
			}
			child.write_json(to);
		}
		to += bracket == '{' ? '}' : ']';
	} else if (value.type == TRACEPROBE_VALUE_JSON) {
		to += bytes;
	} else if (value.type == TRACEPROBE_VALUE_STRING) {
		json_quote(to, bytes);
	} else if (value.type == TRACEPROBE_VALUE_POINTER) {
		snprintf(digits, sizeof(digits), "0x%llx",
			 static_cast<unsigned long long>(value.word));
		json_quote(to, digits);
	} else if (value.type == TRACEPROBE_VALUE_DOUBLE) {
		memcpy(&number, &value.word, sizeof(number));
		to += json_number(number);
	} else if (value.type == TRACEPROBE_VALUE_BOOL || !value.type) {
		to += !value.type ? "null" : value.word ? "true" : "false";
	} else if (value.type >= TRACEPROBE_VALUE_UNSIGNED && value.word >> 63) {
		json_quote(to, std::to_string(value.word));
	} else {
		to += std::to_string(static_cast<int64_t>(value.word));
	}
}

} // namespace traceprobe_perfetto

namespace perfetto
{

class TracedArray;
class TracedDictionary;

/* clang-format off */
class TracedValue {
public:
	explicit TracedValue(traceprobe_perfetto::annotation *target) : to(target) {}
	void WriteInt64(int64_t value) && { to->set_int_value(value); }
	void WriteUInt64(uint64_t value) && { to->set_uint_value(value); }
	void WriteDouble(double value) && { to->set_double_value(value); }
	void WriteBoolean(bool value) && { to->set_bool_value(value); }
	void WritePointer(const void *value) && { to->set_plain(value); }
	void WriteString(traceprobe_perfetto::text value) && { to->set_string_value(value); }
	void WriteString(const char *data, size_t size) && { to->set_string_value(data, size); }
	inline TracedArray WriteArray() &&;
	inline TracedDictionary WriteDictionary() &&;

	traceprobe_perfetto::annotation *to;
};

template <class Given> void WriteIntoTracedValue(TracedValue to, Given &&value);

class TracedArray {
public:
	TracedArray(TracedValue value) : to(value.to) { to->bracket = '['; }
	TracedValue AppendItem() { return TracedValue(to->add_array_values()); }
	template <class Given> void Append(Given &&value) { WriteIntoTracedValue(AppendItem(), value); }
	TracedArray AppendArray() { return AppendItem(); }
	inline TracedDictionary AppendDictionary();

private:
	traceprobe_perfetto::annotation *to;
};

class TracedDictionary {
	using text = traceprobe_perfetto::text;

public:
	TracedDictionary(TracedValue value) : to(value.to) { to->bracket = '{'; }
	TracedValue AddItem(text key)
	{
		traceprobe_perfetto::annotation *item = to->add_dict_entries();

		item->set_name(key);
		return TracedValue(item);
	}
	template <class Given> void Add(text key, Given &&value) { WriteIntoTracedValue(AddItem(key), value); }
	TracedArray AddArray(text key) { return AddItem(key); }
	TracedDictionary AddDictionary(text key) { return AddItem(key); }

private:
	traceprobe_perfetto::annotation *to;
};

inline TracedArray TracedValue::WriteArray() && { return *this; }
inline TracedDictionary TracedValue::WriteDictionary() && { return *this; }
inline TracedDictionary TracedArray::AppendDictionary() { return AppendItem(); }
/* clang-format on */

} // namespace perfetto

namespace traceprobe_perfetto
{

using perfetto::TracedValue;

/* The ways to write a value, the best first. Each says by its result whether it is a plain one. */
template <class Given>
auto write(rank<4>, TracedValue to, Given &value)
	-> decltype(perfetto::TraceFormatTraits<typename std::decay<Given>::type>::WriteIntoTrace(
			    std::move(to), value),
		    std::false_type())
{
	perfetto::TraceFormatTraits<typename std::decay<Given>::type>::WriteIntoTrace(std::move(to),
										      value);
	return {};
}

template <class Given>
auto write(rank<3>, TracedValue to, Given &value)
	-> decltype(value.WriteIntoTrace(std::move(to)), std::false_type())
{
	value.WriteIntoTrace(std::move(to));
	return {};
}

template <class Given>
auto write(rank<3>, TracedValue to, Given &function)
	-> decltype(function(std::move(to)), std::false_type())
{
	function(std::move(to));
	return {};
}

/* A pointer to an object that can be written, a smart one too, stands for that object. */
template <class Given,
	  class Target = typename std::remove_reference<decltype(*std::declval<Given &>())>::type,
	  if_true<std::is_class<Target>::value> = 0>
auto write(rank<2>, TracedValue to, Given &pointer)
	-> decltype(pointer == nullptr, write(rank<4>(), to, *pointer), std::false_type())
{
	if (pointer)
		write(rank<4>(), to, *pointer);
	return {};
}

template <class Given,
	  if_true<decltype(traceprobe_detail::slot_for(std::declval<Given &>()))::type != 0> = 0>
std::true_type write(rank<1>, TracedValue to, Given &value)
{
	to.to->set_plain(value);
	return {};
}

inline std::false_type write(rank<1>, TracedValue to, const long double &value)
{
	to.to->set_double_value(static_cast<double>(value));
	return {};
}

template <class Given>
auto write(rank<0>, TracedValue to, Given &items)
	-> decltype(items.begin() != items.end(), std::false_type())
{
	perfetto::TracedArray array(to);

	for (auto &&item : items)
		array.Append(item);
	return {};
}

template <class Given>
auto write_any(rank<1>, TracedValue to, Given &value) -> decltype(write(rank<4>(), to, value))
{
	return write(rank<4>(), to, value);
}

template <class Given> std::false_type write_any(rank<0>, TracedValue, Given &)
{
	static_assert(sizeof(Given) == 0,
		      "traceprobe cannot record a value of this type: give it a "
		      "WriteIntoTrace(perfetto::TracedValue) or a traceprobe_value");
	return {};
}

} // namespace traceprobe_perfetto

template <class Given> void perfetto::WriteIntoTracedValue(TracedValue to, Given &&value)
{
	traceprobe_perfetto::write_any(traceprobe_perfetto::rank<1>(), to, value);
}

#endif
