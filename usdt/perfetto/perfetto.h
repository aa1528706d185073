/* SPDX-License-Identifier: MIT */
/*
 * The track events of Perfetto's SDK, recorded by traceprobe. Put this folder on the include path
 * in place of the SDK's. docs/perfetto.md says what each part becomes.
 *
 * A category may be any constant here, and so cannot be pasted into a site's assembly. Every event
 * is therefore one of a run-time category, in the buffered lane.
 */
#ifndef TRACEPROBE_PERFETTO_H
#define TRACEPROBE_PERFETTO_H

#ifndef TRACEPROBE_SHOW_WARNINGS_
#pragma GCC system_header
#endif

/* Programs rely on the SDK's header to bring these in. */
#include <algorithm>
#include <array>
#include <cassert>
#include <cinttypes>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "detail/arguments.h"
#include "detail/refused.h"
#include "detail/session.h"

#if defined(PERFETTO_ENABLE_LEGACY_TRACE_EVENTS) && PERFETTO_ENABLE_LEGACY_TRACE_EVENTS
#include "../traceprobe/trace_event.h"
#endif

/* clang-format off */
#ifndef PERFETTO_TRACK_EVENT_NAMESPACE
#define PERFETTO_TRACK_EVENT_NAMESPACE perfetto
#endif

#define PERFETTO_DEFINE_CATEGORIES(...) \
	PERFETTO_DEFINE_CATEGORIES_IN_NAMESPACE(PERFETTO_TRACK_EVENT_NAMESPACE, __VA_ARGS__)
#define PERFETTO_DEFINE_CATEGORIES_IN_NAMESPACE(space, ...) \
	namespace space { \
	constexpr ::perfetto::Category traceprobe_categories_[] = { __VA_ARGS__ }; \
	using TrackEvent = ::traceprobe_perfetto::track_event; \
	} \
	static_assert(true, "")
#define PERFETTO_DEFINE_CATEGORIES_IN_NAMESPACE_WITH_ATTRS(space, attributes, ...) \
	PERFETTO_DEFINE_CATEGORIES_IN_NAMESPACE(space, __VA_ARGS__)

#define PERFETTO_TRACK_EVENT_STATIC_STORAGE() \
	PERFETTO_TRACK_EVENT_STATIC_STORAGE_IN_NAMESPACE(PERFETTO_TRACK_EVENT_NAMESPACE)
#define PERFETTO_TRACK_EVENT_STATIC_STORAGE_IN_NAMESPACE(space) \
	namespace space { \
	__attribute__((constructor)) static void traceprobe_declare_() \
	{ \
		TRACEPROBE_DECLARE_CATEGORIES_(traceprobe_categories_); \
	} \
	} \
	static_assert(true, "")
#define PERFETTO_TRACK_EVENT_STATIC_STORAGE_IN_NAMESPACE_WITH_ATTRS(space, attributes) \
	PERFETTO_TRACK_EVENT_STATIC_STORAGE_IN_NAMESPACE(space)

/* An event needs no list to look its category up in, so these have nothing to do. */
#define PERFETTO_USE_CATEGORIES_FROM_NAMESPACE(space) \
	static_assert(sizeof(space::traceprobe_categories_) != 0, "")
#define PERFETTO_USE_CATEGORIES_FROM_NAMESPACE_SCOPED PERFETTO_USE_CATEGORIES_FROM_NAMESPACE
#define PERFETTO_DEFINE_TEST_CATEGORY_PREFIXES(...) static_assert(true, "")

/* <traceprobe/trace_event.h> has plainer forms of these. */
#undef TRACE_EVENT
#undef TRACE_EVENT_BEGIN
#undef TRACE_EVENT_END
#undef TRACE_EVENT_INSTANT
#undef TRACE_COUNTER
#undef TRACE_EVENT_CATEGORY_ENABLED

/* (cat, name[, track][, timestamp], "key", value…, flows…, lambda), and no name for the end. */
#define TRACE_EVENT(cat, ...) TRACEPROBE_SLICE_(TRACEPROBE_JOIN_(traceprobe_slice_, __COUNTER__), cat, __VA_ARGS__)
#define TRACE_EVENT_BEGIN(cat, ...) TRACEPROBE_EMIT_(emit, cat, TRACEPROBE_KIND_BEGIN, __VA_ARGS__)
#define TRACE_EVENT_END(cat, ...) TRACEPROBE_EMIT_(emit, cat, TRACEPROBE_KIND_END, "", ##__VA_ARGS__)
#define TRACE_EVENT_INSTANT(cat, ...) TRACEPROBE_EMIT_(emit, cat, TRACEPROBE_KIND_INSTANT, __VA_ARGS__)
/* (cat, track[, timestamp], value) */
#define TRACE_COUNTER(cat, ...) TRACEPROBE_EMIT_(count, cat, __VA_ARGS__)
#define TRACE_EVENT_CATEGORY_ENABLED(cat) (TRACEPROBE_INDEX_IF_ON_(cat) >= 0)
#ifndef TRACE_DISABLED_BY_DEFAULT
#define TRACE_DISABLED_BY_DEFAULT(cat) "disabled-by-default-" cat
#endif

#define TRACEPROBE_EMIT_(function, cat, ...) \
	do { \
		const int traceprobe_index_ = TRACEPROBE_INDEX_IF_ON_(cat); \
		if (__builtin_expect(traceprobe_index_ >= 0, 0)) \
			::traceprobe_perfetto::function(traceprobe_index_, __VA_ARGS__); \
	} while (0)
#define TRACEPROBE_SLICE_(slice, cat, ...) \
	::traceprobe_perfetto::scope slice{ TRACEPROBE_INDEX_IF_ON_(cat) }, \
	*TRACEPROBE_JOIN_(slice, _begun) __attribute__((unused)) = \
		__builtin_expect(slice.index >= 0, 0) ? slice.begin(__VA_ARGS__) : nullptr

/* Not track events, but the SDK's users have them. */
#define PERFETTO_LOG(...) ((void)fprintf(stderr, __VA_ARGS__), (void)fputc('\n', stderr))
#define PERFETTO_ILOG PERFETTO_LOG
#define PERFETTO_ELOG PERFETTO_LOG
#define PERFETTO_FATAL(...) (PERFETTO_LOG(__VA_ARGS__), abort())
#define PERFETTO_CHECK(condition) \
	((condition) ? (void)0 : PERFETTO_FATAL("%s:%d: check failed: %s", __FILE__, __LINE__, #condition))
#define PERFETTO_DLOG(...) (false ? PERFETTO_LOG(__VA_ARGS__) : (void)0)
#define PERFETTO_DCHECK(condition) (false ? PERFETTO_CHECK(condition) : (void)0)
#define PERFETTO_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define PERFETTO_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define PERFETTO_DEBUG_FUNCTION_IDENTIFIER() __PRETTY_FUNCTION__
/* clang-format on */

#endif
