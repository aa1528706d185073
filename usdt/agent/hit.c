/* SPDX-License-Identifier: MIT */
/* What a patched site calls. It writes the event once for each session, as in a batch. */
#include "agent.h"

#define LONGEST_WINDOW (1U << TRACEPROBE_EVENT_TIME_BITS)

/* Soon over, so that the long path often looks whether the collector lives. */
static uint32_t cycle_window(void)
{
#ifdef __aarch64__
	uint64_t hz;

	__asm__("mrs %0,cntfrq_el0" : "=r"(hz));
	if (hz / 64 < LONGEST_WINDOW)
		return (uint32_t)(hz / 64);
#endif
	return LONGEST_WINDOW;
}

INLINE size_t numbers_bound(const struct agent_site *site)
{
	return TRACEPROBE_EVENT_HEADER_SIZE + sizeof(uint64_t) * site->value_count;
}

/* False if it does not fit. */
INLINE bool event_write(struct agent_stream *stream, unsigned slot, const struct agent_site *site,
			uint32_t key, uint64_t age, const uint64_t *values)
{
	const uint64_t head = age | (uint64_t)key << TRACEPROBE_EVENT_TIME_BITS;
	const size_t count = site->value_count;
	char *const start = stream->at, *at = start + TRACEPROBE_EVENT_HEADER_SIZE;

	if (!LIKELY(numbers_bound(site) <= (size_t)(stream->end - start)))
		return false;
	COPY_FIXED(start, &head, sizeof(head));
	for (size_t i = 0; i < count; i++) {
		const unsigned type = site->types[i];

		if (!TRACEPROBE_VALUE_IS_STRING(type)) {
			COPY_FIXED(at, &values[i], sizeof(uint64_t));
			at += TRACEPROBE_VALUE_SIZE(type);
		} else if (!(at = agent_text_write(at,
						   stream->end - sizeof(uint64_t) * (count - 1 - i),
						   site, i, values[i], slot))) {
			return false;
		}
	}
	stream->at = at;
	STORE(stream->entry->cursor,
	      stream->entry->cursor + AGENT_CURSOR(1, (uint64_t)(at - start)));
	return true;
}

static bool entry_open(struct agent_stream *stream, unsigned slot, size_t size, uint32_t clock,
		       uint64_t now)
{
	struct agent_entry *entry = agent_entry_begin(stream, slot, size);

	if (!entry)
		return false;
	entry->time = stream->base = now;
	entry->clock = clock;
	entry->lost = stream->loss ? agent.arena->leases[slot].losses[stream->loss - 1].count : 0;
	agent_entry_publish(stream, entry, 0);
	stream->entry = entry;
	stream->window = clock == AGENT_CLOCK_CYCLES ? cycle_window()
			 : clock == AGENT_CLOCK_NS   ? LONGEST_WINDOW
						     : 0;
	if (clock == AGENT_CLOCK_CYCLES && !agent_thread.is_vforking)
		stream->quick_stamp = stream->stamp;
	return true;
}

/* An event's size shows only as it is written, so it is given more room until it fits. */
static void event_record(struct agent_stream *stream, unsigned slot, const struct agent_site *site,
			 uint32_t key, const uint64_t *values)
{
	uint32_t clock = agent.state.sessions[slot].clock;
	const uint64_t now = agent_clock_read(&clock);

	if (stream->entry && stream->entry->clock == clock && now - stream->base < stream->window &&
	    event_write(stream, slot, site, key, now - stream->base, values))
		return;
	for (size_t size = numbers_bound(site); entry_open(stream, slot, size, clock, now);) {
		const size_t room = (size_t)(stream->end - stream->at);

		/* Only an entry that has an event tells of the loss before it. */
		if (event_write(stream, slot, site, key, 0, values)) {
			agent_stream_take_loss(stream, slot);
			return;
		}
		stream->window = stream->quick_stamp = 0;
		if (size == AGENT_LARGEST_EVENT)
			break;
		size = 2 * room < AGENT_LARGEST_EVENT ? 2 * room : AGENT_LARGEST_EVENT;
	}
	agent_stream_lose(stream, slot, 1);
}

/* The long path, which can do everything, for the slots that have a bit. */
static __attribute__((noinline)) void hit_slowly(const struct agent_site *site,
						 const uint64_t *values, uint32_t slots)
{
	struct agent_stream *streams;

	if (site->role == AGENT_ROLE_REGISTRY) {
		agent_gate();
		return;
	}
	streams = agent_thread_enter();
	if (site->role == AGENT_ROLE_HANDOVER)
		agent_hand_over(site, streams, (const void *)values[0], values[1]);
	for (; site->role == AGENT_ROLE_EVENT && slots; slots &= slots - 1) {
		const unsigned slot = (unsigned)__builtin_ctz(slots);
		const uint32_t key = LOAD(site->keys[slot]);

		if (key && !streams)
			agent_stream_lose(NULL, slot, 1);
		else if (key && agent_stream_check(&streams[slot], slot))
			event_record(&streams[slot], slot, site, key, values);
	}
	if (streams)
		agent_thread_leave(streams);
}

/* The short path, for a stream whose entry is young and has room. */
INLINE bool event_try(const struct agent_site *site, const uint64_t *values, unsigned slot)
{
	struct agent_stream *stream = &agent_thread.streams[0][slot];
	const uint32_t key = site->keys[slot];
	uint64_t age;

	if (!LIKELY(key && stream->quick_stamp && stream->quick_stamp == stream_stamp(slot)))
		return false;
	age = cycles_read() - stream->base;
	return LIKELY(age < stream->window) && event_write(stream, slot, site, key, age, values);
}

void agent_hit(const struct agent_site *site, uint64_t *values)
{
	uint32_t slots = LOAD(site->slots);

	if (site->types[0] == AGENT_VALUE_SCOPE_ID)
		values[0] = values[0] * AGENT_SCOPE_ID_FACTOR >> 32;
	if (LIKELY(!agent_thread.depth && site->role == AGENT_ROLE_EVENT)) {
		agent_thread.depth = 1;
		__atomic_signal_fence(__ATOMIC_SEQ_CST);
		while (slots && event_try(site, values, (unsigned)__builtin_ctz(slots)))
			slots &= slots - 1;
		__atomic_signal_fence(__ATOMIC_SEQ_CST);
		agent_thread.depth = 0;
	}
	if (slots)
		hit_slowly(site, values, slots);
}
