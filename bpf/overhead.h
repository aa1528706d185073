/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Tells the tracker of threads that hit many sites, so that it can work out what that costs them.
 */
#pragma once

#include "thread.h"

#define LOAD_PERIOD_NS 100000000
#define LOAD_STRIDE 13 /* a prime, so that the sites of a loop all have their turn */

static __always_inline void load_count(struct thread *thread, __u32 site, __u64 now)
{
	struct request_hot *hot = &thread->load.hot;
	__u64 hits = ++hot->hits, slot;
	struct task_struct *task;

	if (hits % LOAD_STRIDE != 1)
		return;
	/* Reservoir sampling. */
	slot = hits / LOAD_STRIDE;
	slot = slot < CONTROL_HOT_SITES ? slot : bpf_get_prandom_u32() % (slot + 1);
	barrier_var(slot);
	if (slot < CONTROL_HOT_SITES)
		hot->sites[slot] = site;
	task = bpf_get_current_task_btf();
	if (bpf_core_field_exists(task->sched_info))
		now -= task->sched_info.run_delay;
	if (hits == 1)
		thread->load.began = now;
	hot->elapsed_ns = now - thread->load.began;
	if ((__s64)hot->elapsed_ns < LOAD_PERIOD_NS || hits < LOAD_STRIDE * CONTROL_HOT_SITES)
		return;
	thread->load.request = (struct request){ REQUEST_HOT, thread->pid, .tid = thread->tid };
	if (hits * 1000000000 / hot->elapsed_ns >= control.hot_rate)
		request_send(&thread->load.request, sizeof(struct request) + sizeof(*hot));
	hot->hits = 0;
}
