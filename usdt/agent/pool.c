/* SPDX-License-Identifier: MIT */
/*
 * The buffered lane. Collectors read the tails of batches straight from the shared pool, and what
 * they have not taken when a batch is reused moves to the arena here.
 */
#include <pthread.h>
#include <sys/mman.h>
#include <sys/shm.h>

#include "agent.h"

#define SLOT_BITS 12
#define SLOTS_SEARCHED 16

static void clock_stop(const struct agent_module *module)
{
	if (agent.lacks_cycles && module->no_clock_semaphore)
		STORE(((uint8_t *)module->no_clock_semaphore)[1], 1);
}

void agent_pools_stop_clock(void)
{
	agent.lacks_cycles = true;
	agent_thread_close_entries();
	for (uint32_t i = 0; i < LOAD(agent.state.module_count); i++)
		if (agent.modules[i].serial && !agent.modules[i].is_closing)
			clock_stop(&agent.modules[i]);
}

/* In another IPC namespace the id means something else, which must not be mapped over the pool. */
static bool offer_is_genuine(long id)
{
	const long address = SYSCALL(shmat, id, 0, SHM_RDONLY);
	const struct agent_pool *pool = (const struct agent_pool *)address;
	const bool is_genuine =
		address > 0 && pool->magic == AGENT_MAGIC && pool->token == agent.state.token;

	if (address > 0)
		SYSCALL(shmdt, address);
	return is_genuine;
}

/* While the slots are blocked no thread has a batch, so none notices the change. */
void agent_pool_share(struct agent_module *module)
{
	const long pool = (long)module->pool, shared = pool + AGENT_POOL_SHARED_AT;

	if (!module->serial || LOAD(module->pool_state) != AGENT_POOL_OFFERED ||
	    !REPLACE(module->pool_state, AGENT_POOL_OFFERED, AGENT_POOL_SHARING))
		return;
	clock_stop(module);
	if (!offer_is_genuine(module->pool_id) || SYSCALL(madvise, pool, 0, MADV_WIPEONFORK) < 0 ||
	    SYSCALL(shmat, module->pool_id, shared, SHM_REMAP) != shared) {
		STORE(module->pool_state, AGENT_POOL_SINGLE);
		return;
	}
	SYSCALL(madvise, pool, AGENT_POOL_SHARED_AT, MADV_WIPEONFORK);
	SYSCALL(madvise, shared, sizeof(struct agent_pool), MADV_DONTDUMP);
	STORE(module->pool_state, AGENT_POOL_SHARED);
	for (long slot = pool + AGENT_POOL_SLOTS_AT; !module->unpatched_handover && slot < shared;
	     slot += sizeof(struct agent_pool_slot))
		STORE(((struct agent_pool_slot *)slot)->owner, 0);
}

/* An entry that is not yet published, with the batch's events between two cursors; or NULL. */
static struct agent_entry *part_copy(struct agent_stream *stream, unsigned slot, uint32_t pool,
				     const struct traceprobe_batch *batch, uint32_t from,
				     uint32_t to)
{
	const size_t size = TRACEPROBE_CURSOR_BYTES(to - from);
	struct agent_entry *entry =
		stream && TRACEPROBE_CURSOR_BYTES(from) + size <= TRACEPROBE_BATCH_CAPACITY
			? agent_entry_begin(stream, slot, size)
			: NULL;

	if (!entry)
		return NULL;
	bytes_copy((char *)(entry + 1), (const char *)(batch + 1) + TRACEPROBE_CURSOR_BYTES(from),
		   size);
	entry->pool = pool;
	entry->time = batch->base;
	entry->clock = batch->in_ns;
	if (entry->clock == AGENT_CLOCK_NONE)
		entry->time = agent_clock_read(&entry->clock);
	return entry;
}

static void part_publish(struct agent_stream *stream, struct agent_entry *entry, uint32_t part)
{
	agent_entry_publish(
		stream, entry,
		AGENT_CURSOR(TRACEPROBE_CURSOR_EVENTS(part), TRACEPROBE_CURSOR_BYTES(part)));
}

static void single_take(struct agent_stream *stream, unsigned slot, uint32_t pool,
			const struct traceprobe_batch *batch)
{
	const uint32_t all = (uint32_t)batch->cursor;
	struct agent_entry *entry = all ? part_copy(stream, slot, pool, batch, 0, all) : NULL;

	if (entry) {
		entry->lost = agent_stream_take_loss(stream, slot);
		part_publish(stream, entry, all);
	} else if (all) {
		agent_stream_lose(stream, slot, TRACEPROBE_CURSOR_EVENTS(all));
	}
}

/* It copies before it claims, so that a kill in between leaves the events to the collector. */
static void rest_take(struct agent_stream *stream, unsigned slot, uint32_t pool,
		      const struct traceprobe_batch *batch, struct agent_claim *claim)
{
	const uint64_t end = batch->cursor;

	for (;;) {
		const uint64_t seen = LOAD(claim->cursors[slot]), from = AGENT_CLAIM(seen);
		struct agent_entry *entry;

		if (!TRACEPROBE_CURSOR_IS_WHOLE(from) || from >= end ||
		    TRACEPROBE_CURSOR_GENERATION(from) != TRACEPROBE_CURSOR_GENERATION(end))
			return;
		entry = part_copy(stream, slot, pool, batch, (uint32_t)from, (uint32_t)end);
		if (!REPLACE(claim->cursors[slot], seen, AGENT_CLAIM_BUSY))
			continue;
		if (!entry) {
			ADD(claim->lost[slot], TRACEPROBE_CURSOR_EVENTS(end - from));
			agent_stream_lose(NULL, slot, TRACEPROBE_CURSOR_EVENTS(end - from));
			return;
		}
		/* The batch may have been a thread's that has exited. */
		entry->pid = claim->pid;
		entry->tid = claim->tid;
		entry->lost = SWAP(claim->lost[slot], 0);
		part_publish(stream, entry, (uint32_t)(end - from));
		return;
	}
}

void agent_hand_over(const struct agent_site *site, struct agent_stream *streams,
		     const struct traceprobe_batch *batch, uint64_t why)
{
	struct agent_module *module = &agent.modules[site->module];
	struct agent_pool *pool = (struct agent_pool *)(module->pool + AGENT_POOL_SHARED_AT);
	const size_t index = ((uintptr_t)batch - (uintptr_t)pool->batches) / TRACEPROBE_BATCH_SIZE;
	const bool is_next = why == TRACEPROBE_HANDOVER_NEXT && index < AGENT_POOL_BATCHES &&
			     LOAD(module->pool_state) == AGENT_POOL_SHARED;
	struct agent_claim *claim = &pool->claims[is_next ? index : 0];
	bool is_wanted[AGENT_SLOTS];

	EACH_SLOT(slot)
	{
		struct agent_stream *stream = streams ? &streams[slot] : NULL;
		const uint32_t id = LOAD(site->keys[slot]);

		is_wanted[slot] = id && (stream ? agent_stream_check(stream, slot)
						: agent_session_check(slot));
		if (is_wanted[slot] && is_next)
			rest_take(stream, slot, id, batch, claim);
		else if (is_wanted[slot] && why == TRACEPROBE_HANDOVER_SINGLE)
			single_take(stream, slot, id, batch);
	}
	if (!is_next) {
		agent_pool_share(module);
		return;
	}
	module->handover = (uintptr_t)site;
	agent_thread.has_batches = true;
	claim->pid = agent.state.pid;
	claim->tid = agent_thread.is_vforking ? agent_thread_id(0) : agent_thread.tid;
	claim->image = agent.state.image;
	EACH_SLOT(slot)
	STORE(claim->cursors[slot], is_wanted[slot]
					    ? AGENT_CLAIM(TRACEPROBE_CURSOR_NEXT(batch->cursor))
					    : AGENT_CLAIM_NONE);
}

/* The caller's slot, where the macros' pool.h looks for it; or NULL if it has no batch. */
static struct agent_pool_slot *slot_find(const struct agent_module *module)
{
	struct agent_pool_slot *slots = (void *)(module->pool + AGENT_POOL_SLOTS_AT);
	const uint64_t self = (uint64_t)pthread_self();
	const uint32_t home = (uint32_t)self * 0x9e3779b1U >> (32 - SLOT_BITS);

	for (uint32_t step = 0; step < SLOTS_SEARCHED; step++) {
		struct agent_pool_slot *slot = &slots[(home + step) % (1U << SLOT_BITS)];

		if (LOAD(slot->owner) == self)
			return slot->offset ? slot : NULL;
	}
	return NULL;
}

static struct agent_claim *claim_of(const struct agent_module *module,
				    const struct agent_pool_slot *slot)
{
	struct agent_pool *pool = (struct agent_pool *)(module->pool + AGENT_POOL_SHARED_AT);

	return &pool->claims[(module->pool + slot->offset - (uintptr_t)pool->batches) /
			     TRACEPROBE_BATCH_SIZE];
}

/* Before a generation this takes the last one, and within one it tells the sessions where that is.
 */
static void generation_take(const struct agent_module *module, const struct agent_pool_slot *own,
			    struct agent_stream *streams)
{
	const struct traceprobe_batch *batch = (const void *)(module->pool + own->offset);

	agent_hand_over((const void *)module->unpatched_handover, streams, batch,
			TRACEPROBE_HANDOVER_NEXT);
	EACH_SLOT(slot)
	{
		uint64_t *cursor = &claim_of(module, own)->cursors[slot];

		if (*cursor && !TRACEPROBE_CURSOR_BYTES(batch->cursor))
			STORE(*cursor,
			      batch->token ? AGENT_CLAIM(batch->cursor) : AGENT_CLAIM_NONE);
	}
}

static void event_lose(const struct agent_site *site, struct agent_stream *streams)
{
	EACH_SLOT(slot)
	if (site->keys[slot] && streams && agent_stream_check(&streams[slot], slot))
		agent_stream_lose(&streams[slot], slot, 1);
}

/*
 * Stands in for a probe that cannot be patched. A pool asks libc for the thread's id when a thread
 * first takes a batch, and again just after each generation has begun. Told that it is 0, the pool
 * takes every event for a thread's first, so each is a generation with a call before and within.
 */
bool agent_pool_intercept(uintptr_t caller)
{
	struct agent_module *module = agent.modules, *end = module + LOAD(agent.state.module_count);
	const struct agent_pool_slot *slot;
	struct traceprobe_batch *batch;
	struct agent_stream *streams;

	while (module < end && !(module->unpatched_handover && module_has(module, caller)))
		module++;
	slot = module < end ? slot_find(module) : NULL;
	batch = slot ? (void *)(module->pool + slot->offset) : NULL;
	if (!batch || (!batch->busy && batch->token))
		return false;
	agent_pool_share(module);
	for (unsigned steps = 0;
	     LOAD(module->pool_state) == AGENT_POOL_SHARING && agent_pause(&steps);)
		continue;
	batch->busy = 1;
	streams = agent_thread_enter();
	if (module->pool_state == AGENT_POOL_SHARED)
		generation_take(module, slot, streams);
	else if (!TRACEPROBE_CURSOR_BYTES(batch->cursor) && batch->token)
		event_lose((const void *)module->unpatched_handover, streams);
	if (streams)
		agent_thread_leave(streams);
	return true;
}

/* A loss that is yet to be told keeps the batch until its program ends. */
static void batch_free(const struct agent_module *module, struct agent_pool_slot *own,
		       struct agent_stream *streams)
{
	struct agent_pool *pool = (struct agent_pool *)(module->pool + AGENT_POOL_SHARED_AT);
	const uint8_t *batch = (const uint8_t *)module->pool + own->offset;
	struct agent_claim *claim = claim_of(module, own);
	uint64_t *shortcuts = (uint64_t *)module->pool;
	uint32_t lost = 0;

	/* From here on a signal handler's events go singly. */
	STORE(own->offset, 0);
	STORE(shortcuts[(uint32_t)own->tid % (AGENT_POOL_SLOTS_AT / sizeof(*shortcuts))], 0);
	own->tid = 0;
	agent_hand_over((const void *)module->handover, streams, (const void *)batch,
			TRACEPROBE_HANDOVER_NEXT);
	EACH_SLOT(slot)
	{
		STORE(claim->cursors[slot], AGENT_CLAIM_NONE);
		lost |= claim->lost[slot];
	}
	SYSCALL(madvise, (long)batch, TRACEPROBE_BATCH_SIZE, MADV_REMOVE);
	if (!lost) {
		STORE(claim->image, 0);
		STORE(pool->taken[claim - pool->claims], 0);
	}
	STORE(own->owner, 0);
}

void agent_pools_leave(struct agent_stream *streams)
{
	agent_modules_lock();
	for (uint32_t i = 0; i < agent.state.module_count; i++) {
		const struct agent_module *module = &agent.modules[i];
		struct agent_pool_slot *slot;

		if (!module->serial || module->is_closing || !module->handover ||
		    module->pool_state != AGENT_POOL_SHARED || !agent_module_is_current(module))
			continue;
		slot = slot_find(module);
		if (slot)
			batch_free(module, slot, streams);
	}
	agent_modules_unlock();
}
