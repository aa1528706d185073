/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* --comm, --cgroup and --unit. They are matched here, so that no other process is ever held. */
#pragma once

#include "end.h"

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, SELECTORS_MAX *SELECTOR_MAX_DEPTH);
	__type(key, struct selector_cgroup);
	__type(value, __u16);
} cgroup_names SEC(".maps");

struct comm {
	unsigned char bytes[16];
};

/* Global, so that the verifier checks it once and not for each glob. */
__noinline bool glob_matches(const struct selector_glob *glob, const struct comm *comm)
{
	return glob && comm && selector_glob_matches(glob, comm->bytes);
}

static __always_inline bool comm_is_selected(const struct comm *comm)
{
	for (__u32 i = 0; i < SELECTORS_MAX && i < control.selectors.glob_count; i++)
		if (glob_matches(&control.selectors.globs[i], comm))
			return true;
	return false;
}

struct cgroup_walk {
	struct cgroup *cgroup;
	__u64 depth;
	__u64 paths, units; /* those that still match, and those that have */
};

static __always_inline __u16 cgroup_wanted_by(struct selector_cgroup *key, __u32 depth)
{
	__u16 *wanted;

	key->depth = depth;
	wanted = bpf_map_lookup_elem(&cgroup_names, key);
	return wanted ? *wanted : 0;
}

static __always_inline __u16 paths_reaching(__u64 depth)
{
	barrier_var(depth);
	return depth <= SELECTOR_MAX_DEPTH ? control.selectors.reaching[depth] : 0;
}

static long cgroup_step(__u32 round, struct cgroup_walk *walk)
{
	struct cgroup *cgroup = walk->cgroup;
	struct selector_cgroup key = {};
	__u64 depth = walk->depth - round;

	bpf_probe_read_kernel_str(key.name, sizeof(key.name), BPF_CORE_READ(cgroup, kn, name));
	walk->paths &= cgroup_wanted_by(&key, depth) | ~paths_reaching(depth);
	walk->units |= cgroup_wanted_by(&key, SELECTOR_ANY_DEPTH);
	/* A cgroup begins with its own state. */
	walk->cgroup = (void *)BPF_CORE_READ(cgroup, self.parent);
	return 0;
}

static __always_inline bool cgroup_is_selected(struct task_struct *task)
{
	const struct control_selectors *selectors = &control.selectors;
	struct cgroup *cgroup = BPF_CORE_READ(task, cgroups, dfl_cgrp);
	__u32 level = BPF_CORE_READ(cgroup, level);
	struct cgroup_walk walk = { .cgroup = cgroup, .depth = level - selectors->root_level };

	if (!(selectors->paths | selectors->units) || level < selectors->root_level)
		return false;
	walk.paths = selectors->paths & ~paths_reaching(walk.depth + 1);
	bpf_loop(walk.depth, cgroup_step, &walk, 0);
	return (__u64)walk.cgroup == selectors->root && walk.paths | walk.units;
}

/* `name` is the one that it is about to take, or NULL. */
static __always_inline bool task_is_selected(struct task_struct *task, const char *name)
{
	struct comm comm = {};

	if (task->flags & (PF_KTHREAD | PF_EXITING) || (__u32)task->tgid == control.tracer)
		return false;
	if (name)
		bpf_probe_read_kernel_str(&comm, sizeof(comm), name);
	else
		BPF_CORE_READ_INTO(&comm.bytes, task, group_leader, comm);
	return comm_is_selected(&comm) || cgroup_is_selected(task);
}

/* Makes the task's process a target if a selector matches. True if it has. */
static __always_inline bool selection_try(struct task_struct *task, const char *name)
{
	__u32 pid;

	if (!settings.selects || !control.recording || process_traced(task) ||
	    !task_is_selected(task, name) || !(pid = task_id(BPF_CORE_READ(task, group_leader))))
		return false;
	if (!process_add(pid, &control.selected))
		return false;
	request_tell(REQUEST_SELECTED, pid, 0);
	return true;
}

/* Lets go of a process whose new program no selector matches. True if it has. */
static __always_inline bool selection_lapses(__u32 pid, struct task_struct *task)
{
	struct control_process *process =
		settings.selects && !settings.follow ? bpf_map_lookup_elem(&processes, &pid) : 0;

	if (!process || !process->is_selected || task_is_selected(task, 0))
		return false;
	process_remove(pid);
	request_tell(REQUEST_EXIT, pid, 0);
	return true;
}

SEC("iter/task")
int select_running(struct task_iterator *iterator)
{
	struct task_struct *task = iterator->task;

	if (task)
		selection_try(task, 0);
	return 0;
}

SEC("tp_btf/cgroup_attach_task")
int on_cgroup_change(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[2];
	__u32 pid = process_traced(task);

	if (pid)
		request_tell(REQUEST_SELECTED, pid, 0);
	else
		selection_try(task, 0);
	return 0;
}
