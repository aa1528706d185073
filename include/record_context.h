/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Records of the kernel.* categories. They are stored, so all here is only ever added to. */
#pragma once

#include "record.h"

enum record_context_type {
	/*
	 * A stamp with no thread and no time, so that it sorts first, and then the name of frame
	 * `id`. Ids are never used again. A stack refers only to those of the latest
	 * RECORD_FRAME_MEMORY bytes of these records, in which each counts for 128 bytes more.
	 */
	RECORD_FRAME = RECORD_FIRST_CONTEXT,
	RECORD_STACK,
	RECORD_WAIT,
	RECORD_CALL, /* a system call's HIT, and then fields */
	RECORD_PROGRAM,
};

#define RECORD_FRAME_MEMORY (48U << 20)
#define RECORD_STACK_MAX_FRAMES 256

/* The flags of a STACK or a WAIT, and the last of a PROGRAM too. */
#define RECORD_STACK_CUT 1
#define RECORD_WAIT_UNFINISHED 2
#define RECORD_BEFORE_ATTACH 4

/* A sample. `id` is the site, and the frames' 32-bit ids follow, innermost first. It may be late.
 */
struct record_stack {
	struct record_names names;
	__s32 cpu;
	__u32 frame_count;
};

/* Any thread on the machine. Its ids are 0 if it has none in the recorder's pid namespace. */
struct record_task {
	__u32 pid;
	__u32 tid;
	char name[16];
};

/* Dated at the wait's end. Its frames follow, then the waker's, and then the call's fields. */
struct record_wait {
	struct record_stack stack;
	__u64 since;
	struct record_task waker; /* of a wait for a CPU: who had it */
	__u32 state;		  /* RECORD_STATE_* */
	__u32 waker_frame_count;
	char call[32]; /* the system call that it was in, or empty */
};

enum record_key {
	RECORD_KEY_FD,
	RECORD_KEY_TARGET,
	RECORD_KEY_FROM_FD,
	RECORD_KEY_FROM,
	RECORD_KEY_PATH,
	RECORD_KEY_NEW_PATH,
	RECORD_KEY_SIZE,
	RECORD_KEY_OFFSET,
	RECORD_KEY_FLAGS,
	RECORD_KEY_ADDRESS,
	RECORD_KEY_OP,
	RECORD_KEY_PID,
	RECORD_KEY_SIGNAL,
	RECORD_KEY_STATUS,
	RECORD_KEY_TIMEOUT,
	RECORD_KEYS
};

enum record_form {
	RECORD_FORM_UNREADABLE,
	RECORD_FORM_INT, /* 8 bytes */
	RECORD_FORM_POINTER,
	RECORD_FORM_TEXT,
	RECORD_FORM_CUT_TEXT,
	RECORD_FORM_PATH,     /* its NUL-terminated names, the last one first */
	RECORD_FORM_CUT_PATH, /* the same, short of the root */
	RECORD_FORM_SOCKADDR,
	RECORD_FORM_SOCKET, /* a 16-bit IPPROTO_*, and a sockaddr: the peer's, or else its own */
};

/* An argument of a system call. Its bytes follow, and then the next field, with no padding. */
struct record_field {
	__u8 key;
	__u8 form;
	__u16 size;
} __attribute__((packed));

/* What a PROGRAM tells of the process in its stamp. */
enum record_program_change {
	RECORD_PROGRAM_FORK, /* it runs no program of its own yet */
	RECORD_PROGRAM_EXEC, /* the file's path follows, and the arguments, each NUL-terminated */
	RECORD_PROGRAM_THREAD_FOUND, /* one of its threads had used `cpu_ns` before the attach */
	RECORD_PROGRAM_THREAD_EXIT,
	RECORD_PROGRAM_EXIT, /* of its last thread */
};

#define RECORD_PROGRAM_ARGV_CUT 1

/* `id` is the site. */
struct record_program {
	struct record_names names;
	__u64 cpu_ns; /* of the thread, since it was made */
	__u32 parent;
	__u16 change;
	__u16 status; /* as wait() gives it */
};
