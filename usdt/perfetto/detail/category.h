/* SPDX-License-Identifier: MIT */
/* Categories: as a program declares them, and as entries in its file's registry. */
#ifndef TRACEPROBE_PERFETTO_CATEGORY_H
#define TRACEPROBE_PERFETTO_CATEGORY_H

#include <atomic>
#include <cstring>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "../../traceprobe.h"
#include "../../traceprobe/detail/label.h"
#ifndef TRACEPROBE_DETAIL_DISABLED_H
#include "../../traceprobe/detail/registry.h"
#endif

/* Each executable and library has a registry, so what uses one must not be another file's copy. */
#define TRACEPROBE_PER_FILE_ __attribute__((visibility("hidden")))

namespace perfetto
{

struct Category {
	static constexpr size_t kMaxTags = 4;

	const char *name;
	const char *description = "";
	const char *tags[kMaxTags] = {};

	constexpr explicit Category(const char *text) : name(text)
	{
	}

	static constexpr Category Group(const char *members)
	{
		return Category(members);
	}

	constexpr Category SetDescription(const char *text) const
	{
		Category copy = *this;

		copy.description = text;
		return copy;
	}

	constexpr Category SetTags(const char *first, const char *second = nullptr,
				   const char *third = nullptr, const char *fourth = nullptr) const
	{
		Category copy = *this;

		copy.tags[0] = first;
		copy.tags[1] = second;
		copy.tags[2] = third;
		copy.tags[3] = fourth;
		return copy;
	}
};

struct DynamicCategory {
	std::string name;

	DynamicCategory() = default;
	explicit DynamicCategory(std::string text) : name(std::move(text))
	{
	}
};

} // namespace perfetto

namespace traceprobe_perfetto
{

using traceprobe_detail::if_true;

/* As traceprobe_detail's, but through this one a template finds overloads that follow it here. */
template <int Level> struct rank : rank<Level - 1> {
};
template <> struct rank<0> {
};

/* Never destroyed, as an event may come from any destructor. */
template <class State> State &shared()
{
	static State *const state = new State;

	return *state;
}

constexpr uint64_t hash_of(const char *text, size_t size)
{
	uint64_t hash = 0xcbf29ce484222325U;

	while (size--)
		hash = (hash ^ static_cast<unsigned char>(*text++)) * 0x100000001b3U;
	return hash;
}

/* The tags of each category that the process has declared. */
struct declarations {
	std::mutex lock;
	std::map<std::string, std::vector<std::string>> tags;
};

#ifdef TRACEPROBE_DETAIL_DISABLED_H

inline bool is_on(int)
{
	return false;
}

inline bool is_any_on()
{
	return false;
}

#define TRACEPROBE_INDEX_IF_ON_(cat) ((void)sizeof(cat), -1)
#define TRACEPROBE_DECLARE_CATEGORIES_(categories) (void)categories

#else

/* How many entries a session has had the chance to switch on. */
TRACEPROBE_PER_FILE_ inline std::atomic<int> &announced()
{
	static std::atomic<int> count;

	return count;
}

TRACEPROBE_PER_FILE_ inline __attribute__((noinline)) int index_of(const char *category)
{
	static std::mutex lock;
	const int count = announced().load(std::memory_order_acquire);
	const char *const other = "perfetto.other";

	if (!*category || strlen(category) >= TRACEPROBE_REGISTRY_NAME_SIZE)
		category = other;
	for (int i = 0; i < count; i++)
		if (!strcmp(traceprobe_registry_()->names[i], category))
			return i;
	std::lock_guard<std::mutex> held(lock);
	const bool is_full = traceprobe_registry_()->count >= TRACEPROBE_REGISTRY_CAPACITY - 1;
	const int index = traceprobe_registry_add_(is_full ? other : category);

	announced().store(static_cast<int>(traceprobe_registry_()->count),
			  std::memory_order_release);
	return index;
}

TRACEPROBE_INLINE_ bool is_on(int index)
{
	return traceprobe_registry_semaphores_()[index] != 0;
}

TRACEPROBE_PER_FILE_ inline bool is_any_on()
{
	for (int i = announced().load(std::memory_order_acquire); i--;)
		if (is_on(i))
			return true;
	return false;
}

constexpr uint64_t hash_of(const char *category)
{
	return hash_of(category, __builtin_strlen(category));
}
uint64_t hash_of(const perfetto::DynamicCategory &);

/* One more than the index of the category with that hash, or 0 until it is known. */
template <uint64_t Hash> struct TRACEPROBE_PER_FILE_ known {
	static std::atomic<int> index;
};
template <uint64_t Hash> std::atomic<int> known<Hash>::index;

template <uint64_t Hash> TRACEPROBE_INLINE_ int index_if_on(const char *category)
{
	int index = known<Hash>::index.load(std::memory_order_relaxed) - 1;

	if (__builtin_expect(index < 0, 0)) {
		index = index_of(category);
		known<Hash>::index.store(index + 1, std::memory_order_relaxed);
	}
	return __builtin_expect(is_on(index), 0) ? index : -1;
}

template <uint64_t> TRACEPROBE_INLINE_ int index_if_on(const perfetto::DynamicCategory &category)
{
	const int index = index_of(category.name.c_str());

	return is_on(index) ? index : -1;
}

/* What the note points to: each category's name, description and tags. With no `to`, its size. */
template <size_t Count>
constexpr size_t table_fill(char *to, const perfetto::Category (&categories)[Count])
{
	size_t size = 0;

	for (const perfetto::Category &category : categories) {
		const char *const *tags = category.tags;
		const char *const texts[] = { category.name,
					      category.description,
					      tags[0] ? tags[0] : "",
					      tags[1],
					      tags[2],
					      tags[3] };

		for (size_t i = 0; i < 6 && texts[i]; i++, size++) {
			if (to && i > 2)
				to[size - 1] = ',';
			for (const char *from = texts[i]; *from; from++, size++)
				if (to)
					to[size] = *from;
		}
	}
	return size;
}

template <size_t Size> struct table {
	char bytes[Size] = {};

	template <class Categories> constexpr explicit table(const Categories &categories)
	{
		table_fill(bytes, categories);
	}
};

TRACEPROBE_PER_FILE_ inline void declare(const perfetto::Category *categories, size_t count)
{
	declarations &all = shared<declarations>();
	std::lock_guard<std::mutex> held(all.lock);

	for (const perfetto::Category *category = categories; count--; category++) {
		index_of(category->name);
		if (strchr(category->name, ','))
			continue;
		std::vector<std::string> &tags = all.tags[category->name];

		for (const char *tag : category->tags)
			if (tag)
				tags.push_back(tag);
	}
}

/* clang-format off */
/* The category's index in the registry if it is on, and else -1. */
#define TRACEPROBE_INDEX_IF_ON_(cat) __extension__({ \
	constexpr uint64_t traceprobe_hash_ = \
		::std::is_class<typename ::std::decay<decltype(cat)>::type>::value \
			? 0 : ::traceprobe_perfetto::hash_of(cat); \
	::traceprobe_perfetto::index_if_on<traceprobe_hash_>(cat); \
})

#define TRACEPROBE_DECLARE_CATEGORIES_(categories) \
	static constexpr ::traceprobe_perfetto::table< \
		::traceprobe_perfetto::table_fill(nullptr, categories)> table(categories); \
	__asm__ __volatile__( \
		TRACEPROBE_KEEP_ TRACEPROBE_ADDRESS_ "[table]\n.pushsection .note.traceprobe,\"?\",%%note\n" \
		TRACEPROBE_FILE_NOTE_TEXT_(TRACEPROBE_KIND_DECLARED, "0,0," TRACEPROBE_ADDRESS_ "[table],0", \
					   "%c[size]") \
		: : [table] TRACEPROBE_SYMBOL_(&table), [size] "n"(sizeof(table))); \
	::traceprobe_perfetto::declare(categories, sizeof(categories) / sizeof(categories[0]))
/* clang-format on */

#endif

} // namespace traceprobe_perfetto

#endif
