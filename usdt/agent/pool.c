/* SPDX-License-Identifier: MIT */
/*
 * The buffered lane. Collectors read the tails of batches straight from the shared pool, and what
 * they have not taken when a batch is reused moves to the arena here.
 */
#include <pthread.h>
#include <sys/mman.h>
#include <sys/shm.h>

#include "agent.h"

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
	    !REPLACE(module->pool_state, AGENT_POOL_OFFERED, AGENT_POOL_SINGLE))
		return;
	clock_stop(module);
	if (!offer_is_genuine(module->pool_id) || SYSCALL(madvise, pool, 0, MADV_WIPEONFORK) < 0 ||
	    SYSCALL(shmat, module->pool_id, shared, SHM_REMAP) != shared)
		return;
	SYSCALL(madvise, pool, AGENT_POOL_SHARED_AT, MADV_WIPEONFORK);
	SYSCALL(madvise, shared, sizeof(struct agent_pool), MADV_DONTDUMP);
	STORE(module->pool_state, AGENT_POOL_SHARED);
	for (long slot = pool + AGENT_POOL_SLOTS_AT; slot < shared;
	     slot += sizeof(struct agent_pool_slot))
		STORE(((struct agent_pool_slot *)slot)->owner, 0);
}

/* An entry that is not yet published, with the batch's events between two cursors; or NULL. */
static struct agent_entry *part_copy(struct stream *stream, unsigned slot, uint32_t pool,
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

static void part_publish(struct stream *stream, struct agent_entry *entry, uint32_t part)
{
	agent_entry_publish(
		stream, entry,
		AGENT_CURSOR(TRACEPROBE_CURSOR_EVENTS(part), TRACEPROBE_CURSOR_BYTES(part)));
}

static void single_take(struct stream *stream, unsigned slot, uint32_t pool,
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
static void rest_take(struct stream *stream, unsigned slot, uint32_t pool,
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

void agent_hand_over(const struct agent_site *site, struct stream *streams,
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
		struct stream *stream = streams ? &streams[slot] : NULL;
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

/* A loss that is yet to be told keeps the batch until its program ends. */
static void batch_free(const struct agent_module *module, struct agent_pool_slot *own,
		       struct stream *streams)
{
	struct agent_pool *pool = (struct agent_pool *)(module->pool + AGENT_POOL_SHARED_AT);
	const uint8_t *batch = (const uint8_t *)module->pool + own->offset;
	const size_t index = (size_t)(batch - pool->batches[0]) / TRACEPROBE_BATCH_SIZE;
	struct agent_claim *claim = &pool->claims[index];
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
		STORE(pool->taken[index], 0);
	}
	STORE(own->owner, 0);
}

void agent_pools_leave(struct stream *streams)
{
	const uint64_t self = (uint64_t)pthread_self();

	agent_modules_lock();
	for (uint32_t i = 0; i < agent.state.module_count; i++) {
		const struct agent_module *module = &agent.modules[i];
		struct agent_pool_slot *slot = (void *)(module->pool + AGENT_POOL_SLOTS_AT);

		if (!module->serial || module->is_closing || !module->handover ||
		    module->pool_state != AGENT_POOL_SHARED || !agent_module_is_current(module))
			continue;
		for (; (uintptr_t)slot < module->pool + AGENT_POOL_SHARED_AT; slot++)
			if (LOAD(slot->owner) == self && slot->offset)
				batch_free(module, slot, streams);
	}
	agent_modules_unlock();
}
