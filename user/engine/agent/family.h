/*
 * The shared memory of a process and its forked children: their arena, in which we hold a lease,
 * and their pools. All that is read from it is hostile.
 */
#pragma once

#include <agent/protocol.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/types.h>

#include "support/array.h"

struct pool {
	struct agent_pool *memory;
	int id;
	uint32_t stream_id; /* what the record stream calls it */
	size_t users;	    /* modules */
	struct pool *next;
};

/* How far a run of chunks has been read. Zeroed while it is not ours. */
struct chunk_progress {
	uint32_t entry;	 /* its index */
	uint32_t offset; /* and where it is, after the chunk's header */
	uint64_t cursor;
	bool is_begun, is_damaged;
};

struct image_end {
	uint32_t image;
	uint64_t time_ns;
};

/* A process that has another id in its own pid namespace. */
struct pid_alias {
	pid_t own, ours;
};

struct family {
	struct agent_arena *arena;
	struct agent_lease *lease;
	unsigned slot;
	int id;
	uint64_t token, state_address;
	size_t members;	     /* targets */
	uint64_t empty_ns;   /* when the last of them went */
	pid_t pid;	     /* of the first that we met */
	int64_t clock_shift; /* what its time namespace adds */

	/* The families' lock is over these. */
	struct pool *pools;
	ARRAY(struct pid_alias) aliases;
	ARRAY(struct image_end) ended_images; /* whose chunks and batches are still to be freed */
	bool is_over;			      /* it is to be drained once more, and then freed */
	uint32_t news_seen;
	uint64_t news_seen_ns;

	/* These are the collector thread's. */
	uint64_t lost_seen;
	size_t warm_words; /* of chunks whose pages have been made for it */
	bool is_touched;   /* some chunk has been ours */
	struct chunk_progress *progress;
	struct family *prev, *next;
};

struct families {
	pthread_mutex_t lock; /* taken after the catalog's, and before the spool's */
	struct family *list;
	uint32_t stamp;
	/* The thread whose end gives up every lease, and what tells the kernel so. */
	pid_t holder;
	struct robust_list_head robust;
};

/* Makes the calling thread the holder. */
void families_hold(struct families *families);

/* The family of an agent, which is joined if need be. Fails with EUSERS if it has no free slot. */
int families_get(struct families *families, const struct agent_state *state, uint64_t address,
		 struct family **family);
/* With the lock. */
void family_free(struct families *families, struct family *family);

/* Whether any process other than a collector has that segment of the family's. */
bool family_segment_is_used(const struct family *family, int id);

/* The pool with `wanted`'s id, or for -1 a new one that `uid` may attach; or NULL. Adds a user. */
struct pool *family_pool(struct families *families, struct family *family, struct pool wanted,
			 uid_t uid);
/* Starts the slot on the batches that the image is filling, from where they stand. */
void pool_join(const struct pool *pool, unsigned slot, uint32_t image);
void family_pool_free(struct family *family, struct pool *pool);

static inline pid_t family_translate(const struct family *family, pid_t id)
{
	ARRAY_EACH(alias, family->aliases)
		if (alias->own == id)
			return alias->ours;
	return id;
}

void family_alias(struct families *families, struct family *family, struct pid_alias alias);

/* Has the kernel find pages for the chunks that come after this one, so that no writer waits for
 * it. */
void family_warm(struct family *family, size_t index);

/* Gives a run back to the arena. */
void family_chunk_free(struct family *family, size_t index, size_t length);

static inline struct agent_chunk *family_chunk(const struct family *family, size_t index)
{
	return (void *)((char *)family->arena + AGENT_FIRST_CHUNK + index * AGENT_CHUNK_SIZE);
}

#define SHARED_LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)

/* The run's length in chunks, made to fit its word of the bitmap. */
static inline size_t family_chunk_length(const struct family *family, size_t index)
{
	const uint32_t length = SHARED_LOAD(family_chunk(family, index)->length);

	return length && length <= 64 - index % 64 ? length : 1;
}
