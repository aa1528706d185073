#include "decode/event_queue.h"

#include <string.h>

/* Then the thread, unless it is the last event's, and the event. */
struct __attribute__((packed)) queue_entry {
	const struct traceprobe_site *site;
	uint32_t thread_size, event_size;
	bool omits_names;
};

bool event_queue_add(struct event_queue *queue, const struct traceprobe_event *event)
{
	struct queue_entry entry = { event->site, .omits_names = packed_can_omit_names(event) };
	uint8_t *to;

	if (!ARRAY_RESERVE(queue->bytes, queue->bytes.count + sizeof(entry) + packed_bound(event) +
						 packed_thread_bound(event->thread)))
		return false;
	to = queue->bytes.items + queue->bytes.count + sizeof(entry);
	if (queue->revision != event->thread->revision)
		entry.thread_size = (uint32_t)packed_thread_write(event->thread, to);
	queue->revision = event->thread->revision;
	entry.event_size = (uint32_t)packed_write(event, entry.omits_names, to + entry.thread_size);
	memcpy(to - sizeof(entry), &entry, sizeof(entry));
	queue->bytes.count += sizeof(entry) + entry.thread_size + entry.event_size;
	return true;
}

bool event_queue_next(const struct event_queue *queue, size_t *at, struct unpacked *out)
{
	const struct queue_entry *entry;
	const uint8_t *thread;

	if (*at == queue->bytes.count)
		return false;
	entry = (const void *)(queue->bytes.items + *at);
	thread = (const uint8_t *)(entry + 1);
	*at += sizeof(*entry) + entry->thread_size + entry->event_size;
	if (entry->thread_size)
		packed_thread_read(thread, entry->thread_size, &out->thread);
	packed_read(thread + entry->thread_size, entry->event_size, &out->thread, out);
	packed_set_site(out, entry->site, entry->omits_names);
	return true;
}
