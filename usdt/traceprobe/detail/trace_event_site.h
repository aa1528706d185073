/* SPDX-License-Identifier: MIT */
/*
 * Sites as users of trace_event.h expect them: no argument is evaluated while the category is off,
 * and a name may be any pointer to text. The preprocessor cannot tell a pointer from a literal, so
 * a site is expanded in both forms, and the compiler drops one.
 */
#ifndef TRACEPROBE_DETAIL_TRACE_EVENT_SITE_H
#define TRACEPROBE_DETAIL_TRACE_EVENT_SITE_H

#if defined(__GNUC__) && !defined(TRACEPROBE_SHOW_WARNINGS_)
#pragma GCC system_header
#endif

#include "../../traceprobe.h"

/* clang-format off */
#ifdef __cplusplus
/* A literal, __func__ or a named array. `on ? "ab" : "cd"` has a literal's type, and is not fixed. */
#define TRACEPROBE_IS_FIXED_(name) \
	(std::integral_constant<bool, \
		std::is_array<typename std::remove_reference<decltype(name)>::type>::value && \
		std::is_const<typename std::remove_reference<decltype(name)>::type>::value && \
		(!std::is_reference<decltype(name)>::value || #name[0] == '"' || \
		 (#name[0] == '_' && #name[1] == '_'))>::value)
#define TRACEPROBE_FIXED_OR_EMPTY_(name) \
	(*reinterpret_cast<const char(*)[1]>(TRACEPROBE_IS_FIXED_(name) ? (name) : ""))
#else
/* A literal is not const in C, and __func__ is not a constant. The choice makes Clang decide now. */
#define TRACEPROBE_IS_FIXED_(name) \
	__builtin_choose_expr( \
		!__builtin_types_compatible_p(__typeof__(name), __typeof__(&(name)[0])) && \
		(__builtin_types_compatible_p(__typeof__(&(name)[0]), const char *) || \
		 __builtin_constant_p(name)), 1, 0)
#define TRACEPROBE_FIXED_OR_EMPTY_(name) __builtin_choose_expr(TRACEPROBE_IS_FIXED_(name), name, "")
#endif

#define TRACEPROBE_EITHER_NAME_(fire, kind, cat, name, ...) \
	(TRACEPROBE_IS_FIXED_(name) \
		 ? fire(kind, cat, 0, TRACEPROBE_FIXED_OR_EMPTY_(name), __VA_ARGS__) \
		 : fire(kind, cat, TRACEPROBE_SITE_DYNAMIC_NAME, "", "", name, __VA_ARGS__))
#define TRACEPROBE_ANY_NAME_(kind, cat, name, ...) \
	TRACEPROBE_THIRD_(TRACEPROBE_OPEN_ name, TRACEPROBE_DYNAMIC_, TRACEPROBE_EITHER_NAME_, ~) \
	(TRACEPROBE_FIRE_, kind, cat, name, __VA_ARGS__)

#if defined(TRACEPROBE_DETAIL_DISABLED_H)

#define TRACEPROBE_WHEN_ON_(cat, statement) statement
#define TRACEPROBE_UNUSED_NAME_(lane, kind, cat, name, ...) \
	lane(kind, cat, TRACEPROBE_SITE_DYNAMIC_NAME, "", "", name, __VA_ARGS__)
#define TRACEPROBE_LAZY_(kind, cat, name, ...) \
	TRACEPROBE_THIRD_(TRACEPROBE_OPEN_ name, TRACEPROBE_DYNAMIC_, TRACEPROBE_UNUSED_NAME_, ~) \
	(TRACEPROBE_SITE_, kind, cat, name, __VA_ARGS__)
#define TRACEPROBE_LAZY_SCOPE_(cat, ...) TRACEPROBE_LAZY_(TRACEPROBE_KIND_SCOPE, cat, __VA_ARGS__)

#elif defined(TRACEPROBE_BUFFERED)

/* A buffered site tests its semaphore by itself. */
#define TRACEPROBE_WHEN_ON_(cat, statement) statement
#define TRACEPROBE_LAZY_(...) do { (void)TRACEPROBE_ANY_NAME_(__VA_ARGS__); } while (0)
#define TRACEPROBE_LAZY_SCOPE_(cat, ...) \
	const uintptr_t TRACEPROBE_JOIN_(traceprobe_scope_, __COUNTER__) \
	__attribute__((cleanup(traceprobe_buffered_end_), unused)) = \
		TRACEPROBE_ANY_NAME_(TRACEPROBE_KIND_SCOPE, cat, __VA_ARGS__)

#else

#define TRACEPROBE_WHEN_ON_(cat, statement) do { if (TP_ENABLED(cat)) statement; } while (0)
#define TRACEPROBE_LAZY_(kind, cat, ...) \
	TRACEPROBE_WHEN_ON_(cat, TRACEPROBE_ANY_NAME_(kind, cat, __VA_ARGS__))
/* The end has no values and stays a bare nop, as the end of a TP_SCOPE is. */
#define TRACEPROBE_LAZY_SCOPE_(cat, ...) \
	TRACEPROBE_SCOPE_FROM_(cat, (TRACEPROBE_LAZY_(TRACEPROBE_KIND_SCOPE, cat, __VA_ARGS__)))

#endif

#define TRACEPROBE_COPY_(plain, cat, name, ...) plain(cat, TP_DYNAMIC(name), __VA_ARGS__)

/* Each list of pairs closes with a ~, as in site.h. */
#define TRACEPROBE_LAZY_END_(cat, ...) \
	TRACEPROBE_WHEN_ON_(cat, TRACEPROBE_UNNAMED_(TRACEPROBE_KIND_END, cat, __VA_ARGS__))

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
/* clang-format on */

#endif
