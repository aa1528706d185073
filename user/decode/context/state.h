/* What the decoder keeps for the kernel.* categories. All of it is zeroed at first. */
#pragma once

#include "decode/site_table.h"

/* What a thread has been doing since `since`. Nothing is known while `site` is NULL. */
struct open_state {
	const struct known_site *site;
	uint64_t since;
	enum traceprobe_thread_state state;
	int32_t cpu, waker_tid;
	bool is_woken_early; /* by `waker_tid`, while it was still on its CPU */
};

struct context_state {
	uint32_t state_category;
	struct frame_name *frames; /* the oldest first */
	struct process_program *programs;
	size_t frame_bytes, program_bytes;
	uint64_t root_programs;
};
