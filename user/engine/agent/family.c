#include "engine/agent/family.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/shm.h>
#include <sys/syscall.h>

#include "support/cleanup.h"
#include "support/table.h"

/*
 * The kernel finds a robust futex at a fixed distance from its entry in the list. The entry has a
 * pointer and so must be private, hence this much private memory just before each arena.
 */
#define LINKS_SIZE AGENT_FIRST_CHUNK
/* The chunks of one word of the bitmap. */
#define WORD_SIZE ((size_t)64 * AGENT_CHUNK_SIZE)
#define WORDS_AHEAD 2

void families_hold(struct families *families)
{
	families->robust =
		(struct robust_list_head){ { &families->robust.list }, LINKS_SIZE, NULL };
	syscall(SYS_set_robust_list, &families->robust, sizeof(families->robust));
	__atomic_store_n(&families->holder, gettid(), __ATOMIC_RELEASE);
}

static struct robust_list *lease_link(const struct family *family)
{
	return (struct robust_list *)((char *)&family->lease->owner - LINKS_SIZE);
}

/* A segment of the wrong size would fault, and a child of ours has no use for any. */
static void *segment_attach(int id, size_t size, void *address)
{
	struct shmid_ds status;
	void *memory = shmat(id, address, address ? SHM_REMAP : 0);

	if (memory == (void *)-1)
		return NULL;
	if (shmctl(id, IPC_STAT, &status) < 0 || status.shm_segsz != size) {
		shmdt(memory);
		errno = EINVAL;
		return NULL;
	}
	madvise(memory, size, MADV_DONTFORK);
	madvise(memory, size, MADV_DONTDUMP);
	return memory;
}

void family_chunk_free(struct family *family, size_t index, size_t length)
{
	family->progress[index] = (struct chunk_progress){ 0 };
	__atomic_fetch_and(&family->lease->chunks[index / 64], ~(UINT64_C(1) << index % 64),
			   __ATOMIC_RELAXED);
	__atomic_fetch_and(&family->arena->used[index / 64],
			   ~(~UINT64_C(0) >> (64 - length) << index % 64), __ATOMIC_RELEASE);
}

void family_warm(struct family *family, size_t index)
{
	for (; family->warm_words < MIN(index / 64 + 1 + WORDS_AHEAD, AGENT_CHUNK_WORDS);
	     family->warm_words++)
		madvise(family_chunk(family, family->warm_words * 64), WORD_SIZE,
			MADV_POPULATE_WRITE);
}

/* Gives every free chunk's pages back to the system. Taking them first keeps writers away. */
static void chunks_release(struct family *family)
{
	for (size_t word = 0; word < AGENT_CHUNK_WORDS; word++)
		for (uint64_t bits = SHARED_LOAD(family->lease->chunks[word]); bits;
		     bits &= bits - 1) {
			const size_t index = word * 64 + (size_t)__builtin_ctzll(bits);

			family_chunk_free(family, index, family_chunk_length(family, index));
		}
	for (size_t word = 0; family->is_touched && word < AGENT_CHUNK_WORDS; word++)
		if (__sync_bool_compare_and_swap(&family->arena->used[word], 0, UINT64_MAX)) {
			madvise(family_chunk(family, word * 64), WORD_SIZE, MADV_REMOVE);
			__atomic_store_n(&family->arena->used[word], 0, __ATOMIC_RELEASE);
		}
}

/* What a session that died has left in the slot is thrown away. */
static int lease_take(struct families *families, struct family *family)
{
	for (family->slot = 0; family->slot < AGENT_SLOTS; family->slot++) {
		struct agent_lease *lease = &family->arena->leases[family->slot];
		const uint32_t owner = SHARED_LOAD(lease->owner);

		if (AGENT_LEASE_IS_HELD(owner) ||
		    !__sync_bool_compare_and_swap(&lease->owner, owner, families->holder))
			continue;
		family->lease = lease;
		lease_link(family)->next = families->robust.list.next;
		families->robust.list.next = lease_link(family);
		__atomic_store_n(&lease->stamp, families->stamp, __ATOMIC_SEQ_CST);
		chunks_release(family);
		for (size_t i = 0; SHARED_LOAD(lease->news_posted) && i < AGENT_MAX_NEWS; i++)
			lease->news[i].kind = AGENT_NEWS_NONE;
		if (lease->lost)
			memset(lease->losses, 0, sizeof(lease->losses));
		lease->lost = lease->sealed = lease->freed = 0;
		lease->news_posted = lease->unchecked_texts = 0;
		return 0;
	}
	return -EUSERS;
}

static int family_join(struct families *families, struct family *family)
{
	char *room = mmap(NULL, LINKS_SIZE + AGENT_ARENA_SIZE, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (room == MAP_FAILED)
		return -ENOMEM;
	family->arena = (struct agent_arena *)(room + LINKS_SIZE);
	family->progress = (struct chunk_progress *)(room + LINKS_SIZE) - AGENT_CHUNKS;
	if (!segment_attach(family->id, AGENT_ARENA_SIZE, family->arena))
		return errno == EACCES ? -EACCES : -EXDEV;
	if (family->arena->magic != AGENT_MAGIC || family->arena->token != family->token)
		return -EXDEV;
	return lease_take(families, family);
}

_Static_assert(sizeof(struct agent_arena) + AGENT_CHUNKS * sizeof(struct chunk_progress) <=
		       LINKS_SIZE,
	       "the progress shares the links' memory");

int families_get(struct families *families, const struct agent_state *state, uint64_t address,
		 struct family **family)
{
	LOCKED(&families->lock);
	int result;

	DL_FOREACH(families->list, *family)
		if ((*family)->id == state->arena_id && (*family)->token == state->token) {
			(*family)->is_over = false;
			return 0;
		}
	*family = calloc(1, sizeof(**family));
	if (!*family)
		return -ENOMEM;
	**family = (struct family){ .id = state->arena_id,
				    .token = state->token,
				    .state_address = address };
	DL_APPEND(families->list, *family);
	result = family_join(families, *family);
	if (result < 0)
		family_free(families, TAKE(*family, NULL));
	return result;
}

void family_alias(struct families *families, struct family *family, struct pid_alias alias)
{
	LOCKED(&families->lock);

	ARRAY_EACH(known, family->aliases)
		if (known->own == alias.own) {
			*known = alias;
			return;
		}
	if (alias.own != alias.ours)
		(void)ARRAY_PUSH(family->aliases, alias);
}

void family_pool_free(struct family *family, struct pool *pool)
{
	LL_DELETE(family->pools, pool);
	shmdt(pool->memory);
	free(pool);
}

void family_free(struct families *families, struct family *family)
{
	struct robust_list *before = &families->robust.list;

	while (family->pools)
		family_pool_free(family, family->pools);
	if (family->lease) {
		__atomic_store_n(&family->lease->stamp, 0, __ATOMIC_SEQ_CST);
		if (family_segment_is_used(family, family->id))
			chunks_release(family);
		while (before->next != lease_link(family))
			before = before->next;
		before->next = before->next->next;
		__sync_bool_compare_and_swap(&family->lease->owner, families->holder, 0);
	}
	if (family->arena)
		munmap((char *)family->arena - LINKS_SIZE, LINKS_SIZE + AGENT_ARENA_SIZE);
	DL_DELETE(families->list, family);
	free(family->aliases.items);
	free(family->ended_images.items);
	free(family);
}

bool family_segment_is_used(const struct family *family, int id)
{
	struct shmid_ds status;
	size_t collectors = 0;

	for (size_t slot = 0; slot < AGENT_SLOTS; slot++)
		collectors += AGENT_LEASE_IS_HELD(SHARED_LOAD(family->arena->leases[slot].owner));
	return shmctl(id, IPC_STAT, &status) == 0 && status.shm_nattch > collectors;
}

static struct agent_pool *pool_make(const struct family *family, int *id, uid_t uid)
{
	struct agent_pool *memory;
	struct shmid_ds status;

	*id = shmget(IPC_PRIVATE, sizeof(*memory), SHM_NORESERVE | 0600);
	if (*id < 0)
		return NULL;
	memory = segment_attach(*id, sizeof(*memory), NULL);
	shmctl(*id, IPC_RMID, NULL);
	if (!memory)
		return NULL;
	memset(memory->taken + AGENT_POOL_BATCHES, 1, AGENT_POOL_ALL_BATCHES - AGENT_POOL_BATCHES);
	/* A thread key belongs to one process, so the family's pool must have none. */
	memory->key_state = 1;
	memory->magic = AGENT_MAGIC;
	memory->token = family->token;
	if (shmctl(*id, IPC_STAT, &status) == 0) {
		status.shm_perm.uid = uid;
		shmctl(*id, IPC_SET, &status);
	}
	return memory;
}

static struct agent_pool *pool_attach(const struct family *family, int id)
{
	struct agent_pool *memory = segment_attach(id, sizeof(*memory), NULL);

	if (memory && (memory->magic != AGENT_MAGIC || memory->token != family->token))
		shmdt(TAKE(memory, NULL));
	for (size_t i = 0; memory && i < AGENT_POOL_BATCHES; i++) {
		memory->claims[i].cursors[family->slot] = AGENT_CLAIM_NONE;
		memory->claims[i].lost[family->slot] = 0;
	}
	return memory;
}

struct pool *family_pool(struct families *families, struct family *family, struct pool wanted,
			 uid_t uid)
{
	const int id = wanted.id;
	LOCKED(&families->lock);
	struct pool *pool;

	LL_SEARCH_SCALAR(family->pools, pool, id, id);
	if (!pool && (pool = calloc(1, sizeof(*pool)))) {
		*pool = wanted;
		pool->memory = id < 0 ? pool_make(family, &pool->id, uid) : pool_attach(family, id);
		if (!pool->memory) {
			free(pool);
			return NULL;
		}
		LL_PREPEND(family->pools, pool);
	}
	if (pool)
		pool->users++;
	return pool;
}

void pool_join(const struct pool *pool, unsigned slot, uint32_t image)
{
	for (size_t i = 0; i < AGENT_POOL_BATCHES; i++) {
		const struct traceprobe_batch *batch = (const void *)pool->memory->batches[i];
		struct agent_claim *claim = &pool->memory->claims[i];

		if (SHARED_LOAD(claim->image) == image)
			__sync_bool_compare_and_swap(&claim->cursors[slot], AGENT_CLAIM_NONE,
						     AGENT_CLAIM(SHARED_LOAD(batch->cursor)));
	}
}
