/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * kernel.wait: the stacks of long waits, and of whoever ended them.
 *
 * Most waits are short, and cost only three readings of the clock. A waiting thread's stack does
 * not change, so it is taken when the wait has proved long. The scheduler's hook runs in the
 * address space of the thread that leaves, so that of the one that resumes is copied a moment
 * later, by the next hook that it passes.
 */
#pragma once

#include "context_argument.h"
#include "context_snapshot.h"
#include "context_switch.h"

#define RECENT_SLICES 8

struct wait {
	struct wait_times open; /* its `left_ns` is 0 while the thread has a CPU */
	__u64 switches;		/* how often it had left one, with this time */
	bool is_woken_early;	/* while it was still on its CPU */

	/* The latest long wait. */
	__u32 is_unsent;
	struct wait_times times;
	__u64 pc, sp; /* in user space */
	struct kernel_stack kernel;
	struct call_values call;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct wait);
} waits SEC(".maps");

/* Who has had a CPU: the task that is on it, and a stack of ever shorter and later slices. */
struct cpu_history {
	__u64 running; /* 0 while it is idle */
	__u64 since;
	__u32 slice_count;
	struct slice {
		__u64 since, until;
		struct record_task task;
	} slices[RECENT_SLICES];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct cpu_history);
} cpu_histories SEC(".maps");

static __always_inline struct wait *wait_find(struct task_struct *task)
{
	return bpf_task_storage_get(&waits, task, 0, 0);
}

static __always_inline bool wait_is_long(__u64 from, __u64 to)
{
	return (__s64)(to - from) >= (__s64)control.context.min_wait_ns;
}

/* How many events it makes. */
static __always_inline __u32 long_waits(const struct wait_times *times)
{
	return wait_is_long(times->left_ns, times->woken_ns) +
	       wait_is_long(times->woken_ns, times->resumed_ns);
}

static __always_inline __u64 task_switches(struct task_struct *task)
{
	struct task_struct___context *counted = (void *)task;

	return counted->nvcsw + counted->nivcsw;
}

/* A CPU's idle task is nobody. */
__noinline int task_describe(struct record_task *to, __u64 address)
{
	struct task_struct *task = (void *)address;

	if (!to)
		return 0;
	*to = (struct record_task){ 0 };
	if (!BPF_CORE_READ(task, pid))
		return 0;
	to->pid = task_id(BPF_CORE_READ(task, group_leader));
	to->tid = task_id(task);
	return BPF_CORE_READ_INTO(&to->name, task, comm);
}

/*
 * A wait that has part of a slice has all of every later one, so a longer one takes its place. So
 * does one that is about as long, or a crowd's like turns would fill the stack.
 */
static __always_inline struct slice *slice_push(struct cpu_history *history, __u64 length)
{
	for (__u32 i = 0; i < RECENT_SLICES; i++) {
		struct slice *top = &history->slices[(history->slice_count - 1) % RECENT_SLICES];

		if (top->until - top->since > length + length / 8)
			break;
		history->slice_count--;
	}
	return &history->slices[history->slice_count++ % RECENT_SLICES];
}

static __always_inline void cpu_hand_over(struct task_struct *from, struct task_struct *to,
					  __u64 now)
{
	struct cpu_history *history = bpf_map_lookup_elem(&cpu_histories, &(__u32){ 0 });

	if (!history)
		return;
	if (from->pid && now - history->since >= control.context.min_wait_ns / RECENT_SLICES) {
		struct slice *slice = slice_push(history, now - history->since);

		slice->since = history->since;
		slice->until = now;
		task_describe(&slice->task, pointer_number(from));
	}
	history->running = to->pid ? pointer_number(to) : 0;
	history->since = now;
}

/* Takes a slice of that CPU's if it fills more of the wait than `*longest`. */
__noinline int cpu_holder_find(struct wait_times *times, __u32 cpu, __s64 *longest)
{
	struct cpu_history *history =
		bpf_map_lookup_percpu_elem(&cpu_histories, &(__u32){ 0 }, cpu);

	if (!history || !times || !longest)
		return 0;
	for (__u32 i = 0; i <= RECENT_SLICES; i++) {
		bool is_open = i == RECENT_SLICES;
		__u64 since = is_open ? history->since : history->slices[i].since;
		__u64 until = is_open ? times->resumed_ns : history->slices[i].until;
		__s64 overlap = until - (since > times->woken_ns ? since : times->woken_ns);

		if (overlap <= *longest || (is_open && !history->running))
			continue;
		*longest = overlap;
		if (is_open)
			task_describe(&times->cpu_holder, history->running);
		else
			times->cpu_holder = history->slices[i].task;
	}
	return 0;
}

/* Only paths are worth fetching from another address space. The first read ends with its page. */
static __always_inline void remote_path_add(struct call_fields *fields, struct task_struct *task,
					    const struct call_values *call)
{
	const struct call_argument *specs =
		control.context.calls[call->number % CONTROL_MAX_CALLS].arguments;
	__u64 from = specs[0].type == CALL_PATH	  ? call->words[1]
		     : specs[1].type == CALL_PATH ? call->words[2]
						  : 0;
	__u64 first = SMALLEST_PAGE - from % SMALLEST_PAGE;
	__u8 *bytes = field_space(fields);

	if (!from || !bytes)
		return;
	barrier_var(first);
	if (bpf_copy_from_user_task(bytes, CALL_MAX_TEXT + 2, (void *)from, task, 0) &&
	    (first > CALL_MAX_TEXT + 2 ||
	     bpf_copy_from_user_task(bytes, first, (void *)from, task, 0)))
		return;
	field_end_text(fields, bytes, RECORD_KEY_PATH,
		       bpf_probe_read_kernel_str(bytes, longest_text() + 2, bytes));
}

static __noinline void wait_add_call(struct wait_snapshot *head, struct task_struct *task,
				     struct call_values *call, bool has_memory)
{
	__u32 number = head->snapshot.registers[SAVED_CALL];

	if (number >= CONTROL_MAX_CALLS || SYSCALL_IS_PROBE(number) || TASK_CALLS_32_BIT(task))
		return;
	head->call = number;
	call_values_fill(call, task, number, head->snapshot.registers);
	call->has_memory = has_memory;
	arguments_add(&head->fields, call, -1);
}

static __always_inline void wait_send(struct task_struct *task, struct wait *wait,
				      enum snapshot_extent extent, bool is_remote)
{
	struct thread *thread = thread_find(task);
	struct wait_snapshot *head;
	struct bpf_dynptr slot;

	if (!thread)
		return;
	head = snapshot_take(&slot, sizeof(*head), task,
			     task_has_user_stack(task) ? extent : SNAPSHOT_NO_USER_STACK,
			     is_remote);
	if (!head) {
		snapshot_lose(&slot, long_waits(&wait->times));
		return;
	}
	head->snapshot.kind = SNAPSHOT_WAIT;
	names_fill(&head->snapshot.names, thread, task, wait->times.resumed_ns);
	bpf_probe_read_kernel(&head->snapshot.kernel, sizeof(wait->kernel), &wait->kernel);
	head->times = wait->times;
	head->call = CONTROL_MAX_CALLS;
	head->fields.size = 0;
	if (head->snapshot.extent == SNAPSHOT_COPIED)
		wait_add_call(head, task, &wait->call, !is_remote);
	else
		head->snapshot.registers[SAVED_PC] = wait->pc;
	if (is_remote && head->call < CONTROL_MAX_CALLS)
		remote_path_add(&head->fields, task, &wait->call);
	bpf_ringbuf_submit_dynptr(&slot, BPF_RB_NO_WAKEUP);
}

/* Sends the current thread's long wait. Its stack is the same if it has not been in user space. */
__noinline int wait_conclude(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct wait *wait = wait_find(task);
	bool is_unmoved;

	/* A switch may come in the middle of the hook at resumption. */
	if (!wait || !__sync_lock_test_and_set(&wait->is_unsent, 0))
		return 0;
	is_unmoved = task_register(task, SAVED_PC) == wait->pc &&
		     task_register(task, STACK_POINTER) == wait->sp;
	wait_send(task, wait, is_unmoved ? SNAPSHOT_COPIED : SNAPSHOT_PC_ONLY, false);
	return 0;
}

static __always_inline void wait_keep_kernel(struct wait *wait, struct task_struct *task)
{
	kernel_stack_count(&wait->kernel, bpf_get_task_stack(task, wait->kernel.addresses,
							     sizeof(wait->kernel.addresses), 0));
}

static __always_inline void wait_begin(struct wait *wait, struct task_struct *task, __u16 state,
				       __u16 flags, __u64 now)
{
	wait->switches = task_switches(task);
	wait->open.woken_ns = state == RECORD_STATE_RUNNABLE ? now : 0;
	wait->open.waker = (struct record_task){ 0 };
	wait->open.state = state;
	wait->open.flags = flags;
	wait->open.cpu = task->thread_info.cpu;
	wait->open.left_ns = now;
}

/* Moves the open wait to `times`. False if it was short. */
static __always_inline bool wait_end(struct wait *wait, __u64 now)
{
	struct wait_times *open = &wait->open;
	bool is_long;

	/* A thread that was woken early leaves as if to sleep, and has no further wake-up. */
	if (!open->woken_ns)
		open->woken_ns = wait->is_woken_early ? open->left_ns : now;
	open->resumed_ns = now;
	is_long = open->left_ns && long_waits(open);
	if (is_long)
		wait->times = *open;
	open->left_ns = 0;
	wait->is_woken_early = false;
	return is_long;
}

SEC("tp_btf/sched_switch")
int wait_at_switch(__u64 *arguments)
{
	struct task_struct *from = (void *)arguments[1], *to = (void *)arguments[2];
	__u32 cpu = bpf_get_smp_processor_id();
	__s64 longest = 0;
	struct wait *wait;
	__u64 now;

	if (!category_is_wanted(KERNEL_WAIT))
		return 0;
	now = bpf_ktime_get_ns();
	cpu_hand_over(from, to, now);
	wait = wait_find(from);
	if (wait && wait->is_unsent)
		wait_conclude();
	if (wait && !(from->flags & PF_EXITING))
		wait_begin(wait, from, state_after_switch(arguments), 0, now);
	wait = wait_find(to);
	if (!wait || !wait_end(wait, now))
		return 0;
	if (wait_is_long(wait->times.woken_ns, now)) {
		task_describe(&wait->times.cpu_holder, pointer_number(from));
		cpu_holder_find(&wait->times, cpu, &longest);
		if ((__u32)wait->times.cpu != cpu && (!longest || !from->pid))
			cpu_holder_find(&wait->times, wait->times.cpu, &longest);
	}
	wait->times.cpu = cpu;
	wait->pc = task_register(to, SAVED_PC);
	wait->sp = task_register(to, STACK_POINTER);
	wait_keep_kernel(wait, to);
	wait->is_unsent = true;
	return 0;
}

/* The collector moves this to the scheduler's exit, where the kernel has a tracepoint there. */
SEC("tp_btf/sys_exit")
int wait_at_resumption(void *context)
{
	struct wait *wait = wait_find(bpf_get_current_task_btf());

	return wait && wait->is_unsent ? wait_conclude() : 0;
}

SEC("tp_btf/sched_waking")
int wait_at_waking(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0], *waker = bpf_get_current_task_btf();
	struct wait *wait = category_is_wanted(KERNEL_WAIT) ? wait_find(task) : 0;
	struct snapshot *snapshot;
	struct bpf_dynptr slot;
	bool is_cause;

	if (!wait)
		return 0;
	if (!wait->open.left_ns)
		wait->is_woken_early = true;
	if (!wait->open.left_ns || wait->open.woken_ns)
		return 0;
	wait->open.woken_ns = bpf_ktime_get_ns();
	if (!wait_is_long(wait->open.left_ns, wait->open.woken_ns))
		return 0;
	is_cause = task_is_waker(waker, arguments);
	if (is_cause)
		task_describe(&wait->open.waker, pointer_number(waker));
	snapshot = snapshot_take(&slot, sizeof(*snapshot), waker,
				 is_cause && task_has_user_stack(waker) ? SNAPSHOT_COPIED
									: SNAPSHOT_NO_USER_STACK,
				 false);
	if (!snapshot)
		return snapshot_lose(&slot, 0);
	snapshot->kind = SNAPSHOT_WAKER;
	snapshot->names.stamp = (struct record_stamp){ .pid = wait->open.waker.pid,
						       .tid = wait->open.waker.tid,
						       .time = wait->open.woken_ns,
						       .id = task_id(task) };
	snapshot_add_kernel(snapshot, arguments);
	bpf_ringbuf_submit_dynptr(&slot, BPF_RB_NO_WAKEUP);
	return 0;
}

/* Entries are made beforehand, as the hooks above hold the scheduler's locks. */
static __always_inline struct wait *wait_enrol(struct task_struct *task)
{
	return thread_find(task)
		       ? bpf_task_storage_get(&waits, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE)
		       : 0;
}

SEC("tp_btf/sched_process_fork")
int wait_enrol_new(__u64 *arguments)
{
	wait_enrol((void *)arguments[1]);
	return 0;
}

static __always_inline bool task_has_moved(struct task_struct *task, const struct wait *wait)
{
	return BPF_CORE_READ(task, on_cpu) || task_switches(task) != wait->switches;
}

/* For threads that were waiting before the category came on. */
SEC("iter/task")
int waits_find(struct task_iterator *iterator)
{
	struct task_struct *task = iterator->task;
	struct wait *wait = task && !(task->flags & PF_EXITING) ? wait_enrol(task) : 0;
	__u64 now = bpf_ktime_get_ns();

	if (!task || !wait || wait->open.left_ns || BPF_CORE_READ(task, on_cpu))
		return 0;
	/* A command that we launch waits for us, in our own code. */
	if (task->flags & PF_FORKNOEXEC &&
	    (__u32)BPF_CORE_READ(task, real_parent, tgid) == control.tracer)
		return 0;
	wait_begin(wait, task, state_off_cpu(task->__state), RECORD_BEFORE_ATTACH, now);
	if (task_has_moved(task, wait))
		__sync_val_compare_and_swap(&wait->open.left_ns, now, 0);
	return 0;
}

/* For those that are still waiting when it has gone off, after which the hooks change nothing. */
SEC("iter.s/task")
int waits_finish(struct task_iterator *iterator)
{
	struct task_struct *task = iterator->task;
	struct wait *wait = task ? wait_find(task) : 0;
	enum snapshot_extent extent = SNAPSHOT_PC_ONLY;

	if (!task || !wait)
		return 0;
	if (!__sync_lock_test_and_set(&wait->is_unsent, 0)) {
		if (!wait_end(wait, bpf_ktime_get_ns()))
			return 0;
		wait->times.flags |= RECORD_WAIT_UNFINISHED;
		wait->times.cpu_holder = (struct record_task){ 0 };
		wait_keep_kernel(wait, task);
		extent = task_has_moved(task, wait) ? SNAPSHOT_MISSED : SNAPSHOT_COPIED;
	}
	wait_send(task, wait, extent, true);
	return 0;
}
