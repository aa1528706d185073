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

struct task_struct {
	struct thread_info thread_info;
	unsigned int __state;
	void *stack;
	unsigned int flags;
	__u8 on_cpu; /* wider in some kernels, and 0 or 1 in all */
	struct sched_entity se;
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
#define TASK_UNINTERRUPTIBLE 2
#define TASK_WAKING 0x200
#define TASK_NOLOAD 0x400
#define NET_RX_SOFTIRQ 3

/* A probe's context is the saved registers. These are the words of a call's first arguments. */
#if defined(__TARGET_ARCH_x86)
#define FIRST_ARGUMENT 14
#define SECOND_ARGUMENT 13
#define STACK_POINTER 19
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
#define REGISTER_COUNT 32
#define SYSCALL_IS_PROBE(number) false
#define TASK_CALLS_32_BIT(task) ((task)->thread_info.flags >> 22 & 1) /* TIF_32BIT */
#define SYSCALL_ENDS_IMAGE(number) \
	((number) == 93 || (number) == 94 || (number) == 221 || (number) == 281)
#endif

#define READ_ONCE(place) (*(volatile __typeof__(place) *)&(place))
