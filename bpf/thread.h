/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Which tasks are traced, and what we keep for each. */
#pragma once

#include "ring.h"

#define THREAD_MAX_BATCHES 16

/* A hit's record, and where the bytes of its strings are. */
struct hit {
	struct record_hit record;
	__u64 registers[REGISTER_COUNT];
	__u64 strings[RECORD_MAX_VALUES];
};

struct thread {
	__u32 pid;
	__u32 tid;
	__u64 born;	 /* when it began to run this program */
	__u64 unchecked; /* bytes sent since it last looked whether to wake the collector */
	__u64 last_time; /* of its latest hit */
	__u64 lost;	 /* hits dropped since the last one that was sent */
	__u64 lost_time; /* of the first of them */

	struct hit hit; /* the one being read, which BPF's small stack has no room for */

	/* The probe that fired last, by which a second link on the same site is known. */
	__u64 last_address, last_cookie;

	struct { /* see overhead.h */
		__u64 began;
		struct request request;
		struct request_hot hot;
	} load;

	__u64 gave_way_to;   /* the latest detach that it left a hold for */
	bool must_wait;	     /* it is new, or has a new program, and has not run yet */
	bool has_lapsed;     /* it is no target any more, and its entry is about to go */
	bool clock_is_known; /* to be forbidden */
	bool is_late;	     /* the trace has been told that it was not held */
	bool repeats_hit;    /* the link that fired last came after a newer one */
	bool named;	     /* the collector has its names */
	__u8 exec_flags;     /* what its latest GATE_EXEC adds to a REQUEST_EXECUTED */
	__u8 shard;	     /* for shard_enter */
	bool borrowing;	     /* a vfork child, which writes to its parent's batches */
	bool tails_taken;    /* on its way out, while its memory was still there */
	__u32 batch_count;   /* how many it has announced; the list wraps */
	__u64 memory;	     /* the address space that they are in */
	__u64 batches[THREAD_MAX_BATCHES];
};

/* Process ids as the collector sees them. An entry goes with its process, so reuse is harmless. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, CONTROL_MAX_PROCESSES);
	__type(key, __u32);
	__type(value, struct control_process);
} processes SEC(".maps");

/* Only threads of traced processes have an entry. */
struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct thread);
} threads SEC(".maps");

static __always_inline struct upid *task_number_at(struct task_struct *task, __u32 level)
{
	return (void *)BPF_CORE_READ(task, thread_pid) +
	       bpf_core_field_offset(struct pid, numbers) +
	       (__u64)level * bpf_core_type_size(struct upid);
}

/* The task's id in the collector's pid namespace, or 0 if it has none there. */
static __always_inline __u32 task_id(struct task_struct *task)
{
	struct upid *number = task_number_at(task, control.pid_level);

	if (BPF_CORE_READ(task, thread_pid, level) < control.pid_level ||
	    (__u64)BPF_CORE_READ(number, ns) != control.pid_namespace)
		return 0;
	return BPF_CORE_READ(number, nr);
}

/* The id of the task's process if that is traced, or else 0. */
static __always_inline __u32 process_traced(struct task_struct *task)
{
	__u32 pid = task_id(BPF_CORE_READ(task, group_leader));

	return bpf_map_lookup_elem(&processes, &pid) ? pid : 0;
}

static __always_inline bool process_add(__u32 pid, const struct control_process *process)
{
	bool is_added = !bpf_map_update_elem(&processes, &pid, process, BPF_ANY);

	__sync_fetch_and_add(is_added ? &control.process_changes : &control.untracked, 1);
	return is_added;
}

/* Of several threads that try, one succeeds. */
static __always_inline bool process_remove(__u32 pid)
{
	if (bpf_map_delete_elem(&processes, &pid))
		return false;
	__sync_fetch_and_add(&control.process_changes, 1);
	return true;
}

static __always_inline struct thread *thread_find(struct task_struct *task)
{
	return bpf_task_storage_get(&threads, task, 0, 0);
}

/* NULL if the task is not traced. If it is but has no room, what it came to do counts as lost. */
static __always_inline struct thread *thread_get(struct task_struct *task)
{
	struct thread *thread = thread_find(task);
	__u32 pid;

	if (thread)
		return thread;
	pid = process_traced(task);
	if (!pid)
		return 0;
	thread = bpf_task_storage_get(&threads, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (!thread) {
		__sync_fetch_and_add(&control.lost, 1);
		return 0;
	}
	thread->tid = task_id(task);
	thread->born = task->start_time;
	thread->pid = pid;
	return thread;
}

/*
 * Two links can be on one site: while one replaces the other, or when a file is known by two names,
 * as through two overlay mounts. In one trap the kernel runs them from the newest to the oldest.
 */
static __always_inline bool hit_is_repeat(struct thread *thread, __u64 address, __u64 cookie)
{
	__u64 last = thread->last_cookie;
	bool is_same_site =
		address == thread->last_address &&
		COOKIE_CATEGORY(cookie) == COOKIE_CATEGORY(last) &&
		control.inodes[COOKIE_LINK(cookie)] == control.inodes[COOKIE_LINK(last)];

	/* Another probe of the same link goes the way of the first. */
	if (is_same_site && cookie != last && COOKIE_LINK(cookie) == COOKIE_LINK(last))
		return thread->repeats_hit;
	thread->repeats_hit =
		is_same_site && cookie != last &&
		control.serials[COOKIE_LINK(cookie)] < control.serials[COOKIE_LINK(last)] &&
		control.links[COOKIE_LINK(last)];
	thread->last_address = address;
	thread->last_cookie = cookie;
	return thread->repeats_hit;
}

/* The current thread, if the probe with this cookie is meant for it. */
static __always_inline struct thread *thread_probed(const __u64 *registers, __u64 cookie)
{
	__u32 served = control.links[COOKIE_LINK(cookie)];
	struct thread *thread = served ? thread_get(bpf_get_current_task_btf()) : 0;

	if (!thread || (served != CONTROL_ANY_PID && served != thread->pid))
		return 0;
	return hit_is_repeat(thread, registers[INSTRUCTION_POINTER], cookie) ? 0 : thread;
}

static __always_inline void stamp_fill(struct record_stamp *stamp, const struct thread *thread,
				       enum record_type type, __u32 size, __u64 time)
{
	*stamp = (struct record_stamp){
		.head = { .size = size, .type = type },
		.pid = thread->pid,
		.tid = thread->tid,
		.time = time,
	};
}

static __always_inline void names_fill(struct record_names *names, const struct thread *thread,
				       struct task_struct *task, __u64 time)
{
	stamp_fill(&names->stamp, thread, RECORD_NAMES, sizeof(*names), time);
	BPF_CORE_READ_INTO(&names->thread, task, comm);
	BPF_CORE_READ_INTO(&names->process, task, group_leader, comm);
}

/* Dated at the thread's birth, so that its names sort before all of its events. */
static __noinline void thread_introduce(struct thread *thread, struct task_struct *task)
{
	struct record_names names;

	if (thread->named)
		return;
	names_fill(&names, thread, task, thread->born);
	thread->named = side_write(&names, sizeof(names));
}

static __noinline void thread_notice(const struct thread *thread, enum record_notice notice,
				     __u16 detail)
{
	struct record_stamp stamp;

	stamp_fill(&stamp, thread, RECORD_NOTICE, sizeof(stamp), bpf_ktime_get_ns());
	stamp.id = notice;
	stamp.head.flags = detail;
	side_write(&stamp, sizeof(stamp));
}

/* Drops are totalled at once. Where they happened is told by the thread's next record. */
static __always_inline void thread_lose(struct thread *thread, __u64 time)
{
	__sync_fetch_and_add(&control.lost, 1);
	if (!thread->lost)
		thread->lost_time = time;
	__sync_fetch_and_add(&thread->lost, 1);
}

/* Moves a count of drops into a record. If that is not sent, give it back with loss_return. */
static __always_inline __u32 loss_take(__u64 *lost)
{
	__u64 count = READ_ONCE(*lost) ? __sync_lock_test_and_set(lost, 0) : 0;

	return count > ~0U ? ~0U : count;
}

static __always_inline void loss_return(__u64 *lost, __u32 count)
{
	if (count)
		__sync_fetch_and_add(lost, count);
}

static __always_inline void thread_send(struct thread *thread, struct record_stamp *stamp,
					__u64 size)
{
	__u32 shard = shard_own();

	stamp->head.flags |= shard_enter(&thread->shard, shard);
	stamp->lost = loss_take(&thread->lost);
	if (!shard_write(shard, stamp, size)) {
		loss_return(&thread->lost, stamp->lost);
		thread_lose(thread, stamp->time);
	}
}

/* For drops that no later record of the thread will tell of. */
static __noinline void loss_report(const struct thread *thread, __u64 *lost, __u64 time)
{
	struct record_stamp stamp;

	stamp_fill(&stamp, thread, RECORD_LOST, sizeof(stamp), time);
	stamp.lost = loss_take(lost);
	if (stamp.lost && !side_write(&stamp, sizeof(stamp)))
		loss_return(lost, stamp.lost);
}
