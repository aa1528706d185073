/* What each source file here does for its kind of record. False means that it is malformed. */
#pragma once

#include "decode/context/context.h"
#include "support/text.h"

static inline struct traceprobe_event context_event(enum traceprobe_event_kind kind,
						    const struct known_site *site,
						    const struct traceprobe_thread *thread,
						    uint64_t time)
{
	return (struct traceprobe_event){ .kind = kind,
					  .time_ns = time,
					  .category = site->category,
					  .name = site->name,
					  .thread = thread,
					  .site = &site->shown,
					  .hits = 1 };
}

/* Of a wait or a program that had begun before it could be seen. */
#define BEFORE_ATTACH_ARG \
	((struct traceprobe_arg){ TEXT("before_attach"), TRACEPROBE_TYPE_BOOL, .value.u = 1 })

/* state.c */
bool state_take(struct timeline *timeline, struct thread *thread, const struct known_site *site,
		const struct record_state *record, uint64_t time);
void states_cut(struct timeline *timeline, uint64_t time);

/* stack.c. A SAMPLE is version 1's form of a STACK, with its names in it. */
bool frame_take(struct context_state *context, const struct record_stamp *record);
void frames_free(struct context_state *context);
bool sample_take(struct timeline *timeline, const struct known_site *site,
		 const struct record_sample *record, uint64_t time);
bool stack_take(struct timeline *timeline, const struct known_site *site,
		const struct record_stack *record, uint64_t time);
bool wait_take(struct timeline *timeline, const struct known_site *site,
	       const struct record_wait *record, uint64_t time);

/* For a record that may come after its thread's end, and so brings its names. */
const struct traceprobe_thread *late_thread(struct timeline *timeline,
					    const struct record_names *names,
					    struct traceprobe_thread *ended);

/* program.c. For programs_cut, -1 is any category. */
bool program_take(struct timeline *timeline, const struct known_site *site,
		  const struct record_program *record, uint64_t time);
void programs_cut(struct timeline *timeline, int64_t category, uint64_t time);
