/* SPDX-License-Identifier: MIT */
/*
 * Sites as users of trace_event.h expect them: no argument is evaluated while the category is off,
 * and a name may be any pointer to text.
 */
#ifndef TRACEPROBE_DETAIL_TRACE_EVENT_SITE_H
#define TRACEPROBE_DETAIL_TRACE_EVENT_SITE_H

#if defined(__GNUC__) && !defined(TRACEPROBE_SHOW_WARNINGS_)
#pragma GCC system_header
#endif

#include "../../traceprobe.h"
#include "label.h"

/* clang-format off */
#ifdef __cplusplus
/* A literal, __func__ or a named array. `on ? "ab" : "cd"` has a literal's type, and is not fixed. */
#define TRACEPROBE_IS_FIXED_(name) \
	(std::integral_constant<bool, \
		std::is_array<typename std::remove_reference<decltype(name)>::type>::value && \
		std::is_const<typename std::remove_reference<decltype(name)>::type>::value && \
		(!std::is_reference<decltype(name)>::value || #name[0] == '"' || \
		 (#name[0] == '_' && #name[1] == '_'))>::value)
#else
/* A literal is not const in C, and __func__ is not a constant. The choice makes Clang decide now. */
#define TRACEPROBE_IS_FIXED_(name) \
	__builtin_choose_expr( \
		!__builtin_types_compatible_p(__typeof__(name), __typeof__(&(name)[0])) && \
		(__builtin_types_compatible_p(__typeof__(&(name)[0]), const char *) || \
		 __builtin_constant_p(name)), 1, 0)
#endif

#define TRACEPROBE_EITHER_NAME_(lane, kind, cat, name, ...) \
	lane(kind, cat, 0, TRACEPROBE_IS_FIXED_(name), name, __VA_ARGS__)
#define TRACEPROBE_ANY_NAME_(lane, kind, cat, name, ...) \
	TRACEPROBE_THIRD_(TRACEPROBE_OPEN_ name, TRACEPROBE_DYNAMIC_, TRACEPROBE_EITHER_NAME_, ~) \
	(lane, kind, cat, name, __VA_ARGS__)

#ifdef TRACEPROBE_DETAIL_DIRECT_H
#define TRACEPROBE_SITE_WHEN_ON_(kind, cat, ...) \
	do { if (TP_ENABLED(cat)) TRACEPROBE_SITE_(kind, cat, __VA_ARGS__); } while (0)
/* The end stays a bare nop, as the end of a TP_SCOPE is. */
#define TRACEPROBE_SCOPE_WHEN_ON_(...) TRACEPROBE_SCOPE_IF_(TP_ENABLED, __COUNTER__, __VA_ARGS__)
#else
/* A buffered site tests its semaphore by itself. */
#define TRACEPROBE_SITE_WHEN_ON_ TRACEPROBE_SITE_
#define TRACEPROBE_SCOPE_WHEN_ON_ TRACEPROBE_SCOPE_
#endif

#define TRACEPROBE_LAZY_(...) TRACEPROBE_ANY_NAME_(TRACEPROBE_SITE_WHEN_ON_, __VA_ARGS__)
#define TRACEPROBE_LAZY_SCOPE_(...) \
	TRACEPROBE_ANY_NAME_(TRACEPROBE_SCOPE_WHEN_ON_, TRACEPROBE_KIND_SCOPE, __VA_ARGS__)

#define TRACEPROBE_COPY_(plain, cat, name, ...) plain(cat, TP_DYNAMIC(name), __VA_ARGS__)

/* Each list of pairs closes with a ~, as in site.h. */
#define TRACEPROBE_LAZY_END_(cat, ...) \
	TRACEPROBE_SITE_WHEN_ON_(TRACEPROBE_KIND_END, cat, 0, 1, "", __VA_ARGS__)

#define TRACEPROBE_LAZY_NAMED_END_(cat, name, ...) \
	do { \
		(void)sizeof(&(name)[0]); \
		TRACEPROBE_LAZY_END_(cat, __VA_ARGS__); \
	} while (0)

#define TRACEPROBE_LAZY_INSTANT_(cat, name, scope, ...) \
	do { \
		if ((scope) == TRACE_EVENT_SCOPE_THREAD) \
			TRACEPROBE_LAZY_(TRACEPROBE_KIND_INSTANT, cat, name, __VA_ARGS__); \
		else \
			TRACEPROBE_LAZY_(TRACEPROBE_KIND_INSTANT, cat, name, "scope", \
					 (scope) == TRACE_EVENT_SCOPE_PROCESS ? &"process"[0] : &"global"[0], \
					 __VA_ARGS__); \
	} while (0)

/* The spans that such a flow joins have different names, so its points share a name of their own. */
#define TRACEPROBE_LAZY_FLOW_SCOPE_(cat, name, id, flags, ...) \
	TRACEPROBE_LAZY_SCOPE_(cat, name, __VA_ARGS__); \
	do { \
		if (!TP_ENABLED(cat)) \
			break; \
		const unsigned traceprobe_way_ = \
			(flags) & (TRACE_EVENT_FLAG_FLOW_IN | TRACE_EVENT_FLAG_FLOW_OUT); \
		if (traceprobe_way_ == TRACE_EVENT_FLAG_FLOW_OUT) \
			TP_FLOW_BEGIN(cat, "flow", id); \
		else if (traceprobe_way_ == TRACE_EVENT_FLAG_FLOW_IN) \
			TP_FLOW_END(cat, "flow", id); \
		else if (traceprobe_way_) \
			TP_FLOW_STEP(cat, "flow", id); \
	} while (0)

/* V8 counts microseconds of CLOCK_MONOTONIC. */
#define TRACEPROBE_LAZY_AT_(kind, cat, name, time, ...) \
	TRACEPROBE_LAZY_(kind, cat, name, TRACEPROBE_KEY_TIME, TRACEPROBE_NS_(time), __VA_ARGS__)
#define TRACEPROBE_LAZY_ASYNC_AT_(kind, cat, name, id, time, ...) \
	TRACEPROBE_LAZY_(kind, cat, name, "", id, TRACEPROBE_KEY_TIME, TRACEPROBE_NS_(time), __VA_ARGS__)
#define TRACEPROBE_NS_(us) (TRACEPROBE_CAST_(int64_t, us) * 1000)

/* A counter whose name is made at run time. `id` is TRACEPROBE_SOME_ID_ or TRACEPROBE_NO_ID_. */
#define TRACEPROBE_LAZY_SERIES_(cat, name, id, part, value) \
	do { \
		struct traceprobe_label_ traceprobe_series_; \
		TRACEPROBE_LAZY_(TRACEPROBE_KIND_COUNTER, cat, \
				 TP_DYNAMIC(traceprobe_series_name_(&traceprobe_series_, name, \
								    TRACEPROBE_OPEN_ id, part)), \
				 "value", value, ~); \
	} while (0)
#define TRACEPROBE_SOME_ID_(id) (1, (uint64_t)(id))
#define TRACEPROBE_NO_ID_ (0, 0)
/* clang-format on */

#endif
