/* SPDX-License-Identifier: MIT */
/* What a patched site calls. It writes the event once for each session, as in a batch. */
#include "agent.h"

#define LONGEST_WINDOW (1U << TRACEPROBE_EVENT_TIME_BITS)
/* Values are stored as whole words. */
#define MARGIN 8
#define LARGEST_EVENT (63 * AGENT_CHUNK_SIZE)

struct event {
	const struct agent_site *site;
	const uint64_t *values;
	size_t most_bytes;
	struct text texts[TRACEPROBE_MAX_VALUES];
};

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
	return TRACEPROBE_EVENT_HEADER_SIZE + sizeof(uint64_t) * site->value_count + MARGIN;
}

/* `texts` is NULL for a site that has none. */
INLINE void event_write(struct stream *stream, const struct agent_site *site, uint32_t key,
			uint64_t age, const uint64_t *values, const struct text *texts)
{
	const uint64_t head = age | (uint64_t)key << TRACEPROBE_EVENT_TIME_BITS;
	const size_t count = site->value_count;
	char *const start = stream->at, *at = start + TRACEPROBE_EVENT_HEADER_SIZE;

	COPY_FIXED(start, &head, sizeof(head));
	for (size_t i = 0; i < count; i++) {
		const unsigned type = site->types[i];

		if (texts && TRACEPROBE_VALUE_IS_STRING(type)) {
			const uint32_t size = texts[i].word & TRACEPROBE_STRING_SIZE_MASK;

			COPY_FIXED(at, &texts[i].word, sizeof(uint32_t));
			bytes_copy(at + sizeof(uint32_t), texts[i].data, size);
			at += sizeof(uint32_t) + size;
		} else {
			COPY_FIXED(at, &values[i], sizeof(uint64_t));
			at += TRACEPROBE_VALUE_SIZE(type);
		}
	}
	stream->at = at;
	STORE(stream->entry->cursor,
	      stream->entry->cursor + AGENT_CURSOR(1, (uint64_t)(at - start)));
}

INLINE void texts_measure(struct event *event, unsigned slot)
{
	const struct agent_site *site = event->site;
	const uint32_t max_string = agent.state.sessions[slot].max_string;

	event->most_bytes = numbers_bound(site);
	for (size_t i = 0; i < site->value_count; i++) {
		const size_t room = LARGEST_EVENT - event->most_bytes;

		if (!TRACEPROBE_VALUE_IS_STRING(site->types[i]))
			continue;
		if (!agent_text_measure(&event->texts[i], &agent.modules[site->module],
					site->types[i], event->values[i],
					max_string < room ? max_string : (uint32_t)room))
			ADD(agent.arena->leases[slot].unchecked_texts, 1);
		event->most_bytes += event->texts[i].word & TRACEPROBE_STRING_SIZE_MASK;
	}
}

static void event_record(struct stream *stream, unsigned slot, uint32_t key, struct event *event)
{
	uint32_t clock = agent.state.sessions[slot].clock;
	struct agent_entry *entry = stream->entry;
	uint64_t now;

	texts_measure(event, slot);
	now = agent_clock_read(&clock);
	if (!entry || entry->clock != clock || clock == AGENT_CLOCK_NONE ||
	    now - stream->base >= (stream->window ?: LONGEST_WINDOW) ||
	    event->most_bytes > (size_t)(stream->end - stream->at)) {
		entry = agent_entry_begin(stream, slot, event->most_bytes);
		if (!entry) {
			agent_stream_lose(stream, slot, 1);
			return;
		}
		entry->time = stream->base = now;
		entry->clock = clock;
		entry->lost = agent_stream_take_loss(stream, slot);
		agent_entry_publish(stream, entry, 0);
		stream->entry = entry;
		if (clock == AGENT_CLOCK_CYCLES && !agent_thread.is_vforking)
			stream->window = cycle_window();
	}
	event_write(stream, event->site, key, now - stream->base, event->values, event->texts);
}

/* The long path, which can do everything, for the slots that have a bit. */
static __attribute__((noinline)) void hit_slowly(const struct agent_site *site,
						 const uint64_t *values, uint32_t slots)
{
	struct stream *streams;
	struct event event;

	if (site->role == AGENT_ROLE_REGISTRY) {
		agent_gate();
		return;
	}
	streams = agent_thread_enter();
	event.site = site;
	event.values = values;
	if (site->role == AGENT_ROLE_HANDOVER)
		agent_hand_over(site, streams, (const void *)values[0], values[1]);
	for (; site->role != AGENT_ROLE_HANDOVER && slots; slots &= slots - 1) {
		const unsigned slot = (unsigned)__builtin_ctz(slots);
		const uint32_t key = LOAD(site->keys[slot]);

		if (key && !streams)
			agent_stream_lose(NULL, slot, 1);
		else if (key && agent_stream_check(&streams[slot], slot))
			event_record(&streams[slot], slot, key, &event);
	}
	if (streams)
		agent_thread_leave(streams);
}

/* The short path, for a stream whose entry is young and has room. The caller has set the depth. */
INLINE bool event_try(const struct agent_site *site, const uint64_t *values, unsigned slot,
		      struct event *event)
{
	struct stream *stream = &agent_thread.streams[0][slot];
	const uint32_t key = site->keys[slot];
	uint64_t age;

	if (!LIKELY(key && stream->stamp == stream_stamp(slot) && stream->window))
		return false;
	if (event)
		texts_measure(event, slot);
	age = cycles_read() - stream->base;
	if (!LIKELY(age < stream->window && (event ? event->most_bytes : numbers_bound(site)) <=
						    (size_t)(stream->end - stream->at)))
		return false;
	event_write(stream, site, key, age, values, event ? event->texts : NULL);
	return true;
}

INLINE void hit_quickly(const struct agent_site *site, const uint64_t *values, struct event *event)
{
	uint32_t slots = LOAD(site->slots);

	agent_thread.depth = 1;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	while (slots && event_try(site, values, (unsigned)__builtin_ctz(slots), event))
		slots &= slots - 1;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	agent_thread.depth = 0;
	if (slots)
		hit_slowly(site, values, slots);
}

static __attribute__((noinline)) void hit_with_texts(const struct agent_site *site,
						     const uint64_t *values)
{
	struct event event;

	event.site = site;
	event.values = values;
	hit_quickly(site, values, &event);
}

void agent_hit(const struct agent_site *site, const uint64_t *values)
{
	if (LIKELY(!agent_thread.depth && site->role == AGENT_ROLE_NUMBERS))
		hit_quickly(site, values, NULL);
	else if (!agent_thread.depth && site->role == AGENT_ROLE_TEXTS)
		hit_with_texts(site, values);
	else
		hit_slowly(site, values, LOAD(site->slots));
}
