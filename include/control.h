/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* How the collector steers the BPF programs, and what they ask of it. None of this is stored. */
#pragma once

#include "control_context.h"
#include "control_selectors.h"
#include "operand.h"

#define CONTROL_MAX_SHARDS 16
#define CONTROL_TICKETS 1024
#define CONTROL_MAX_PATH 1024
#define CONTROL_MAX_PROCESSES 65536
#define CONTROL_MAX_LINKS 16384
#define CONTROL_ANY_PID 0xffffffffU
#define CONTROL_FIRST_SPECS 2048
#define CONTROL_MAX_SPECS (1U << 17)
#define CONTROL_MAX_WATCHED 510
#define CONTROL_HOT_SITES 32
#define CONTROL_NORMAL_PRIORITY 100 /* the first that is not real-time */

/* Fixed before the programs are loaded, so that the verifier drops what is not used. */
struct control_settings {
	__u64 min_duration_ns;
	__u64 wake_bytes; /* a ring this full wakes the collector */
	__u32 max_string;
	__u32 shard_mask;
	__u32 follow;
	__u32 selects;	/* there are selectors, so any process may become a target */
	__u32 can_hold; /* a thread can wait at the exit of a system call */
};

/* A traced process. */
struct control_process {
	__u16 holds_children; /* its probes are its own, so a child must wait for the like */
	__u16 is_selected;    /* only as long as a selector matches it */
	__u32 watched_count;  /* may be more than fit, and then any munmap may be of interest */
	__u64 watched[CONTROL_MAX_WATCHED]; /* an address in each mapping that is attached to */
};

/* Memory that both sides see. */
struct control_state {
	__u64 pid_namespace; /* the collector's, which gives every id */
	__u32 pid_level;
	__u32 tracer;	      /* its process, as the kernel numbers it */
	__u32 tracer_thread;  /* the last that has looked around */
	__u64 tracer_address; /* any in its memory */
	__u64 tracer_flags;   /* of its thread_info */
	__u64 no_clock_flag;  /* the one of them that forbids the cycle counter */
	/* As the kernel counts: the tracker's now, and the highest of any real-time thread held. */
	__s32 tracker_priority, held_priority;
	__u32 epoch;	 /* changes with the filter, after which ends may have been missed */
	__u32 recording; /* threads are held only while this is set */
	__u32 collector_asleep;
	__u32 holds_ignored;   /* a hold timed out: hold nobody until the collector answers again */
	__u64 detaching_since; /* when the collector began to close a perf event, or 0 */
	__u64 hold_limit_ns;
	__u64 hot_rate; /* hits a second from which a thread tells of its sites */
	__u64 lost;
	__u64 sweep_retries;	/* batches that a sweep could not take */
	__s64 sweep_unvisited;	/* threads of the swept process that are still to come */
	__u64 requests_dropped; /* the request ring was full */
	__u64 untracked;	/* processes that did not fit the table */
	__u64 process_changes;	/* grows after each change to the set of traced processes */
	__u64 tickets;
	__u64 answered[CONTROL_TICKETS]; /* a ticket, at its remainder, ends its hold */
	/* The process that each link serves. 0 silences it at once, while closing it takes long. */
	__u32 links[CONTROL_MAX_LINKS];
	/* The order in which they were made. Of several at one site, the newest takes the hit. */
	__u32 serials[CONTROL_MAX_LINKS];
	__u32 inodes[CONTROL_MAX_LINKS]; /* the low bits, which an overlay passes through */
	__u8 wanted[RECORD_MAX_CATEGORIES];
	struct control_context context;
	struct control_selectors selectors;
	struct control_process selected; /* what such a process begins as */
};

/* A probe's cookie: its site, pool or gate; its category; its link. */
#define COOKIE(id, category, link) ((__u64)(id) | (__u64)(category) << 24 | (__u64)(link) << 40)
#define COOKIE_ID(cookie) ((__u32)(cookie)&0xffffff)
#define COOKIE_CATEGORY(cookie) ((__u32)((cookie) >> 24) & 0xffff)
#define COOKIE_LINK(cookie) ((__u32)((cookie) >> 40) % CONTROL_MAX_LINKS)

/* What BPF needs to know of a direct site. */
struct site_spec {
	__u32 pair;
	__u8 kind;
	__u8 count;
	__u8 has_strings;
	__u8 may_be_stashed;
	__u16 flags;
	struct operand operands[RECORD_MAX_VALUES];
};

/* With a ticket, the thread is held until that is answered. */
enum request_type {
	REQUEST_FORK,		 /* `other` is the parent */
	REQUEST_UNTRACED_FORK,	 /* the child has a copy of the breakpoints */
	REQUEST_SELECTED,	 /* a selector matches it, or it has changed its cgroup */
	REQUEST_EXIT,		 /* of a whole process; `other` is the signal */
	REQUEST_LEADER_EXIT,	 /* of the main thread alone */
	REQUEST_EXECUTED,	 /* `other` has the flags below */
	REQUEST_MAPPED,		 /* code of a file: `range` */
	REQUEST_UNMAPPED,	 /* `range` */
	REQUEST_MAPPED_UNHEARD,	 /* code of a file, while no program was at the calls' exit */
	REQUEST_CLOCK_FORBIDDEN, /* the thread may not read the cycle counter */
	REQUEST_HOT,		 /* `hot` */
	REQUEST_WAIT,		 /* only for the earlier requests to be served */
	/* From the uprobes of an enum gate_type. */
	REQUEST_GATE_LOADER,	  /* the set of loaded files is changing */
	REQUEST_GATE_EXEC,	  /* it is about to run `path` */
	REQUEST_GATE_THREAD_EXIT, /* the main thread is about to exit alone */
	REQUEST_GATE_REGISTRY,	  /* it has made a category */
};

#define REQUEST_EXECUTED_GATED 1     /* a GATE_EXEC came first */
#define REQUEST_EXECUTED_BY_THREAD 2 /* and not by the main one */
#define REQUEST_EXECUTED_EARLY 4     /* its GATE_EXEC gave way to a detach */

struct request {
	__u32 type;
	__u32 pid;
	__u32 tid;
	__u32 other;
	__u64 ticket;
	char name[16]; /* of the thread that sent it */
	struct request_range {
		__u64 start, size, offset;
	} range;
};

/* So many hits in that time, not counting waits for a CPU, with an even sample of their sites. */
struct request_hot {
	__u64 hits, elapsed_ns;
	__u32 sites[CONTROL_HOT_SITES];
};

struct long_request {
	struct request request;
	union {
		char path[CONTROL_MAX_PATH];
		struct request_hot hot;
	};
};
