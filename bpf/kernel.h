/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The few kernel types that we read. CO-RE finds each field in the running kernel. */
#pragma once

#include <linux/bpf.h>
#include <linux/types.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct signal_struct {
	struct {
		int counter;
	} live;
	int group_exit_code;
	struct task_struct *group_exec_task;
	unsigned int flags;
};

struct task_struct {
	struct mm_struct *mm;
	int pid;
	int tgid;
	struct task_struct *real_parent;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	__u64 start_time;
	char comm[16];
	struct signal_struct *signal;
};

struct trace_event_raw_sched_process_exit {
	bool group_dead;
};

#pragma clang attribute pop

struct task_iterator {
	void *meta;
	struct task_struct *task;
};

#define SIGNAL_GROUP_EXIT 4
#define CLONE_VM 0x100
#define CLONE_VFORK 0x4000
#define CLONE_THREAD 0x10000

/* A probe's context is the saved registers. These are the words of a call's first arguments. */
#if defined(__TARGET_ARCH_x86)
#define FIRST_ARGUMENT 14
#define SECOND_ARGUMENT 13
#define STACK_POINTER 19
#define SYSCALL_ENDS_IMAGE(number) \
	((number) == 59 || (number) == 60 || (number) == 231 || (number) == 322)
#elif defined(__TARGET_ARCH_arm64)
#define FIRST_ARGUMENT 0
#define SECOND_ARGUMENT 1
#define STACK_POINTER 31
#define SYSCALL_ENDS_IMAGE(number) \
	((number) == 93 || (number) == 94 || (number) == 221 || (number) == 281)
#endif

#define READ_ONCE(place) (*(volatile __typeof__(place) *)&(place))
