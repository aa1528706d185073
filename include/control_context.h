/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the collector shares with the BPF programs of the kernel.* categories. None is stored. */
#pragma once

#include "record_context.h"

enum kernel_category {
	KERNEL_SCHED,
	KERNEL_SYSCALL,
	KERNEL_CPU,
	KERNEL_WAIT,
	KERNEL_PROCESS,
	KERNEL_CATEGORIES
};

#define CONTROL_MAX_CALLS 1024
#define CALL_ARGUMENTS 6

/* How to read an argument of a system call. */
enum call_type {
	CALL_IGNORED,
	CALL_INT,
	CALL_LONG,
	CALL_POINTER,
	CALL_FD, /* what it refers to goes under the next key */
	CALL_DIRECTORY_FD,
	CALL_POLL_FDS,
	CALL_PATH,
	CALL_SOCKADDR, /* the next argument is its size, as for IOVECS and POLL_FDS their count */
	CALL_MSGHDR,
	CALL_IOVECS,
	CALL_MILLISECONDS,
	CALL_TIMESPEC,
	CALL_CLOCK_TIME, /* a timespec that the argument before may make absolute */
	CALL_FUTEX_OP,
	/* These are read when the call has succeeded. */
	CALL_FIRST_OUTPUT,
	CALL_SOCKADDR_OUT = CALL_FIRST_OUTPUT,
	CALL_ACCEPTED, /* the peer of the socket that is the result */
};

struct call_argument {
	__u8 key; /* a record_key */
	__u8 type;
};

struct control_call {
	__u32 site; /* or 0 */
	__u32 has_arguments;
	struct call_argument arguments[CALL_ARGUMENTS];
};

struct control_context {
	__u64 min_wait_ns;
	__u32 categories[KERNEL_CATEGORIES];
	__u32 sites[KERNEL_CATEGORIES]; /* each one's only site; for system calls, their end */
	__u32 unnamed_call, call_32_bit;
	struct control_call calls[CONTROL_MAX_CALLS]; /* by number */
};

#define CALL_MAX_TEXT 1024
#define CALL_FIELDS_ROOM 2304

/* A field may begin anywhere within the room, and the rest is for the longest. */
struct call_fields {
	__u32 size;
	__u8 bytes[CALL_FIELDS_ROOM + sizeof(struct record_field) + CALL_MAX_TEXT + 8];
};

#define SNAPSHOT_REGISTERS 36
#define SNAPSHOT_KERNEL_FRAMES 64
#define SNAPSHOT_MAX_MEMORY (128U << 10)

enum snapshot_kind {
	SNAPSHOT_SAMPLE,
	SNAPSHOT_WAIT,	/* it is the head of a wait_snapshot */
	SNAPSHOT_WAKER, /* its stamp's `id` is the thread whose wait it ends, at that time */
};

/* How much there is of the user stack. */
enum snapshot_extent {
	SNAPSHOT_NO_USER_STACK, /* a kernel thread, an interrupt, or a thread on its way out */
	SNAPSHOT_MISSED,	/* the thread has run on since */
	SNAPSHOT_PC_ONLY,
	SNAPSHOT_COPIED,
};

struct kernel_stack {
	__u64 count;
	__u64 addresses[SNAPSHOT_KERNEL_FRAMES];
};

/* A thread's registers, which a copy of its stack memory follows. It is unwound and dropped. */
struct snapshot {
	struct record_names names;
	__u8 kind, extent;
	__u8 is_traced;
	__s32 cpu;
	__u64 executed_ns; /* when this thread ran the present program, or 0 if another did */
	__u64 vdso;
	__u64 start_stack; /* the main thread's first stack pointer */
	__u64 memory_start, memory_size;
	__u64 registers[SNAPSHOT_REGISTERS]; /* the kernel's pt_regs */
	struct kernel_stack kernel;
};

/* A thread's time off the CPU: a sleep, and then a wait for a CPU. Either may be empty. */
struct wait_times {
	__u64 left_ns, woken_ns, resumed_ns;
	struct record_task waker, cpu_holder;
	__u16 state; /* RECORD_STATE_*, as it left */
	__u16 flags; /* of its record */
	__s32 cpu;
};

struct wait_snapshot {
	struct snapshot snapshot;
	struct wait_times times;
	__u32 call; /* its number, or CONTROL_MAX_CALLS */
	struct call_fields fields;
};
