/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The few kernel types that we read. CO-RE finds each field in the running kernel. Every kernel
 * must have each type: libbpf looks for a missing one in the modules, which takes CAP_SYS_ADMIN.
 */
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
	int nr_threads;
	int group_exit_code;
	struct task_struct *group_exec_task;
	unsigned int flags;
};

struct thread_info {
	unsigned long flags;
	__u32 status;
	__u32 cpu;
};

struct mm_context {
	void *vdso;
};

struct mm_struct {
	struct mm_context context;
};

struct sched_entity {
	__u64 sum_exec_runtime;
};

struct sched_info {
	__u64 run_delay;
};

struct kernfs_node {
	const char *name;
};

struct cgroup_subsys_state {
	struct cgroup_subsys_state *parent;
};

struct cgroup {
	struct cgroup_subsys_state self;
	int level;
	struct kernfs_node *kn;
};

struct css_set {
	struct cgroup *dfl_cgrp;
};

struct cgroup_namespace {
	struct css_set *root_cset;
};

struct timespec64 {
	__s64 tv_sec;
	long tv_nsec;
};

struct time_namespace {
	struct timens_offsets {
		struct timespec64 monotonic;
	} offsets;
};

struct nsproxy {
	struct time_namespace *time_ns;
	struct cgroup_namespace *cgroup_ns;
};

struct task_struct {
	struct thread_info thread_info;
	unsigned int __state;
	void *stack;
	unsigned int flags;
	__u8 on_cpu; /* wider in some kernels, and 0 or 1 in all */
	int prio;
	struct sched_entity se;
	struct sched_info sched_info;
	struct mm_struct *mm;
	int pid;
	int tgid;
	struct task_struct *real_parent;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	__u64 start_time;
	char comm[16];
	struct nsproxy *nsproxy;
	struct signal_struct *signal;
	struct css_set *cgroups;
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
#define PF_EXITING 4
#define PF_KTHREAD 0x200000
#define PROT_EXEC 4
#define MAP_SHARED 1
#define MAP_ANONYMOUS 0x20
#define TASK_UNINTERRUPTIBLE 2
#define TASK_WAKING 0x200
#define TASK_NOLOAD 0x400
#define NET_RX_SOFTIRQ 3

/* A probe's context is the saved registers. These are the words of a call's first arguments. */
#if defined(__TARGET_ARCH_x86)
#define FIRST_ARGUMENT 14
#define SECOND_ARGUMENT 13
#define INSTRUCTION_POINTER 16
#define STACK_POINTER 19
#define CALL_ARGUMENT(i) ((i) == 0 ? 14 : (i) == 1 ? 13 : (i) == 2 ? 12 : (i) == 3 ? 7 : 13 - (i))
#define CALL_NUMBER(registers) ((int)(registers)[SYSCALL_NUMBER])
#define CALL_MMAP 9
#define CALL_MUNMAP 11
#define CALL_FORKS_OR_EXECUTES(number) \
	(((number) >= 56 && (number) <= 59) || (number) == 322 || (number) == 435)
#define CALL_SETS_UP_THREAD(number) ((number) == 157 || (number) == 317) /* prctl, seccomp */
#define REGISTER_COUNT 20
#define SYSCALL_NUMBER 15 /* -1 if the kernel was entered in another way */
#define SYSCALL_IS_PROBE(number) ((number) == 335 || (number) == 336)
#define TASK_CALLS_32_BIT(task) ((task)->thread_info.status & 2) /* TS_COMPAT */
#define SYSCALL_ENDS_IMAGE(number) \
	((number) == 59 || (number) == 60 || (number) == 231 || (number) == 322)
#elif defined(__TARGET_ARCH_arm64)
#define FIRST_ARGUMENT 0
#define SECOND_ARGUMENT 1
#define STACK_POINTER 31
#define INSTRUCTION_POINTER 32
#define CALL_ARGUMENT(i) ((i) == 0 ? 34 : (i))
#define CALL_NUMBER(registers) (*(int *)&(registers)[35])
#define CALL_MMAP 222
#define CALL_MUNMAP 215
#define CALL_FORKS_OR_EXECUTES(number) \
	((number) == 220 || (number) == 221 || (number) == 281 || (number) == 435)
#define CALL_SETS_UP_THREAD(number) ((number) == 167 || (number) == 277) /* prctl, seccomp */
#define REGISTER_COUNT 32
#define SYSCALL_IS_PROBE(number) false
#define TASK_CALLS_32_BIT(task) ((task)->thread_info.flags >> 22 & 1) /* TIF_32BIT */
#define SYSCALL_ENDS_IMAGE(number) \
	((number) == 93 || (number) == 94 || (number) == 221 || (number) == 281)
#endif

#define READ_ONCE(place) (*(volatile __typeof__(place) *)&(place))
