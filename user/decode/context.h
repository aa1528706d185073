/* Kernel context: makes thread states of the scheduler's records, and samples of the sampler's. */
#pragma once

#include "decode/site_table.h"

struct timeline;
struct thread;

/* What a thread has been doing since `since`. Nothing is known while `site` is NULL. */
struct open_state {
	const struct known_site *site;
	uint64_t since;
	enum traceprobe_thread_state state;
	int32_t cpu, waker_tid;
	bool is_woken_early; /* by `waker_tid`, while it was still on its CPU */
};

/* The record's size has been checked. False if it is malformed. */
bool state_take(struct timeline *timeline, struct thread *thread, const struct known_site *site,
		const struct record_state *record, uint64_t time);

/* Delivers the thread's state as far as `time`, and leaves it open. */
void state_peek(struct timeline *timeline, const struct thread *thread, uint64_t time);

void states_cut_category(struct timeline *timeline, uint32_t category, uint64_t time);

/* False if the record is malformed. */
bool sample_take(struct timeline *timeline, const struct known_site *site,
		 const struct record_sample *record, uint64_t time);
