/*
 * The unready entries come sorted so that those which may pair are together, in order of time. So
 * one stack of begins serves each thread, and each id of an async span, in turn.
 */
#include <sys/param.h>

#include "read/chrome.h"
#include "support/text.h"

/* How many open async spans of one key are searched for one of the end's own process. */
#define SAME_PROCESS_REACH 64
/* Begins that hold more than this are taken to have no ends. */
#define BEGINS_MEMORY ((size_t)32 << 20)

struct pairing {
	struct chrome *chrome;
	struct store *store;
	ARRAY(struct entry *) begins;
	size_t bytes;
	uint64_t pair;
	int64_t next_edge_ns;
};

static uint32_t process_of(const struct pairing *pairing, const struct entry *entry)
{
	return pairing->store->threads.items[entry->thread].process;
}

/* An async span keeps the arguments of its two edges apart, so they may share a key. */
static void args_join(struct unpacked *span, const struct traceprobe_event *end, bool is_async)
{
	for (uint32_t i = 0; i < end->arg_count; i++) {
		uint32_t at = is_async ? span->event.arg_count : 0;

		while (at < span->event.arg_count &&
		       !text_equal(span->args[at].key, end->args[i].key))
			at++;
		span->args[at] = end->args[i];
		span->event.arg_count += at == span->event.arg_count;
	}
	span->event.end_arg_count = is_async ? end->arg_count : 0;
	span->event.flags |= end->flags & TRACEPROBE_EVENT_UNFINISHED;
}

/* Frees the begin. `end` is NULL if it has none. */
static void span_add(struct pairing *pairing, struct entry *begin, const struct entry *end,
		     int64_t end_ns)
{
	struct unpacked *span = &pairing->chrome->unpacked[0],
			*other = &pairing->chrome->unpacked[1];
	bool is_async = begin->kind == ENTRY_ASYNC_BEGIN;
	struct traceprobe_event *event = &span->event;
	struct store *store = pairing->store;
	struct entry entry = *begin;

	store_unpack(store, begin, span);
	event->end_thread = event->thread;
	event->flags |= end ? 0 : TRACEPROBE_EVENT_UNFINISHED;
	if (end) {
		store_unpack(store, end, other);
		args_join(span, &other->event, is_async);
		if (process_of(pairing, begin) == process_of(pairing, end))
			event->end_thread = other->event.thread;
	}
	event->kind = entry.kind = is_async ? TRACEPROBE_EVENT_ASYNC_SPAN : TRACEPROBE_EVENT_SPAN;
	event->hits = event->flags & TRACEPROBE_EVENT_UNFINISHED ? 1 : 2;
	entry.duration_ns = MAX(end_ns - begin->time_ns, 0);
	store_add(store, &store->events, entry, event);
	pairing->bytes -= entry_size(begin);
	free(begin);
}

static int64_t take_edge(struct pairing *pairing, int64_t time_ns)
{
	time_ns = MAX(time_ns, pairing->next_edge_ns);
	pairing->next_edge_ns = time_ns + 1;
	return time_ns;
}

/* A span with no end is known to have lasted until then, or its thread's last event. */
static void begins_cut(struct pairing *pairing, int64_t time_ns)
{
	while (pairing->begins.count) {
		struct entry *begin = pairing->begins.items[--pairing->begins.count];
		int64_t end_ns =
			MIN(time_ns, pairing->store->threads.items[begin->thread].latest_end_ns);

		span_add(pairing, begin, NULL,
			 begin->kind == ENTRY_BEGIN ? take_edge(pairing, end_ns) : end_ns);
	}
}

static void begin_push(struct pairing *pairing, const struct entry *begin)
{
	struct entry *copy = malloc(entry_size(begin));

	if (!copy || !ARRAY_PUSH(pairing->begins, copy)) {
		free(copy);
		pairing->store->errnum = ENOMEM;
		return;
	}
	memcpy(copy, begin, entry_size(begin));
	pairing->bytes += entry_size(begin);
}

/* A plain id is global, but programs use pointers, which several processes may have. */
static struct entry *begin_take(struct pairing *pairing, const struct entry *end)
{
	struct entry **begins = pairing->begins.items, *begin;
	size_t last = --pairing->begins.count, chosen = last;

	for (size_t back = 0; back <= MIN(last, SAME_PROCESS_REACH); back++) {
		if (process_of(pairing, begins[last - back]) == process_of(pairing, end)) {
			chosen = last - back;
			break;
		}
	}
	begin = begins[chosen];
	for (; chosen < last; chosen++)
		begins[chosen] = begins[chosen + 1];
	return begin;
}

static void entry_take(struct pairing *pairing, struct entry *entry)
{
	if (entry->pair != pairing->pair) {
		begins_cut(pairing, INT64_MAX);
		pairing->pair = entry->pair;
		pairing->next_edge_ns = INT64_MIN;
	} else if (pairing->bytes > BEGINS_MEMORY) {
		begins_cut(pairing, entry->time_ns);
	}
	/* The file's order has broken the ties. */
	if (entry->kind != ENTRY_ASYNC_BEGIN && entry->kind != ENTRY_ASYNC_END)
		entry->time_ns = take_edge(pairing, entry->time_ns);
	if (entry->kind == ENTRY_BEGIN || entry->kind == ENTRY_ASYNC_BEGIN) {
		begin_push(pairing, entry);
	} else if (entry->kind < ENTRY_BEGIN) {
		entry->duration_ns = 0;
		store_move(pairing->store, entry);
	} else if (pairing->begins.count) {
		span_add(pairing, begin_take(pairing, entry), entry, entry->time_ns);
	} else {
		pairing->store->summary.unmatched_ends++;
	}
}

void chrome_pair(struct chrome *chrome)
{
	struct pairing pairing = { chrome, chrome->store, .next_edge_ns = INT64_MIN };
	struct sorter *edges = &chrome->store->unready;

	sorter_finish(edges);
	for (struct entry *entry; (entry = sorter_next(edges));)
		entry_take(&pairing, entry);
	begins_cut(&pairing, INT64_MAX);
	free(pairing.begins.items);
	sorter_free(edges);
}
