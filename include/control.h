/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* How the collector steers the BPF programs, and what they ask of it. None of this is stored. */
#pragma once

#include "control_context.h"
#include "operand.h"

#define CONTROL_MAX_SHARDS 16
#define CONTROL_GATES 1024
#define CONTROL_MAX_PATH 1024
#define CONTROL_MAX_PROCESSES 65536
#define CONTROL_MAX_LINKS 16384
#define CONTROL_ANY_PID 0xffffffffU
#define CONTROL_FIRST_SPECS 2048
#define CONTROL_MAX_SPECS (1U << 17)

/* Fixed before the programs are loaded, so that the verifier drops what is not used. */
struct control_settings {
	__u64 min_duration_ns;
	__u64 sample;
	__u64 wake_bytes; /* a ring this full wakes the collector */
	__u32 max_string;
	__u32 shard_mask;
	__u32 follow;
};

/* Memory that both sides see. */
struct control_state {
	__u64 pid_namespace; /* the collector's, which gives every id */
	__u32 pid_level;
	__u32 epoch;	 /* changes with the filter, after which ends may have been missed */
	__u32 recording; /* gates hold threads only while this is set */
	__u32 collector_asleep;
	__u32 gate_ignored;    /* a gate timed out: hold nobody until the collector answers again */
	__u64 detaching_since; /* when the collector began to close a perf event, or 0 */
	__u64 gate_limit_ns;   /* the longest that a gate holds a thread */
	__u64 lost;
	__u64 sweep_retries;	/* batches that a sweep could not take */
	__s64 sweep_unvisited;	/* threads of the swept process that are still to come */
	__u64 requests_dropped; /* the request ring was full */
	__u64 untracked;	/* processes that did not fit the table */
	__u64 tickets;
	__u64 answered[CONTROL_GATES]; /* a ticket, at its remainder, opens its gate */
	/* The process that each link serves. 0 silences it at once, while closing it takes long. */
	__u32 links[CONTROL_MAX_LINKS];
	/* 1 + the link that this one is replacing. Both fire for a while, the newer first. */
	__u16 replaces[CONTROL_MAX_LINKS];
	__u8 wanted[RECORD_MAX_CATEGORIES];
	struct control_context context;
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
	__u8 flags;
	struct operand operands[RECORD_MAX_VALUES];
};

enum request_type {
	REQUEST_FORK,	     /* `other` is the parent */
	REQUEST_EXIT,	     /* of a whole process */
	REQUEST_LEADER_EXIT, /* of the main thread alone */
	REQUEST_EXECUTED,    /* `other` has the flags below */
	/* Gates: the thread waits until its ticket is answered. */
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
};

struct request_with_path {
	struct request request;
	char path[CONTROL_MAX_PATH];
};
