/* SPDX-License-Identifier: MIT */
/*
 * What a compiled program and traceprobe agree on: the notes in its file and the batches in its
 * memory. docs/probe-abi.md describes both. Programs built with any version must stay traceable, so
 * nothing here changes meaning; an incompatible layout takes a new version.
 *
 * This is not an interface for applications. Numbers are macros so that assembly can use them.
 */
#ifndef TRACEPROBE_ABI_H
#define TRACEPROBE_ABI_H

/* The type of each note named "traceprobe" in the section .note.traceprobe. */
#define TRACEPROBE_ABI_VERSION 2

#define TRACEPROBE_KIND_SCOPE 1
#define TRACEPROBE_KIND_SCOPE_END 2
#define TRACEPROBE_KIND_BEGIN 3
#define TRACEPROBE_KIND_END 4
#define TRACEPROBE_KIND_INSTANT 5
#define TRACEPROBE_KIND_COUNTER 6
#define TRACEPROBE_KIND_ASYNC_BEGIN 7
#define TRACEPROBE_KIND_ASYNC_INSTANT 8
#define TRACEPROBE_KIND_ASYNC_END 9
#define TRACEPROBE_KIND_FLOW_BEGIN 10
#define TRACEPROBE_KIND_FLOW_STEP 11
#define TRACEPROBE_KIND_FLOW_END 12
#define TRACEPROBE_KIND_SPAN 14 /* a whole one, from KEY_TIME to KEY_END on KEY_TRACK */
/* Notes that describe no event. */
#define TRACEPROBE_KIND_ANCHOR 32   /* a nop that never runs; a probe on it raises a semaphore */
#define TRACEPROBE_KIND_POOL 33	    /* the file's batches, and the probe that hands them over */
#define TRACEPROBE_KIND_REGISTRY 34 /* categories that are made at run time */
#define TRACEPROBE_KIND_DECLARED 35 /* descriptions and tags of such categories */
#define TRACEPROBE_KIND_NO_CLOCK 36 /* the semaphore that forbids reading any clock */

#define TRACEPROBE_SITE_BUFFERED 1
#define TRACEPROBE_SITE_DYNAMIC_NAME 2 /* the first value is the name */
/* Before all other values comes an id that pairs a scope's end with its begin, on any thread. */
#define TRACEPROBE_SITE_SCOPE_ID 64
#define TRACEPROBE_SITE_ASYNC 128 /* that scope is an async span */

/* A value whose key begins with this byte is no argument, and says where or when its event is. */
#define TRACEPROBE_KEY_RESERVED 1
#define TRACEPROBE_KEY_TIME "\001time" /* CLOCK_MONOTONIC */
#define TRACEPROBE_KEY_END "\001end"
#define TRACEPROBE_KEY_TRACK "\001track"   /* its name */
#define TRACEPROBE_KEY_THREAD "\001thread" /* the name to show for it from now on */
#define TRACEPROBE_KEY_PROCESS "\001process"
#define TRACEPROBE_KEY_TRACK_ID "\001track_id" /* begins and ends pair by this alone */

/* The low two bits of a number's type are the logarithm of its size. */
#define TRACEPROBE_VALUE_SIGNED 4   /* to 7 */
#define TRACEPROBE_VALUE_UNSIGNED 8 /* to 11 */
#define TRACEPROBE_VALUE_BOOL 12
#define TRACEPROBE_VALUE_FLOAT 18
#define TRACEPROBE_VALUE_DOUBLE 19
#define TRACEPROBE_VALUE_POINTER 23
#define TRACEPROBE_VALUE_STRING 27
#define TRACEPROBE_VALUE_JSON 28 /* only in events of run-time categories */
/* As a sized string: null, or 9 bytes, of which 8 are a value and the last is its type. */
#define TRACEPROBE_VALUE_OPTIONAL 30
#define TRACEPROBE_VALUE_SIZED_STRING 31 /* the address of a pointer and a 64-bit size */
#define TRACEPROBE_VALUE_SIZE(type) (1U << ((type)&3U))
#define TRACEPROBE_VALUE_IS_STRING(type) ((type) >= TRACEPROBE_VALUE_STRING)
#define TRACEPROBE_VALUE_IS_SIZED(type) ((type) >= TRACEPROBE_VALUE_OPTIONAL)
#define TRACEPROBE_MAX_VALUES 12 /* a name, a track, two times and eight arguments */

/* A copied string begins with 32 bits: its size, and one of these above it. */
#define TRACEPROBE_STRING_SIZE_MASK 0x3fffffffU
#define TRACEPROBE_STRING_CUT 0x40000000U
#define TRACEPROBE_STRING_NULL 0x80000000U
#define TRACEPROBE_STRING_UNREADABLE 0xc0000000U

/*
 * A batch is this header and then events, unaligned and little-endian:
 *
 *	| time: 24 bits | key: 31 bits | scope end: 1 bit | values, each at its own size |
 *
 * `time` counts from `base`. `key` is the pool's address minus the site's. A scope's end has the
 * key of its begin, and no value but the scope's id.
 */
struct traceprobe_batch {
	/* 16 bits each, from the top: generation, bytes, events, and bytes again to show a torn
	 * read. */
	unsigned long long cursor;
	unsigned long long base;
	unsigned long long token; /* not 0; tells this batch from a later one at the same address */
	unsigned int window;	  /* cycles after `base` that the short path may use */
	unsigned char in_ns;	  /* times are CLOCK_MONOTONIC and not cycles; or CLOCK_NONE */
	unsigned char busy;	  /* the owner is writing an event */
	unsigned char unused[2];
};

/* The thread may read no clock, so whoever takes its single event gives that a time. */
#define TRACEPROBE_CLOCK_NONE 2

#define TRACEPROBE_CURSOR_BYTES(cursor) ((unsigned int)(cursor)&0xffffU)
#define TRACEPROBE_CURSOR_EVENTS(cursor) ((unsigned int)(cursor) >> 16)
#define TRACEPROBE_CURSOR_GENERATION(cursor) ((cursor) >> 48)
#define TRACEPROBE_CURSOR_IS_WHOLE(cursor) ((((cursor) ^ (cursor) >> 32) & 0xffffU) == 0)
#define TRACEPROBE_CURSOR_ADD(cursor, bytes) ((cursor) + 0x10000U + (bytes)*0x100000001ULL)
#define TRACEPROBE_CURSOR_NEXT(cursor) ((TRACEPROBE_CURSOR_GENERATION(cursor) + 1) << 48)

/* Whole pages of any size, as a batch is freed by the page. A smaller one is read too. */
#define TRACEPROBE_BATCH_SIZE 65536
/* Whole words are stored past an event's end, hence the margin. */
#define TRACEPROBE_BATCH_CAPACITY (TRACEPROBE_BATCH_SIZE - 96)
#define TRACEPROBE_EVENT_HEADER_SIZE 7U
#define TRACEPROBE_EVENT_TIME_BITS 24
#define TRACEPROBE_EVENT_KEY_MASK 0x7fffffffU
#define TRACEPROBE_EVENT_SCOPE_END 0x80000000U /* above the key */
/* No event is added to a generation this long after it began. */
#define TRACEPROBE_GENERATION_NS 17000000

/* The pool's probe takes a batch and one of these. */
#define TRACEPROBE_HANDOVER_NEXT 0    /* the caller owns it, and starts the next generation */
#define TRACEPROBE_HANDOVER_RELEASE 1 /* its owner gives it up */
#define TRACEPROBE_HANDOVER_DRAIN 2   /* its file may be about to go; the caller is any thread */
#define TRACEPROBE_HANDOVER_SINGLE 3  /* it is on the stack, and used once */

/*
 * Category i has semaphore i and anchor i. Its events have that anchor's key, and one string value:
 *
 *	| kind: 8 bits | flags: 8 bits | name | id: 64 bits, for async and flow kinds |
 *	| time and duration: 64 bits each, if TIMED |
 *	| span id, parent id: 64 bits each, and trace id: 128 bits, if CONTEXT |
 *	| key, type: 8 bits, value | key… |
 *
 * where the name and the keys are copied strings too.
 */
#define TRACEPROBE_REGISTRY_CAPACITY 1024
#define TRACEPROBE_REGISTRY_NAME_SIZE 128
#define TRACEPROBE_REGISTRY_ANCHOR_SIZE 4
#define TRACEPROBE_INLINE_MAX_ARGS 32
/* At a past CLOCK_MONOTONIC time: an instant, or a whole async span if its kind is ASYNC_BEGIN. */
#define TRACEPROBE_INLINE_TIMED 1
/* A scope or its end has an id, and they pair by that and the category. */
#define TRACEPROBE_INLINE_SCOPE_ID 2
/* A flow's points pair by their id alone, and a step begins the flow if none is open. */
#define TRACEPROBE_INLINE_ANY_FLOW 4
#define TRACEPROBE_INLINE_CONTEXT 8
#define TRACEPROBE_INLINE_REMOTE_PARENT 16 /* that parent came in a traceparent header */

struct traceprobe_registry {
	unsigned int count; /* names are only added, and are in place before it grows */
	char names[TRACEPROBE_REGISTRY_CAPACITY][TRACEPROBE_REGISTRY_NAME_SIZE];
};

#endif
