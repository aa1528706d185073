/* SPDX-License-Identifier: MIT */
/*
 * What the agent and a collector agree on. None of it is stored. docs/engines.md has the design.
 *
 * The agent has no thread and listens to nothing. A collector steers it from outside, by writing
 * to its private memory through /proc/PID/mem, which the kernel allows only to the process's own
 * user and to root:
 *
 *	state --> modules --> block: the sites, semaphores and stubs of one loaded file
 *
 * Events come back through the arena, which is System V shared memory because that needs no
 * descriptor and cannot be truncated. Forked children inherit it, and the processes that share an
 * arena are a family. Neither side follows a pointer, or believes a size, that it reads there.
 */
#pragma once

#include <stdint.h>

#include <traceprobe/abi.h>

#define AGENT_MAGIC UINT64_C(0x01746e6567617074) /* "tpagent", and this protocol's version */
#define AGENT_NOTE_SECTION ".note.traceprobe.agent"
/* Each session that records a family has a slot, which indexes the arrays of this size. */
#define AGENT_SLOTS 8
#define AGENT_NAME_SIZE 16

/* The environment of a launched program: its sessions' invitations, joined by commas. */
#define AGENT_SESSIONS_VARIABLE "TRACEPROBE_AGENT_SESSIONS"
#define AGENT_ADDRESS_SIZE 32 /* an invitation is a socket's abstract address, then a secret */
#define AGENT_INVITATION_SIZE 64
/* AddressSanitizer refuses to start behind a preloaded library without this option. */
#define AGENT_ASAN_OPTION "verify_asan_link_order=0"

/* What the agent sends to that socket. It then waits until the collector hangs up. */
struct agent_hello {
	char invitation[AGENT_INVITATION_SIZE];
	uint64_t state;
};

/* Private memory */

enum agent_clock {
	AGENT_CLOCK_CYCLES,
	AGENT_CLOCK_NS,
	AGENT_CLOCK_NONE, /* the process may read no clock, so the collector gives the time */
};

/* Written by the slot's collector. */
struct agent_session {
	uint32_t stamp; /* its lease's, or 0 if the slot does not record this process */
	uint32_t clock;
	uint32_t max_string;
	uint32_t most_sealed; /* chunks that may wait for the collector */
	uint32_t follows;
	uint32_t is_writing; /* no module may be unloaded meanwhile */
	uint32_t answered;   /* the latest ticket */
	uint32_t is_deaf;    /* set by the agent when it tires of waiting */
	char invitation[AGENT_INVITATION_SIZE];
};

#define AGENT_MAX_MODULES 16384
#define AGENT_REGION_SIZE (32U << 20)
#define AGENT_SPARE_SIZE (4U << 20)

struct agent_range {
	uint64_t start, end;
};

/* A loaded file. */
struct agent_module {
	uint32_t serial;     /* 0 if the entry is free */
	uint32_t is_closing; /* its destructors have begun, so it may go at any moment */
	uint64_t bias;
	uint64_t name, path; /* the loader's, which is empty for the program; and one that is not */
	uint64_t headers, header_count; /* its program headers */
	struct agent_range readable[2];
	/* Executable memory in reach of its code, or 0. Its first word is how much is in use. */
	uint64_t region;
	uint64_t unloads;  /* the loader's count of them at the scan before it began to close */
	uint64_t handover; /* its pool's site, once that has been hit */
	uint32_t scan;	   /* the latest that found it */
	uint32_t pool_state;

	/* Written by collectors. */
	uint64_t block, block_size;
	uint64_t pool, no_clock_semaphore;
	uint64_t unpatched_handover; /* the pool's site, if its probe cannot be patched */
	int64_t pool_id;	     /* of the shared memory on offer */
};

enum agent_pool_state {
	AGENT_POOL_UNTOUCHED,
	AGENT_POOL_OFFERED, /* its slots are blocked, so each event is handed over singly */
	AGENT_POOL_SHARING,
	AGENT_POOL_SINGLE, /* that failed, and it stays so */
	AGENT_POOL_SHARED,
};

/* Where a thread writes for one slot. On x86-64 a stub adds an event of numbers to it by itself. */
struct agent_stream {
	char *at, *end;		   /* whole words may be stored up to AGENT_MARGIN past the end */
	struct agent_entry *entry; /* the one that takes direct events, or NULL */
	uint64_t base, window;	   /* of that entry's times */
	uint32_t stamp;		   /* its session's plus the image, which a fork changes */
	uint32_t quick_stamp;	   /* the same while the entry counts cycles, and else 0 */
	uint16_t chunk;		   /* the first of its run, if it has an end */
	uint16_t loss;		   /* 1 + its place in the lease, or 0 */
};

#define AGENT_MARGIN 8

struct agent_state {
	uint64_t magic, token;
	int32_t arena_id, pid;
	uint32_t image;	 /* tells this process from the rest of its family */
	uint32_t ticket; /* grows whenever it waits for its collectors to look again */
	uint64_t born_ns;
	uint64_t entry;	     /* what stubs call */
	uint64_t image_word; /* has the image, in a page that any kind of fork wipes */
	/* From the thread pointer: its streams, and how many of its events are under way. */
	int32_t streams_offset, depth_offset;
	uint64_t modules;
	uint64_t spare_region; /* for blocks where code cannot be written; 0 if they would be no use
				*/
	uint32_t module_count;
	uint32_t late_loads; /* that did not wait for their answer */
	uint64_t machine;    /* as in an ELF header */

	/* Written by collectors. */
	char name[AGENT_NAME_SIZE]; /* the process's; by the agent too */
	uint64_t heap_start;
	uint64_t has_unpatched_pools;
	struct agent_session sessions[AGENT_SLOTS];
};

enum agent_role {
	AGENT_ROLE_EVENT,
	AGENT_ROLE_HANDOVER, /* the pool's probe; its keys are the pool's ids */
	AGENT_ROLE_REGISTRY, /* the probe that announces a run-time category */
};

/* The type of a first value that is a scope's id. It is an address, which is scaled to 32 bits. */
#define AGENT_VALUE_SCOPE_ID 2
#define AGENT_SCOPE_ID_FACTOR UINT64_C(0x19e3779b1)
#define AGENT_NO_STAMP 1

/* A stub calls the state's entry with one of these, and an array of the site's values. */
struct agent_site {
	uint32_t keys[AGENT_SLOTS]; /* what each session calls it; 0 if that does not record it */
	uint64_t address;
	uint32_t stub; /* from the block's start */
	uint16_t module;
	uint8_t role, value_count;
	uint8_t types[TRACEPROBE_MAX_VALUES];
	uint32_t longest_text; /* so that the event has room for all of its texts */
	uint32_t unused;
	uint32_t slots; /* a bit for each key that is not 0 */
	/* For the stub, while one slot has the site: its key as in an event, its stream and stamp.
	 */
	uint64_t quick_key;
	int32_t quick_stream;
	uint32_t quick_stamp;
};

/* Then the sites, the address of each semaphore, and the stubs. */
struct agent_block {
	uint32_t site_count, semaphore_count;
	uint64_t entry, scope_id_factor;
	/* Bytes that are there only while this file is. */
	uint64_t witness_address, witness;
};

/* The kernel counts in a semaphore's low bits, and needs it to stay positive. */
#define AGENT_SEMAPHORE_BIT(slot) (0x4000U >> (slot))

/* The arena */

#define AGENT_CHUNK_SIZE 16384U
#define AGENT_CHUNKS 8192U
#define AGENT_CHUNK_WORDS (AGENT_CHUNKS / 64)
#define AGENT_FIRST_CHUNK (2U << 20)
#define AGENT_ARENA_SIZE (AGENT_FIRST_CHUNK + AGENT_CHUNKS * AGENT_CHUNK_SIZE)
#define AGENT_LARGEST_EVENT (63 * AGENT_CHUNK_SIZE)
#define AGENT_MAX_NEWS 512

enum agent_news_kind {
	AGENT_NEWS_NONE,
	AGENT_NEWS_UNFINISHED,
	AGENT_NEWS_FORK,
	AGENT_NEWS_EXEC, /* the process runs `path`, or is about to */
	AGENT_NEWS_CALL, /* it could not say hello, and waits for its ticket */
};

struct agent_news {
	uint32_t kind;
	int32_t pid;
	uint32_t image;
	char path[244];
};

#define AGENT_MAX_LOSSES 1024

/* Events that a thread has dropped, until an entry of its own can tell of them. */
struct agent_loss {
	int32_t pid, tid; /* the tid is 0 while this is free */
	uint32_t image, count;
};

struct agent_lease {
	/* A robust futex: the collector's tid, which the kernel clears however that thread ends. */
	uint32_t owner;
	uint32_t stamp;
	uint32_t news_posted;
	uint32_t unchecked_texts; /* left out because seccomp forbids testing their address */
	uint64_t lost;
	uint32_t sealed, freed;		    /* counts of chunks */
	uint64_t chunks[AGENT_CHUNK_WORDS]; /* a bit for the first chunk of each run that it has */
	struct agent_loss losses[AGENT_MAX_LOSSES];
	struct agent_news news[AGENT_MAX_NEWS];
};

#define AGENT_LEASE_IS_HELD(owner) (((owner)&0x3fffffffU) != 0)

struct agent_arena {
	uint64_t magic, token;
	uint64_t state;
	uint32_t images;
	uint32_t unused;
	uint64_t used[AGENT_CHUNK_WORDS];
	struct agent_lease leases[AGENT_SLOTS];
};

/*
 * A run of chunks belongs to one thread and one slot, and is this header and then entries, each
 * aligned to 8 bytes. Only the last entry grows. The counts are stored with release order.
 */
struct agent_chunk {
	uint32_t entries;
	uint32_t is_sealed;
	uint32_t length; /* in chunks; a run stays within one word of the bitmap */
	uint32_t image;
};

enum agent_entry_type {
	AGENT_ENTRY_EVENTS,	  /* as in a batch */
	AGENT_ENTRY_NAMES,	  /* the thread's and the process's, 16 bytes each */
	AGENT_ENTRY_THREAD_BEGIN, /* the same, at the time that the process began its program */
	AGENT_ENTRY_THREAD_END,
};

struct agent_entry {
	uint64_t cursor; /* its events, above its bytes */
	uint64_t time;
	int32_t pid, tid;
	uint32_t pool; /* 0 for direct sites */
	uint32_t lost; /* this many of the thread's events were dropped just before */
	uint32_t type, clock;
};

#define AGENT_CURSOR(events, bytes) ((uint64_t)(events) << 32 | (bytes))

/*
 * A pool's tails must outlive a process that is killed, so all of the pool from its table of taken
 * batches on is replaced by shared memory. A forked child then takes other batches than its parent,
 * because the part before that is wiped on fork.
 */
#define AGENT_POOL_SLOTS_AT (32U << 10)
#define AGENT_POOL_SHARED_AT (96U << 10)
#define AGENT_POOL_ALL_BATCHES 1024
#define AGENT_POOL_BATCHES 1022 /* the claims take the place of the last two */

struct agent_pool_slot {
	uint64_t owner; /* a pthread_t */
	int32_t tid;
	uint32_t offset; /* of its batch */
};

/* How far each session has copied a batch. Whoever swaps the cursor delivers the events. */
struct agent_claim {
	uint64_t cursors[AGENT_SLOTS];
	uint32_t lost[AGENT_SLOTS];
	int32_t pid, tid;
	uint32_t image, unused[5];
};

/* A claim is a cursor with one bit flipped, so that neither of these two is a whole one. */
#define AGENT_CLAIM_NONE 0
#define AGENT_CLAIM_BUSY 2 /* the owner is moving the rest to the arena */
#define AGENT_CLAIM(cursor) ((cursor) ^ UINT64_C(1) << 32)

struct agent_pool {
	uint8_t taken[AGENT_POOL_ALL_BATCHES];
	uint32_t key_state, drained;
	uint64_t magic, token;
	uint8_t unused[(32U << 10) - 1048];
	uint8_t batches[AGENT_POOL_BATCHES][TRACEPROBE_BATCH_SIZE];
	uint8_t empty_batch[256];
	struct agent_claim claims[AGENT_POOL_BATCHES];
};

_Static_assert(sizeof(struct agent_arena) <= AGENT_FIRST_CHUNK, "the chunks overlap the head");
_Static_assert(AGENT_POOL_SHARED_AT + sizeof(struct agent_pool) == 1026 * TRACEPROBE_BATCH_SIZE,
	       "not the size of a pool");
