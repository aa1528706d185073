/* SPDX-License-Identifier: MIT */
/*
 * The trace macros of Chromium, V8, Node and Perfetto, as traceprobe sites. The defines that
 * <traceprobe.h> describes apply here too. Unlike the TP_ macros, these evaluate no argument while
 * their category is off. docs/macros.md lists the forms that do not compile.
 */
#ifndef TRACEPROBE_TRACE_EVENT_H
#define TRACEPROBE_TRACE_EVENT_H

#include "detail/trace_event_refused.h"
#include "detail/trace_event_site.h"

#define TRACE_DISABLED_BY_DEFAULT(cat) "disabled-by-default-" cat
#define TRACE_EVENT_CATEGORY_GROUP_ENABLED(cat, result) ((void)(*(result) = TP_ENABLED(cat)))

/* Perfetto: (cat, name, args…), but (cat, args…) for the end. <perfetto.h> has fuller forms. */
#ifndef TRACEPROBE_PERFETTO_CATEGORY_H
#define TRACE_EVENT_CATEGORY_ENABLED(cat) TP_ENABLED(cat)
#define TRACE_EVENT(cat, ...) TRACEPROBE_LAZY_SCOPE_(cat, __VA_ARGS__, ~)
#define TRACE_EVENT_BEGIN(cat, ...) TRACEPROBE_LAZY_(TRACEPROBE_KIND_BEGIN, cat, __VA_ARGS__, ~)
#define TRACE_EVENT_END(...) TRACEPROBE_LAZY_END_(__VA_ARGS__, ~)
#define TRACE_EVENT_INSTANT(cat, ...) TRACEPROBE_LAZY_(TRACEPROBE_KIND_INSTANT, cat, __VA_ARGS__, ~)
#define TRACE_COUNTER TRACE_COUNTER1
#endif

/* Chromium and V8: spans. An END closes the innermost BEGIN of its category, whatever the name. */
#define TRACE_EVENT0(cat, name) TRACEPROBE_LAZY_SCOPE_(cat, name, ~)
#define TRACE_EVENT1(cat, name, k1, v1) TRACEPROBE_LAZY_SCOPE_(cat, name, k1, v1, ~)
#define TRACE_EVENT2(cat, name, k1, v1, k2, v2) TRACEPROBE_LAZY_SCOPE_(cat, name, k1, v1, k2, v2, ~)
#define TRACE_EVENT_BEGIN0(cat, name) TRACEPROBE_LAZY_(TRACEPROBE_KIND_BEGIN, cat, name, ~)
#define TRACE_EVENT_BEGIN1(cat, name, k1, v1) \
	TRACEPROBE_LAZY_(TRACEPROBE_KIND_BEGIN, cat, name, k1, v1, ~)
#define TRACE_EVENT_BEGIN2(cat, name, k1, v1, k2, v2) \
	TRACEPROBE_LAZY_(TRACEPROBE_KIND_BEGIN, cat, name, k1, v1, k2, v2, ~)
#define TRACE_EVENT_END0(cat, name) TRACEPROBE_LAZY_NAMED_END_(cat, name, ~)
#define TRACE_EVENT_END1(cat, name, k1, v1) TRACEPROBE_LAZY_NAMED_END_(cat, name, k1, v1, ~)
#define TRACE_EVENT_END2(cat, name, k1, v1, k2, v2) \
	TRACEPROBE_LAZY_NAMED_END_(cat, name, k1, v1, k2, v2, ~)

/* Every instant is drawn on its thread. A wider scope is kept as the argument "scope". */
#define TRACE_EVENT_SCOPE_GLOBAL 0
#define TRACE_EVENT_SCOPE_PROCESS 4
#define TRACE_EVENT_SCOPE_THREAD 8
#define TRACE_EVENT_INSTANT0(cat, name, scope) TRACEPROBE_LAZY_INSTANT_(cat, name, scope, ~)
#define TRACE_EVENT_INSTANT1(cat, name, scope, k1, v1) \
	TRACEPROBE_LAZY_INSTANT_(cat, name, scope, k1, v1, ~)
#define TRACE_EVENT_INSTANT2(cat, name, scope, k1, v1, k2, v2) \
	TRACEPROBE_LAZY_INSTANT_(cat, name, scope, k1, v1, k2, v2, ~)

/* A counter of two parts is the two counters NAME.KEY1 and NAME.KEY2. */
#define TRACE_COUNTER1(cat, name, value) \
	TRACEPROBE_LAZY_(TRACEPROBE_KIND_COUNTER, cat, name, "value", value, ~)
#define TRACE_COUNTER2(cat, name, k1, v1, k2, v2) \
	do { \
		TRACE_COUNTER1(cat, name "." k1, v1); \
		TRACE_COUNTER1(cat, name "." k2, v2); \
	} while (0)

/* One with an id is NAME[ID]. */
#define TRACE_COUNTER_ID1(cat, name, id, value) \
	TRACEPROBE_LAZY_SERIES_(cat, name, TRACEPROBE_SOME_ID_(id), 0, value)
#define TRACE_COUNTER_ID2(cat, name, id, k1, v1, k2, v2) \
	do { \
		TRACEPROBE_LAZY_SERIES_(cat, name, TRACEPROBE_SOME_ID_(id), k1, v1); \
		TRACEPROBE_LAZY_SERIES_(cat, name, TRACEPROBE_SOME_ID_(id), k2, v2); \
	} while (0)

/* Async spans. A step is an instant in its span, with the argument "step". */
#define TRACE_EVENT_NESTABLE_ASYNC_BEGIN0(cat, name, id) \
	TRACEPROBE_LAZY_(TRACEPROBE_KIND_ASYNC_BEGIN, cat, name, "", id, ~)
#define TRACE_EVENT_NESTABLE_ASYNC_BEGIN1(cat, name, id, k1, v1) \
	TRACEPROBE_LAZY_(TRACEPROBE_KIND_ASYNC_BEGIN, cat, name, "", id, k1, v1, ~)
#define TRACE_EVENT_NESTABLE_ASYNC_BEGIN2(cat, name, id, k1, v1, k2, v2) \
	TRACEPROBE_LAZY_(TRACEPROBE_KIND_ASYNC_BEGIN, cat, name, "", id, k1, v1, k2, v2, ~)
#define TRACE_EVENT_NESTABLE_ASYNC_INSTANT0(cat, name, id) \
	TRACEPROBE_LAZY_(TRACEPROBE_KIND_ASYNC_INSTANT, cat, name, "", id, ~)
#define TRACE_EVENT_NESTABLE_ASYNC_INSTANT1(cat, name, id, k1, v1) \
	TRACEPROBE_LAZY_(TRACEPROBE_KIND_ASYNC_INSTANT, cat, name, "", id, k1, v1, ~)
#define TRACE_EVENT_NESTABLE_ASYNC_INSTANT2(cat, name, id, k1, v1, k2, v2) \
	TRACEPROBE_LAZY_(TRACEPROBE_KIND_ASYNC_INSTANT, cat, name, "", id, k1, v1, k2, v2, ~)
#define TRACE_EVENT_NESTABLE_ASYNC_END0(cat, name, id) \
	TRACEPROBE_LAZY_(TRACEPROBE_KIND_ASYNC_END, cat, name, "", id, ~)
#define TRACE_EVENT_NESTABLE_ASYNC_END1(cat, name, id, k1, v1) \
	TRACEPROBE_LAZY_(TRACEPROBE_KIND_ASYNC_END, cat, name, "", id, k1, v1, ~)
#define TRACE_EVENT_NESTABLE_ASYNC_END2(cat, name, id, k1, v1, k2, v2) \
	TRACEPROBE_LAZY_(TRACEPROBE_KIND_ASYNC_END, cat, name, "", id, k1, v1, k2, v2, ~)
#define TRACE_EVENT_ASYNC_BEGIN0 TRACE_EVENT_NESTABLE_ASYNC_BEGIN0
#define TRACE_EVENT_ASYNC_BEGIN1 TRACE_EVENT_NESTABLE_ASYNC_BEGIN1
#define TRACE_EVENT_ASYNC_BEGIN2 TRACE_EVENT_NESTABLE_ASYNC_BEGIN2
#define TRACE_EVENT_ASYNC_END0 TRACE_EVENT_NESTABLE_ASYNC_END0
#define TRACE_EVENT_ASYNC_END1 TRACE_EVENT_NESTABLE_ASYNC_END1
#define TRACE_EVENT_ASYNC_END2 TRACE_EVENT_NESTABLE_ASYNC_END2
#define TRACE_EVENT_ASYNC_STEP_INTO0(cat, name, id, step) \
	TRACEPROBE_LAZY_(TRACEPROBE_KIND_ASYNC_INSTANT, cat, name, "", id, "step", step, ~)
#define TRACE_EVENT_ASYNC_STEP_INTO1(cat, name, id, step, k1, v1) \
	TRACEPROBE_LAZY_(TRACEPROBE_KIND_ASYNC_INSTANT, cat, name, "", id, "step", step, k1, v1, ~)
#define TRACE_EVENT_ASYNC_STEP_PAST0 TRACE_EVENT_ASYNC_STEP_INTO0
#define TRACE_EVENT_ASYNC_STEP_PAST1 TRACE_EVENT_ASYNC_STEP_INTO1
#define TRACE_ID_LOCAL(id) (id)
#define TRACE_ID_MANGLE(id) (id)
#define TRACE_ID_DONT_MANGLE(id) (id)
#define TRACE_ID_GLOBAL(id) (id)
/* (scope, id) or (scope, prefix, id) */
#define TRACE_ID_WITH_SCOPE(...) TRACEPROBE_SCOPED_ID_(__VA_ARGS__, 0, ~)
#define TRACEPROBE_SCOPED_ID_(scope, first, second, ...) \
	traceprobe_id_in_(scope, traceprobe_id_in_("", (uint64_t)(first)) + (uint64_t)(second))

/* Flows */
#define TRACE_EVENT_FLOW_BEGIN0(cat, name, id) \
	TRACEPROBE_LAZY_(TRACEPROBE_KIND_FLOW_BEGIN, cat, name, "", id, ~)
#define TRACE_EVENT_FLOW_BEGIN1(cat, name, id, k1, v1) \
	TRACEPROBE_LAZY_(TRACEPROBE_KIND_FLOW_BEGIN, cat, name, "", id, k1, v1, ~)
#define TRACE_EVENT_FLOW_BEGIN2(cat, name, id, k1, v1, k2, v2) \
	TRACEPROBE_LAZY_(TRACEPROBE_KIND_FLOW_BEGIN, cat, name, "", id, k1, v1, k2, v2, ~)
#define TRACE_EVENT_FLOW_STEP0(cat, name, id, step) \
	TRACEPROBE_LAZY_(TRACEPROBE_KIND_FLOW_STEP, cat, name, "", id, "step", step, ~)
#define TRACE_EVENT_FLOW_STEP1(cat, name, id, step, k1, v1) \
	TRACEPROBE_LAZY_(TRACEPROBE_KIND_FLOW_STEP, cat, name, "", id, "step", step, k1, v1, ~)
#define TRACE_EVENT_FLOW_END0(cat, name, id) \
	TRACEPROBE_LAZY_(TRACEPROBE_KIND_FLOW_END, cat, name, "", id, ~)
#define TRACE_EVENT_FLOW_END1(cat, name, id, k1, v1) \
	TRACEPROBE_LAZY_(TRACEPROBE_KIND_FLOW_END, cat, name, "", id, k1, v1, ~)
#define TRACE_EVENT_FLOW_END2(cat, name, id, k1, v1, k2, v2) \
	TRACEPROBE_LAZY_(TRACEPROBE_KIND_FLOW_END, cat, name, "", id, k1, v1, k2, v2, ~)
#define TRACE_EVENT_FLOW_END_BIND_TO_ENCLOSING0 TRACE_EVENT_FLOW_END0
#define TRACE_EVENT_FLAG_NONE 0U
#define TRACE_EVENT_FLAG_FLOW_IN 0x100U
#define TRACE_EVENT_FLAG_FLOW_OUT 0x200U
#define TRACE_EVENT_WITH_FLOW0(cat, name, id, flags) \
	TRACEPROBE_LAZY_FLOW_SCOPE_(cat, name, id, flags, ~)
#define TRACE_EVENT_WITH_FLOW1(cat, name, id, flags, k1, v1) \
	TRACEPROBE_LAZY_FLOW_SCOPE_(cat, name, id, flags, k1, v1, ~)
#define TRACE_EVENT_WITH_FLOW2(cat, name, id, flags, k1, v1, k2, v2) \
	TRACEPROBE_LAZY_FLOW_SCOPE_(cat, name, id, flags, k1, v1, k2, v2, ~)

/* With a time, in microseconds of CLOCK_MONOTONIC. */
#define TRACE_EVENT_INSTANT_WITH_TIMESTAMP0(cat, name, scope, time) \
	TRACEPROBE_LAZY_INSTANT_(cat, name, scope, TRACEPROBE_KEY_TIME, TRACEPROBE_NS_(time), ~)
#define TRACE_EVENT_INSTANT_WITH_TIMESTAMP1(cat, name, scope, time, k1, v1) \
	TRACEPROBE_LAZY_INSTANT_(cat, name, scope, TRACEPROBE_KEY_TIME, TRACEPROBE_NS_(time), k1, \
				 v1, ~)
#define TRACE_EVENT_MARK_WITH_TIMESTAMP0(cat, name, time) \
	TRACEPROBE_LAZY_AT_(TRACEPROBE_KIND_INSTANT, cat, name, time, ~)
#define TRACE_EVENT_MARK_WITH_TIMESTAMP1(cat, name, time, k1, v1) \
	TRACEPROBE_LAZY_AT_(TRACEPROBE_KIND_INSTANT, cat, name, time, k1, v1, ~)
#define TRACE_EVENT_MARK_WITH_TIMESTAMP2(cat, name, time, k1, v1, k2, v2) \
	TRACEPROBE_LAZY_AT_(TRACEPROBE_KIND_INSTANT, cat, name, time, k1, v1, k2, v2, ~)
#define TRACE_EVENT_COPY_MARK_WITH_TIMESTAMP(...) \
	TRACEPROBE_COPY_(TRACE_EVENT_MARK_WITH_TIMESTAMP0, __VA_ARGS__)
#define TRACE_COUNTER_WITH_TIMESTAMP1(cat, name, time, value) \
	TRACEPROBE_LAZY_AT_(TRACEPROBE_KIND_COUNTER, cat, name, time, "value", value, ~)
#define TRACE_COUNTER_WITH_TIMESTAMP2(cat, name, time, k1, v1, k2, v2) \
	do { \
		TRACE_COUNTER_WITH_TIMESTAMP1(cat, name "." k1, time, v1); \
		TRACE_COUNTER_WITH_TIMESTAMP1(cat, name "." k2, time, v2); \
	} while (0)
#define TRACE_EVENT_ASYNC_BEGIN_WITH_TIMESTAMP0(cat, name, id, time) \
	TRACEPROBE_LAZY_ASYNC_AT_(TRACEPROBE_KIND_ASYNC_BEGIN, cat, name, id, time, ~)
#define TRACE_EVENT_ASYNC_BEGIN_WITH_TIMESTAMP1(cat, name, id, time, k1, v1) \
	TRACEPROBE_LAZY_ASYNC_AT_(TRACEPROBE_KIND_ASYNC_BEGIN, cat, name, id, time, k1, v1, ~)
#define TRACE_EVENT_ASYNC_BEGIN_WITH_TIMESTAMP2(cat, name, id, time, k1, v1, k2, v2) \
	TRACEPROBE_LAZY_ASYNC_AT_(TRACEPROBE_KIND_ASYNC_BEGIN, cat, name, id, time, k1, v1, k2, \
				  v2, ~)
#define TRACE_EVENT_NESTABLE_ASYNC_BEGIN_WITH_TIMESTAMP0 TRACE_EVENT_ASYNC_BEGIN_WITH_TIMESTAMP0
#define TRACE_EVENT_NESTABLE_ASYNC_BEGIN_WITH_TIMESTAMP1 TRACE_EVENT_ASYNC_BEGIN_WITH_TIMESTAMP1
#define TRACE_EVENT_NESTABLE_ASYNC_BEGIN_WITH_TIMESTAMP2 TRACE_EVENT_ASYNC_BEGIN_WITH_TIMESTAMP2
#define TRACE_EVENT_COPY_NESTABLE_ASYNC_BEGIN_WITH_TIMESTAMP0(...) \
	TRACEPROBE_COPY_(TRACE_EVENT_ASYNC_BEGIN_WITH_TIMESTAMP0, __VA_ARGS__)
#define TRACE_EVENT_BEGIN_WITH_ID_TID_AND_TIMESTAMP0(cat, name, id, tid, time) \
	TRACE_EVENT_ASYNC_BEGIN_WITH_TIMESTAMP1(cat, name, id, time, "tid", tid)
#define TRACE_EVENT_ASYNC_END_WITH_TIMESTAMP0(cat, name, id, time) \
	TRACEPROBE_LAZY_ASYNC_AT_(TRACEPROBE_KIND_ASYNC_END, cat, name, id, time, ~)
#define TRACE_EVENT_ASYNC_END_WITH_TIMESTAMP1(cat, name, id, time, k1, v1) \
	TRACEPROBE_LAZY_ASYNC_AT_(TRACEPROBE_KIND_ASYNC_END, cat, name, id, time, k1, v1, ~)
#define TRACE_EVENT_ASYNC_END_WITH_TIMESTAMP2(cat, name, id, time, k1, v1, k2, v2) \
	TRACEPROBE_LAZY_ASYNC_AT_(TRACEPROBE_KIND_ASYNC_END, cat, name, id, time, k1, v1, k2, v2, ~)
#define TRACE_EVENT_NESTABLE_ASYNC_END_WITH_TIMESTAMP0 TRACE_EVENT_ASYNC_END_WITH_TIMESTAMP0
#define TRACE_EVENT_NESTABLE_ASYNC_END_WITH_TIMESTAMP1 TRACE_EVENT_ASYNC_END_WITH_TIMESTAMP1
#define TRACE_EVENT_NESTABLE_ASYNC_END_WITH_TIMESTAMP2 TRACE_EVENT_ASYNC_END_WITH_TIMESTAMP2
#define TRACE_EVENT_COPY_NESTABLE_ASYNC_END_WITH_TIMESTAMP0(...) \
	TRACEPROBE_COPY_(TRACE_EVENT_ASYNC_END_WITH_TIMESTAMP0, __VA_ARGS__)
#define TRACE_EVENT_END_WITH_ID_TID_AND_TIMESTAMP0(cat, name, id, tid, time) \
	TRACE_EVENT_ASYNC_END_WITH_TIMESTAMP1(cat, name, id, time, "tid", tid)

/* Text values are always copied. A name is too, in these forms or when it is a pointer. */
#define TRACE_STR_COPY(text) (text)
#define TRACE_COPY_COUNTER1(cat, name, value) TRACE_COUNTER1(cat, TP_DYNAMIC(name), value)
#define TRACE_COPY_COUNTER2(cat, name, k1, v1, k2, v2) \
	do { \
		TRACEPROBE_LAZY_SERIES_(cat, name, TRACEPROBE_NO_ID_, k1, v1); \
		TRACEPROBE_LAZY_SERIES_(cat, name, TRACEPROBE_NO_ID_, k2, v2); \
	} while (0)
#define TRACE_COPY_COUNTER_ID1 TRACE_COUNTER_ID1
#define TRACE_COPY_COUNTER_ID2 TRACE_COUNTER_ID2
#define TRACE_EVENT_COPY_BEGIN0(cat, name) TRACE_EVENT_BEGIN0(cat, TP_DYNAMIC(name))
#define TRACE_EVENT_COPY_BEGIN1(...) TRACEPROBE_COPY_(TRACE_EVENT_BEGIN1, __VA_ARGS__)
#define TRACE_EVENT_COPY_BEGIN2(...) TRACEPROBE_COPY_(TRACE_EVENT_BEGIN2, __VA_ARGS__)
#define TRACE_EVENT_COPY_END0 TRACE_EVENT_END0
#define TRACE_EVENT_COPY_END1 TRACE_EVENT_END1
#define TRACE_EVENT_COPY_END2 TRACE_EVENT_END2
#define TRACE_EVENT_COPY_INSTANT0(...) TRACEPROBE_COPY_(TRACE_EVENT_INSTANT0, __VA_ARGS__)
#define TRACE_EVENT_COPY_INSTANT1(...) TRACEPROBE_COPY_(TRACE_EVENT_INSTANT1, __VA_ARGS__)
#define TRACE_EVENT_COPY_INSTANT2(...) TRACEPROBE_COPY_(TRACE_EVENT_INSTANT2, __VA_ARGS__)
#define TRACE_EVENT_COPY_ASYNC_BEGIN0(...) TRACEPROBE_COPY_(TRACE_EVENT_ASYNC_BEGIN0, __VA_ARGS__)
#define TRACE_EVENT_COPY_ASYNC_BEGIN1(...) TRACEPROBE_COPY_(TRACE_EVENT_ASYNC_BEGIN1, __VA_ARGS__)
#define TRACE_EVENT_COPY_ASYNC_BEGIN2(...) TRACEPROBE_COPY_(TRACE_EVENT_ASYNC_BEGIN2, __VA_ARGS__)
#define TRACE_EVENT_COPY_ASYNC_END0(...) TRACEPROBE_COPY_(TRACE_EVENT_ASYNC_END0, __VA_ARGS__)
#define TRACE_EVENT_COPY_ASYNC_END1(...) TRACEPROBE_COPY_(TRACE_EVENT_ASYNC_END1, __VA_ARGS__)
#define TRACE_EVENT_COPY_ASYNC_END2(...) TRACEPROBE_COPY_(TRACE_EVENT_ASYNC_END2, __VA_ARGS__)
#define TRACE_EVENT_COPY_FLOW_BEGIN0(...) TRACEPROBE_COPY_(TRACE_EVENT_FLOW_BEGIN0, __VA_ARGS__)
#define TRACE_EVENT_COPY_FLOW_BEGIN1(...) TRACEPROBE_COPY_(TRACE_EVENT_FLOW_BEGIN1, __VA_ARGS__)
#define TRACE_EVENT_COPY_FLOW_BEGIN2(...) TRACEPROBE_COPY_(TRACE_EVENT_FLOW_BEGIN2, __VA_ARGS__)
#define TRACE_EVENT_COPY_FLOW_STEP0(...) TRACEPROBE_COPY_(TRACE_EVENT_FLOW_STEP0, __VA_ARGS__)
#define TRACE_EVENT_COPY_FLOW_STEP1(...) TRACEPROBE_COPY_(TRACE_EVENT_FLOW_STEP1, __VA_ARGS__)
#define TRACE_EVENT_COPY_FLOW_END0(...) TRACEPROBE_COPY_(TRACE_EVENT_FLOW_END0, __VA_ARGS__)
#define TRACE_EVENT_COPY_FLOW_END1(...) TRACEPROBE_COPY_(TRACE_EVENT_FLOW_END1, __VA_ARGS__)
#define TRACE_EVENT_COPY_FLOW_END2(...) TRACEPROBE_COPY_(TRACE_EVENT_FLOW_END2, __VA_ARGS__)
#define TRACE_EVENT_COPY_NESTABLE_ASYNC_BEGIN0 TRACE_EVENT_COPY_ASYNC_BEGIN0
#define TRACE_EVENT_COPY_NESTABLE_ASYNC_BEGIN1 TRACE_EVENT_COPY_ASYNC_BEGIN1
#define TRACE_EVENT_COPY_NESTABLE_ASYNC_BEGIN2 TRACE_EVENT_COPY_ASYNC_BEGIN2
#define TRACE_EVENT_COPY_NESTABLE_ASYNC_END0 TRACE_EVENT_COPY_ASYNC_END0
#define TRACE_EVENT_COPY_NESTABLE_ASYNC_END1 TRACE_EVENT_COPY_ASYNC_END1
#define TRACE_EVENT_COPY_NESTABLE_ASYNC_END2 TRACE_EVENT_COPY_ASYNC_END2

#endif
