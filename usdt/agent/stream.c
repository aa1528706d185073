/* SPDX-License-Identifier: MIT */
/* Gives each thread chunks of the arena to write to. Getting one never waits, and may fail. */
#include <pthread.h>
#include <sys/prctl.h>
#include <time.h>

#include "agent.h"

/* glibc sets a later key with malloc. */
#define KEYS_WITHOUT_MALLOC 32
/* A signal's frame is larger. */
#define SAME_DEPTH_BYTES 512
/* More than the error in turning cycles into nanoseconds. */
#define CLOCK_MARGIN_NS 1000

THREAD_LOCAL struct thread agent_thread;

static pthread_key_t exit_key = KEYS_WITHOUT_MALLOC;

uint64_t agent_clock_read(uint32_t *clock)
{
	struct timespec now = { 0, 0 };

	if (*clock == AGENT_CLOCK_CYCLES && !agent.lacks_cycles)
		return cycles_read();
	*clock = AGENT_CLOCK_NS;
	/* libc reads the counter too. */
	if (!agent.lacks_cycles)
		CALL_LIBC(clock_gettime, CLOCK_MONOTONIC, &now);
	else if (SYSCALL(clock_gettime, CLOCK_MONOTONIC, (long)&now) < 0)
		*clock = AGENT_CLOCK_NONE;
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* Linux builds a thread's CPU clock id from its tid, so libc tells that with no system call. */
int agent_thread_id(unsigned long thread)
{
	clockid_t clock = 0;

	CALL_LIBC(pthread_getcpuclockid, thread ?: (unsigned long)CALL_LIBC(pthread_self, 0, 0),
		  &clock);
	return ~(clock >> 3);
}

static struct agent_chunk *chunk_of(const struct agent_stream *stream)
{
	return (void *)((char *)agent.arena + AGENT_FIRST_CHUNK +
			(size_t)stream->chunk * AGENT_CHUNK_SIZE);
}

/* The lowest that are free, so that few pages are ever touched. */
static struct agent_chunk *chunks_take(struct agent_stream *stream, unsigned slot, uint32_t length)
{
	struct agent_arena *arena = agent.arena;
	struct agent_lease *lease = &arena->leases[slot];
	const uint64_t run = ~UINT64_C(0) >> (64 - length);

	if ((int32_t)(LOAD(lease->sealed) - LOAD(lease->freed)) >=
	    (int32_t)agent.state.sessions[slot].most_sealed)
		return NULL;
	for (size_t word = 0; word < AGENT_CHUNK_WORDS; word++)
		for (uint32_t bit = 0; bit + length <= 64; bit++) {
			const uint64_t used = LOAD(arena->used[word]);
			struct agent_chunk *chunk;

			if (!(~used >> bit))
				break;
			bit += (uint32_t)__builtin_ctzll(~used >> bit);
			if (bit + length > 64 || used & run << bit ||
			    !REPLACE(arena->used[word], used, used | run << bit))
				continue;
			stream->chunk = (uint16_t)(word * 64 + bit);
			chunk = chunk_of(stream);
			*chunk = (struct agent_chunk){ .length = length,
						       .image = agent.state.image };
			__atomic_fetch_or(&lease->chunks[word], UINT64_C(1) << bit,
					  __ATOMIC_RELEASE);
			return chunk;
		}
	return NULL;
}

static void stream_close_entry(struct agent_stream *stream)
{
	stream->entry = NULL;
	stream->window = stream->quick_stamp = 0;
}

static void stream_seal(struct agent_stream *stream, unsigned slot)
{
	const size_t size = (size_t)(stream->end - (char *)chunk_of(stream)) + AGENT_MARGIN;

	stream_close_entry(stream);
	if (!stream->end)
		return;
	STORE(chunk_of(stream)->is_sealed, 1);
	ADD(agent.arena->leases[slot].sealed, (uint32_t)(size / AGENT_CHUNK_SIZE));
	stream->at = stream->end = NULL;
}

struct agent_entry *agent_entry_begin(struct agent_stream *stream, unsigned slot, size_t size)
{
	const size_t needed = sizeof(struct agent_entry) + size;
	struct agent_entry *entry = (void *)(((uintptr_t)stream->at + 7) & -(uintptr_t)8);

	stream_close_entry(stream);
	if ((uintptr_t)entry + needed > (uintptr_t)stream->end) {
		const size_t length = (sizeof(struct agent_chunk) + needed + AGENT_MARGIN - 1) /
					      AGENT_CHUNK_SIZE +
				      1;
		struct agent_chunk *chunk;

		stream_seal(stream, slot);
		if (length > 64 || !(chunk = chunks_take(stream, slot, (uint32_t)length)))
			return NULL;
		entry = (struct agent_entry *)(chunk + 1);
		stream->end = (char *)chunk + length * AGENT_CHUNK_SIZE - AGENT_MARGIN;
	}
	stream->at = (char *)entry;
	*entry = (struct agent_entry){ .pid = agent_thread.pid, .tid = agent_thread.tid };
	return entry;
}

void agent_entry_publish(struct agent_stream *stream, struct agent_entry *entry, uint64_t cursor)
{
	entry->cursor = cursor;
	stream->at = (char *)(entry + 1) + (uint32_t)cursor;
	STORE(chunk_of(stream)->entries, chunk_of(stream)->entries + 1);
}

void agent_stream_lose(struct agent_stream *stream, unsigned slot, uint32_t events)
{
	struct agent_lease *lease = &agent.arena->leases[slot];

	ADD(lease->lost, events);
	for (size_t i = 0; stream && !stream->loss && i < AGENT_MAX_LOSSES; i++)
		if (!LOAD(lease->losses[i].tid) &&
		    REPLACE(lease->losses[i].tid, 0, agent_thread.tid)) {
			stream->loss = (uint16_t)(i + 1);
			lease->losses[i].pid = agent_thread.pid;
			lease->losses[i].image = agent.state.image;
		}
	if (stream && stream->loss)
		ADD(lease->losses[stream->loss - 1].count, events);
}

uint32_t agent_stream_take_loss(struct agent_stream *stream, unsigned slot)
{
	struct agent_loss *loss =
		stream->loss ? &agent.arena->leases[slot].losses[stream->loss - 1] : NULL;
	const uint32_t count = loss ? SWAP(loss->count, 0) : 0;

	if (loss)
		STORE(loss->tid, 0);
	stream->loss = 0;
	return count;
}

/* Without a name, the thread's own, dated so that it sorts before all of its events. */
static void names_write(struct agent_stream *stream, unsigned slot, int tid, const char *name)
{
	struct agent_entry *entry = agent_entry_begin(stream, slot, 2 * AGENT_NAME_SIZE);
	char *names;

	if (!entry)
		return;
	names = (char *)(entry + 1);
	entry->type = name ? AGENT_ENTRY_NAMES : AGENT_ENTRY_THREAD_BEGIN;
	entry->tid = tid;
	entry->clock = AGENT_CLOCK_NS;
	entry->time = name ? agent_clock_read(&entry->clock) : agent.state.born_ns;
	bytes_copy(names, name ?: agent.state.name, AGENT_NAME_SIZE);
	if (!name && tid != agent.state.pid)
		SYSCALL(prctl, PR_GET_NAME, (long)names);
	bytes_copy(names + AGENT_NAME_SIZE, tid == agent_thread.pid ? names : agent.state.name,
		   AGENT_NAME_SIZE);
	agent_entry_publish(stream, entry, AGENT_CURSOR(0, 2 * AGENT_NAME_SIZE));
}

bool agent_stream_check(struct agent_stream *stream, unsigned slot)
{
	const bool is_recorded = agent_session_check(slot);

	if (is_recorded && stream->stamp == stream_stamp(slot))
		return true;
	stream_close_entry(stream);
	if (!is_recorded)
		return false;
	/* What it had is its parent's, or has gone with an earlier session. */
	stream->at = stream->end = NULL;
	stream->loss = 0;
	stream->stamp = stream_stamp(slot);
	if (exit_key < KEYS_WITHOUT_MALLOC)
		CALL_LIBC(pthread_setspecific, exit_key, &agent_thread);
	names_write(stream, slot, agent_thread.tid, NULL);
	return true;
}

void agent_thread_close_entries(void)
{
	EACH_SLOT(slot)
	for (size_t depth = 0; depth < THREAD_DEPTHS; depth++)
		stream_close_entry(&agent_thread.streams[depth][slot]);
}

static void thread_identify(struct thread *thread)
{
	const bool is_raw_child = !*agent.image;
	long pid;

	if (is_raw_child)
		agent_adopt_child();
	if (thread->image != agent.state.image) {
		thread->image = agent.state.image;
		thread->pid = agent.state.pid;
		thread->tid = is_raw_child ? thread->pid : agent_thread_id(0);
	}
	if (!thread->is_vforking)
		return;
	/* A vfork child is this very thread, until the parent wakes. */
	pid = SYSCALL(getpid, 0);
	thread->is_vforking = pid > 0 && pid != agent.state.pid;
	thread->pid = thread->is_vforking ? (int32_t)pid : agent.state.pid;
	thread->tid = thread->is_vforking ? (int32_t)pid : agent_thread_id(0);
	agent_thread_close_entries();
}

struct agent_stream *agent_thread_enter(void)
{
	struct thread *thread = &agent_thread;
	const uintptr_t stack = (uintptr_t)__builtin_frame_address(0);
	uint32_t depth = thread->depth;

	/* Handlers that left by longjmp have not given their depth back. */
	if (depth == THREAD_DEPTHS && stack + SAME_DEPTH_BYTES < thread->outer_stack)
		return NULL;
	if (depth == THREAD_DEPTHS) {
		depth = 0;
		agent_thread_close_entries();
		EACH_SLOT(slot)
		thread->streams[0][slot].stamp = thread->streams[1][slot].stamp = 0;
	}
	thread->depth = depth + 1;
	thread->outer_stack = stack;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	thread_identify(thread);
	return thread->streams[depth];
}

void agent_thread_leave(const struct agent_stream *streams)
{
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	agent_thread.depth = streams != agent_thread.streams[0];
}

void agent_thread_rename(int tid, const char *name)
{
	struct agent_stream *streams = agent.arena ? agent_thread_enter() : NULL;
	char padded[AGENT_NAME_SIZE] = { 0 };

	if (!streams)
		return;
	for (size_t i = 0; i < AGENT_NAME_SIZE - 1 && name[i]; i++)
		padded[i] = name[i];
	tid = tid ?: agent_thread.tid;
	if (tid == agent.state.pid)
		bytes_copy(agent.state.name, padded, AGENT_NAME_SIZE);
	EACH_SLOT(slot)
	if (agent_stream_check(&streams[slot], slot))
		names_write(&streams[slot], slot, tid, padded);
	agent_thread_leave(streams);
}

static void stream_end(struct agent_stream *stream, unsigned slot)
{
	char name[AGENT_NAME_SIZE];
	struct agent_entry *entry;

	/* It may have been renamed through /proc. */
	if (SYSCALL(prctl, PR_GET_NAME, (long)name) == 0)
		names_write(stream, slot, agent_thread.tid, name);
	entry = agent_entry_begin(stream, slot, 0);
	if (!entry)
		return;
	entry->type = AGENT_ENTRY_THREAD_END;
	entry->clock = AGENT_CLOCK_NS;
	entry->time = agent_clock_read(&entry->clock) + CLOCK_MARGIN_NS;
	entry->lost = agent_stream_take_loss(stream, slot);
	agent_entry_publish(stream, entry, 0);
}

/* It asks to be called a second time, which is after the program's destructors. */
static void thread_end(void *value)
{
	struct thread *thread = value;
	struct agent_stream *streams;

	thread->is_ending = !thread->is_ending;
	if (thread->is_ending) {
		pthread_setspecific(exit_key, thread);
		return;
	}
	streams = agent_thread_enter();
	if (!streams)
		return;
	if (thread->has_batches)
		agent_pools_leave(streams);
	EACH_SLOT(slot)
	for (size_t depth = 0; depth < THREAD_DEPTHS; depth++) {
		struct agent_stream *stream = &thread->streams[depth][slot];

		if (!agent_session_check(slot) || stream->stamp != stream_stamp(slot))
			continue;
		if (!depth)
			stream_end(stream, slot);
		stream_seal(stream, slot);
		stream->stamp = 0;
	}
	agent_thread_leave(streams);
}

void agent_threads_start(void)
{
	pthread_key_t key;

	if (pthread_key_create(&key, thread_end) == 0)
		exit_key = key;
#ifdef __x86_64__
	/* There the thread pointer is the pthread_t. */
	agent.state.streams_offset =
		(int32_t)((char *)agent_thread.streams - (char *)pthread_self());
	agent.state.depth_offset = (int32_t)((char *)&agent_thread.depth - (char *)pthread_self());
#endif
}
