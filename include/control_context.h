/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the collector and the BPF programs of the kernel.* categories share. None of it is stored.
 */
#pragma once

#include "record.h"

/* The kernel.* categories. */
enum kernel_category {
	KERNEL_SCHED,
	KERNEL_SYSCALL,
	KERNEL_CPU,
	KERNEL_CATEGORIES
};

#define CONTROL_MAX_CALLS 1024

/* The ids of those categories, and of their sites. */
struct control_context {
	__u32 categories[KERNEL_CATEGORIES];
	__u32 state_site, sample_site;
	__u32 unnamed_call, call_32_bit, call_end;
	__u32 calls[CONTROL_MAX_CALLS]; /* by number, or 0 */
};

/* A sample whose frames have no names yet. It is sent as far as it has addresses. */
struct control_stack {
	struct record_sample sample;
	__u64 executed_ns; /* when this thread ran the present program, or 0 if another did */
	__u64 vdso;
	__u64 count;
	__u64 addresses[RECORD_MAX_FRAMES];
};
