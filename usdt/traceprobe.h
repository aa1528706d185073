/* SPDX-License-Identifier: MIT */
/*
 * Probe sites for traceprobe. Add this folder to the include path; there is nothing to link or to
 * initialise. docs/macros.md is the reference.
 *
 *	TP_SCOPE("http", "handle", "path", req->path, "bytes", req->size);
 *
 * `cat` is a string literal. `name` is a literal, __func__, TP_DYNAMIC(text) or a std::string.
 * `args` are up to eight "key", value pairs. Before the include, a file may define:
 *
 *	TRACEPROBE_BUFFERED		one trap for a batch of events, not for each
 *	TRACEPROBE_MAX_STRING		the longest text that the buffered lane copies
 *	TRACEPROBE_CATEGORY_PREFIX	a literal to put before each category
 *	TRACEPROBE_DISABLE		no code and no notes
 *
 * The interface is those defines and the TP_ macros. Any other name that they bring in may change.
 */
#ifndef TRACEPROBE_H
#define TRACEPROBE_H

#include "traceprobe/detail/site.h"

/* (cat, name, args…): a span to the end of the enclosing block. */
#define TP_SCOPE(cat, ...) \
	TRACEPROBE_NAMED_(TRACEPROBE_SCOPE_, TRACEPROBE_KIND_SCOPE, cat, __VA_ARGS__, ~)

/* (cat, name, args…): an async span to the end of the block, on whichever thread that is. */
#define TP_ASYNC_SCOPE(cat, ...) \
	TRACEPROBE_NAMED_(TRACEPROBE_ASYNC_SCOPE_, TRACEPROBE_KIND_SCOPE, cat, __VA_ARGS__, ~)

/* (cat, name, track, begin_ns, end_ns, args…): a span that is over. Times are CLOCK_MONOTONIC. */
#define TP_SPAN_AT(...) TRACEPROBE_SPAN_(__VA_ARGS__, ~)

/* (cat, name, args…) and (cat, args…): TP_END closes the innermost TP_BEGIN of its category. */
#define TP_BEGIN(cat, ...) \
	TRACEPROBE_NAMED_(TRACEPROBE_SITE_, TRACEPROBE_KIND_BEGIN, cat, __VA_ARGS__, ~)
#define TP_END(...) TRACEPROBE_UNNAMED_(TRACEPROBE_KIND_END, __VA_ARGS__, ~)

/* (cat, name, args…): a point in time. */
#define TP_INSTANT(cat, ...) \
	TRACEPROBE_NAMED_(TRACEPROBE_SITE_, TRACEPROBE_KIND_INSTANT, cat, __VA_ARGS__, ~)

/* An integer or floating-point value over time. */
#define TP_COUNTER(cat, name, value) \
	TRACEPROBE_NAMED_(TRACEPROBE_SITE_, TRACEPROBE_KIND_COUNTER, cat, name, "value", value, ~)

/* (cat, name, id, args…): a span that may overlap others and cross threads. */
#define TP_ASYNC_BEGIN(cat, name, ...) \
	TRACEPROBE_WITH_ID_(TRACEPROBE_KIND_ASYNC_BEGIN, cat, name, __VA_ARGS__)
#define TP_ASYNC_INSTANT(cat, name, ...) \
	TRACEPROBE_WITH_ID_(TRACEPROBE_KIND_ASYNC_INSTANT, cat, name, __VA_ARGS__)
#define TP_ASYNC_END(cat, name, ...) \
	TRACEPROBE_WITH_ID_(TRACEPROBE_KIND_ASYNC_END, cat, name, __VA_ARGS__)

/* An arrow through the points that share a category, a name and an id. */
#define TP_FLOW_BEGIN(cat, name, id) TRACEPROBE_WITH_ID_(TRACEPROBE_KIND_FLOW_BEGIN, cat, name, id)
#define TP_FLOW_STEP(cat, name, id) TRACEPROBE_WITH_ID_(TRACEPROBE_KIND_FLOW_STEP, cat, name, id)
#define TP_FLOW_END(cat, name, id) TRACEPROBE_WITH_ID_(TRACEPROBE_KIND_FLOW_END, cat, name, id)

/* True while a session records the category in this process. */
#define TP_ENABLED(cat) TRACEPROBE_ENABLED_(cat)

/*
 * Fills char out[TP_TRACEPARENT_SIZE] with a W3C header for an outgoing call: the trace of the
 * header `incoming`, or a new one if that is null or malformed, and a new span id.
 */
#define TP_TRACEPARENT(out, incoming) traceprobe_traceparent_(out, incoming)
#define TP_TRACEPARENT_SIZE 56

/* A name that is known only at run time. */
#define TP_DYNAMIC(text) (~, text)

/* A value that is text of a given length. */
#define TP_STR(data, size) traceprobe_str_((data), TRACEPROBE_CAST_(uint64_t, size))

#endif
