/* Drives one output as a session would, with made-up events and a clock that the test sets. */
#pragma once

#include "harness.h"
#include "route/output.h"
#include "support/clock.h"

#define RIG_PID 41

struct rig {
	struct output *output;
	struct trace_summary summary;
	struct traceprobe_error error;
	const struct account *account;
	uint64_t now_ns;
	int64_t ticks;
	uint64_t held_since_ns; /* unless 0, a span "held" has been open since then */
};

#define RIG_OPEN(rig, ...) \
	rig_open(rig, &(struct traceprobe_output_options){ .target = __VA_ARGS__ })
#define RIG_START(rig, ...) (RIG_OPEN(rig, __VA_ARGS__), rig_start(rig))

bool rig_open(struct rig *rig, const struct traceprobe_output_options *options);
void rig_start(struct rig *rig);

/* An event that begins a microsecond from now, with the next number as its argument "i". */
void rig_emit(struct rig *rig, enum traceprobe_event_kind kind, const char *name,
	      uint64_t duration_ns);
void rig_tick(struct rig *rig, int count);
void rig_lose(struct rig *rig, uint64_t count);
void rig_crash(struct rig *rig);
void rig_pass(struct rig *rig, uint64_t milliseconds);

/* Finishes and frees the output. The result has no pointers; any failure is put in `error`. */
struct traceprobe_output_status rig_finish(struct rig *rig);
