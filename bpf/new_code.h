/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Hears of new code at the exit of the system call that brought it: a fork, an exec or an mmap.
 * That needs no breakpoint in any process. Where this program can be sleepable the thread is held
 * here, and elsewhere at the next gate.
 *
 * It runs for every system call on the machine, so it looks at the call's number first. A session
 * that wants no sites does without it until a target maps code, which the last program here tells
 * of.
 */
#pragma once

#include "end.h"
#include "hold.h"

struct unmapping {
	const struct control_process *process;
	__u64 start, size;
};

static long unmapping_step(__u32 index, struct unmapping *unmapping)
{
	__u64 at = index;

	barrier_var(at);
	return at < CONTROL_MAX_WATCHED &&
	       unmapping->process->watched[at] - unmapping->start < unmapping->size;
}

static __always_inline bool range_is_watched(__u32 pid, struct request_range range)
{
	struct unmapping unmapping = { bpf_map_lookup_elem(&processes, &pid), range.start,
				       range.size };
	__u32 count = unmapping.process ? unmapping.process->watched_count : 0;

	if (!unmapping.process || count > CONTROL_MAX_WATCHED)
		return count;
	/* One round more than there are addresses, to tell a match of the last from none. */
	return bpf_loop(count + 1, unmapping_step, &unmapping, 0) <= count;
}

static __always_inline bool mmap_is_of_code(const __u64 *registers)
{
	return registers[CALL_ARGUMENT(2)] & PROT_EXEC &&
	       !(registers[CALL_ARGUMENT(3)] & (MAP_ANONYMOUS | MAP_SHARED));
}

static __always_inline bool call_matters(const __u64 *registers, int number, long result)
{
	if (number == CALL_MMAP)
		return result > 0 && mmap_is_of_code(registers);
	return !result && (number == CALL_MUNMAP || CALL_FORKS_OR_EXECUTES(number) ||
			   CALL_SETS_UP_THREAD(number));
}

/* The current thread, if its call is one to tell the tracker of. */
static __always_inline struct thread *call_examine(__u64 *arguments, struct request *request)
{
	const __u64 *registers = (void *)arguments[0];
	int number = CALL_NUMBER(registers);
	struct task_struct *task;
	struct thread *thread;

	if (!call_matters(registers, number, arguments[1]) || !control.recording)
		return 0;
	task = bpf_get_current_task_btf();
	thread = thread_get(task);
	if (!thread)
		return 0;
	/* Only now, as the other hooks of its exec have needed it. */
	if (thread->has_lapsed) {
		thread_end(thread, task);
		bpf_task_storage_delete(&threads, task);
		return 0;
	}
	*request = (struct request){ .pid = thread->pid,
				     .tid = thread->tid,
				     .range = { registers[CALL_ARGUMENT(0)],
						registers[CALL_ARGUMENT(1)],
						registers[CALL_ARGUMENT(5)] } };
	/* A 32-bit program's calls have other numbers, and it has no sites. */
	number = TASK_CALLS_32_BIT(task) ? -1 : number;
	if (number == CALL_MMAP) {
		request->type = REQUEST_MAPPED;
		request->range.start = arguments[1];
	} else if (number == CALL_MUNMAP && range_is_watched(thread->pid, request->range)) {
		request->type = REQUEST_UNMAPPED;
	} else if (clock_is_newly_forbidden(thread, task)) {
		request->type = REQUEST_CLOCK_FORBIDDEN;
	} else if (thread->must_wait) {
		request->type = REQUEST_WAIT;
	} else {
		return 0;
	}
	thread->must_wait = false;
	return thread;
}

/* Every kernel that can hold has these. */
extern struct task_struct *bpf_task_from_pid(int pid) __ksym __weak;
extern void bpf_task_release(struct task_struct *task) __ksym __weak;

SEC("tp_btf/sys_exit")
int hold_at_call_exit(__u64 *arguments)
{
	struct request request;
	struct thread *thread = call_examine(arguments, &request);
	struct task_struct *tracker = thread ? bpf_task_from_pid(control.tracer_thread) : 0;

	if (!thread || !tracker)
		return 0;
	thread_ask(thread, &request, (struct yield){ tracker, control.tracer_address });
	bpf_task_release(tracker);
	return 0;
}

SEC("tp_btf/sys_exit")
int tell_at_call_exit(__u64 *arguments)
{
	struct request request;

	if (call_examine(arguments, &request))
		request_send(&request, sizeof(request));
	return 0;
}

SEC("tp_btf/mmap_lock_released")
int tell_at_mapping(void *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const __u64 *registers = (void *)bpf_task_pt_regs(task);
	__u32 pid = CALL_NUMBER(registers) == CALL_MMAP && mmap_is_of_code(registers)
			    ? process_traced(task)
			    : 0;

	if (pid)
		request_tell(REQUEST_MAPPED_UNHEARD, pid, 0);
	return 0;
}
