/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Records: what BPF puts in the rings, and what a capture file holds. docs/capture-format.md
 * describes them. Stored files must stay readable, so types and flags are only ever added.
 *
 * All is little-endian. In a stream each record is padded to a multiple of 8 bytes.
 */
#pragma once

#include <linux/types.h>

#include <traceprobe/abi.h>

#define RECORD_VERSION 2
#define RECORD_MAX_SIZE (16U << 20)
#define RECORD_PADDED(size) (((size) + 7U) & ~7U)
#define RECORD_MAX_VALUES 12
#define RECORD_MAX_SITES (1U << 20)
#define RECORD_MAX_CATEGORIES (1U << 16)

enum record_type {
	/* These take effect where they stand. */
	RECORD_SESSION = 1,
	RECORD_SITE = 2,
	RECORD_CLOCK = 3,
	RECORD_END = 4,	   /* the last record */
	RECORD_EVENT = 5,  /* a packed event follows the head */
	RECORD_TOTALS = 6, /* counts for a stream of EVENTs, which cannot be derived from them */
	RECORD_THREAD = 7, /* a packed thread follows, for the EVENTs with the slot in its flags */
	RECORD_LABELS =
		8, /* a stamp for a process, then NUL-terminated: its cgroup and container id */

	/* These begin with a stamp, and take effect in order of time. */
	RECORD_FIRST_STAMPED = 32,
	RECORD_HIT = 32,
	RECORD_LATE_HIT = 33, /* a begin that was held back: `time` is when it was let go */
	RECORD_BATCH = 34,
	RECORD_NAMES = 35,
	RECORD_LOST = 36, /* only a stamp */
	RECORD_THREAD_END =
		37, /* only a stamp: it exited or ran another program; tid 0 is the process */
	RECORD_CATEGORY = 38, /* only a stamp: category `id` went on (flags 1) or off */
	RECORD_NOTICE = 39,   /* `id` is a record_notice and `flags` its detail */
	RECORD_STATE = 40,
	RECORD_SAMPLE = 41,
	RECORD_FIRST_CONTEXT = 48, /* these are in record_context.h */
	RECORD_LAST_CONTEXT = 63,
};

enum record_notice {
	RECORD_NOTICE_CRASHED = 1, /* the detail is the signal */
	RECORD_NOTICE_TAIL_MISSING = 2,
	RECORD_NOTICE_ATTACHED_LATE = 3,
	RECORD_NOTICE_DAMAGED_BATCH = 4, /* an unknown number of the thread's events are missing */
	/* For its overhead. The detail is the percentage, and the record a record_site_off. */
	RECORD_NOTICE_SITE_OFF = 5,
};

struct record {
	__u32 size; /* with this head, without the padding */
	__u16 type;
	__u16 flags;
};

struct record_stamp {
	struct record head;
	__u32 pid;
	__u32 tid;
	__u64 time; /* CLOCK_MONOTONIC */
	__u32 id;
	__u32 lost; /* this many of the thread's events were dropped just before */
};

/*
 * A flag of a HIT, LATE_HIT, BATCH, STATE or CALL: its thread's last such record may have gone to
 * another ring, and so may come later in the stream, or not at all if that is cut.
 */
#define RECORD_MOVED 0x4000

struct record_site_off {
	struct record_stamp stamp;
	__u32 site; /* a span's begin stands for its end too */
	__u32 unused;
};

struct record_session {
	struct record head;
	__u64 origin_ns;
	__u64 origin_wall_ns;
	__u64 min_duration_ns;
	__u64 sample;
	__u64 max_string;
	__u64 window; /* the most bytes of records that a reader should hold to sort them */
	char host[72];
	char boot_id[40];
};

/* A kind of site, beside the TRACEPROBE_KIND_* ones: each of its events says what it is. */
#define RECORD_KIND_DYNAMIC 13

/* Flags of a site, beside the TRACEPROBE_SITE_* ones. */
#define RECORD_SITE_EXCLUSIVE 4 /* a begin that cannot recur: it cuts an open span of its pair */
#define RECORD_SITE_FRAME 8	/* the first value is the stack pointer, and no argument */
#define RECORD_SITE_INLINE 16	/* a run-time category: the one value is a whole event */
#define RECORD_SITE_RESULT 32	/* the last value is a system call's: negative for an errno */
/* With FRAME: the frame's high 32 bits name a goroutine, which may move between threads. */
#define RECORD_SITE_GOROUTINE 256

/* Then NUL-terminated texts: the category, name, file and object, and each value's key. */
struct record_site {
	struct record head;
	__u32 id;
	__u32 category;
	__u32 pair; /* an end closes the innermost span whose begin has the same one */
	__u32 line;
	__u32 pool; /* buffered sites: events of `key` in batches of `pool`, in `pid` or any */
	__u32 key;
	__u32 pid;
	__u8 kind;
	__u8 value_count;
	__u8 types[RECORD_MAX_VALUES];
	__u8 unused[6];
};

/*
 * The same instant on both clocks, and the count of all events dropped so far. What happened before
 * that instant is before this record.
 */
struct record_clock {
	struct record head;
	__u64 time;
	__u64 cycles;
	__u64 lost;
};

/* The session ended before a thread had finished writing, so some events may be missing. */
#define RECORD_CLOCK_INCOMPLETE 1

/* An EVENT's category, name and keys are left empty, and are its site's. */
#define RECORD_EVENT_REGULAR 1
/* An EVENT leaves out its thread, which is the latest THREAD with the same slot. */
#define RECORD_EVENT_SLOTTED 2
#define RECORD_SLOT_SHIFT 8 /* the slot is the high byte of the flags */

struct record_totals {
	struct record head;
	__u64 events;
	__u64 lost;
	__u64 unmatched_ends;
	__u64 non_finite;
	__u64 uncertain_gaps;
	__u64 unknown_events;
};

/* In a hit's flags, bit i says that value i could not be read. */
#define RECORD_HIT_SAMPLED 0x8000 /* in version 1: sampling has already chosen to keep it */

/*
 * `id` is the site. There are as many values as it has, and then the bytes of its strings, whose
 * values are their size words. A LATE_HIT has its true time after all that, unaligned.
 */
struct record_hit {
	struct record_stamp stamp;
	__u64 values[RECORD_MAX_VALUES];
};

#define RECORD_BATCH_IN_NS 1

/* Part of a batch. `id` is the pool, and `time` the batch's base. The events follow. */
struct record_batch {
	struct record_stamp stamp;
	__u32 events;
	__u32 unused;
};

struct record_names {
	struct record_stamp stamp;
	char thread[16];
	char process[16];
};

/* The flags of a STATE: one of these four states, and how it was learnt. */
#define RECORD_STATE_RUNNING 0
#define RECORD_STATE_RUNNABLE 1
#define RECORD_STATE_SLEEPING 2
#define RECORD_STATE_BLOCKED 3
#define RECORD_STATE_MASK 3
#define RECORD_STATE_WOKEN 4 /* from a wake-up, which may find the thread still on its CPU */
#define RECORD_STATE_FOUND 8 /* by looking: it counts only if no state is known */

/* The thread entered a state. `id` is the site. */
struct record_state {
	struct record_stamp stamp;
	__s32 cpu;
	__u32 waker_tid;
};

#define RECORD_MAX_FRAMES 127

/* `id` is the site. The stack's NUL-terminated names follow, innermost first. It may come late. */
struct record_sample {
	struct record_names names;
	__s32 cpu;
	__u32 unused;
};
