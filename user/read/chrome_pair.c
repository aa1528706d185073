/* One pass in order of time. A span takes the place of its begin, and its end is dropped. */
#include <sys/param.h>

#include "read/chrome.h"
#include "support/cleanup.h"

/* How many open async spans of one key are searched for one of the end's own process. */
#define SAME_PROCESS_REACH 64

/* What is open for one thread, async key or flow key. */
struct slot {
	ARRAY(struct entry *) begins;
	int64_t next_edge_ns;
	uint64_t flow_id; /* 0 between flows */
};

struct pairing {
	struct store *store;
	struct numbering keys;
	ARRAY(struct slot) slots; /* the threads', and then the keys' */
	uint64_t flow_count;
};

static uint32_t process_of(const struct pairing *pairing, const struct entry *entry)
{
	return pairing->store->threads.items[entry->thread].process;
}

static struct slot *slot_by_id(struct pairing *pairing, const struct entry *entry)
{
	uint64_t scope = entry->local_id ? process_of(pairing, entry) + UINT64_C(1) : 0;
	const uint64_t key[] = { entry->id, (uint64_t)entry->category << 32 | entry->name,
				 scope * 2 + entry_is_flow(entry) };
	size_t first = pairing->store->threads.count;
	uint32_t number;

	if (!numbering_add(&pairing->keys, key, sizeof(key), &number) ||
	    !ARRAY_RESERVE(pairing->slots, first + number + 1)) {
		pairing->store->exhausted = true;
		return pairing->slots.items;
	}
	pairing->slots.count = first + pairing->keys.texts.count;
	return &pairing->slots.items[first + number];
}

static void close_span(struct entry *begin, int64_t end_ns)
{
	begin->kind =
		begin->kind == ENTRY_BEGIN ? TRACEPROBE_EVENT_SPAN : TRACEPROBE_EVENT_ASYNC_SPAN;
	begin->duration_ns = MAX(end_ns - begin->time_ns, 0);
	begin->hits = begin->flags & TRACEPROBE_EVENT_UNFINISHED ? 1 : 2;
}

/* An async span keeps the arguments of its two edges apart, so they may share a key. */
static void join(struct store *store, struct entry *begin, const struct entry *end)
{
	bool is_async = begin->kind == ENTRY_ASYNC_BEGIN;

	if (end->arg_count)
		store_reopen_args(store, begin);
	for (size_t i = 0; i < end->arg_count; i++)
		(is_async ? store_add_arg : store_set_arg)(store, begin,
							   store->args.items[end->first_arg + i]);
	begin->end_arg_count = is_async ? end->arg_count : 0;
	begin->flags |= end->flags;
	close_span(begin, end->time_ns);
}

/* A plain id is global, but programs use pointers, which several processes may have. */
static struct entry *take_begin(const struct pairing *pairing, struct slot *slot,
				const struct entry *end)
{
	struct entry **begins = slot->begins.items, *begin;
	size_t last = --slot->begins.count, chosen = last;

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

static void pair_edge(struct pairing *pairing, struct slot *slot, struct entry *entry)
{
	struct store *store = pairing->store;
	struct entry *begin;

	if (entry->kind == ENTRY_BEGIN || entry->kind == ENTRY_ASYNC_BEGIN) {
		entry->end_thread = entry->thread;
		store->exhausted |= !ARRAY_PUSH(slot->begins, entry);
		return;
	}
	entry->kind = ENTRY_DROPPED;
	if (!slot->begins.count) {
		store->summary.unmatched_ends++;
		return;
	}
	begin = take_begin(pairing, slot, entry);
	if (process_of(pairing, begin) == process_of(pairing, entry))
		begin->end_thread = entry->thread;
	join(store, begin, entry);
}

/* A point whose flow never began is an arrow from nowhere, so it becomes an instant. */
static void number_flow(struct pairing *pairing, struct entry *entry)
{
	struct slot *slot = slot_by_id(pairing, entry);

	if (entry->kind == TRACEPROBE_EVENT_FLOW_BEGIN ||
	    (entry->kind == TRACEPROBE_EVENT_FLOW_STEP && !slot->flow_id)) {
		entry->kind = TRACEPROBE_EVENT_FLOW_BEGIN;
		slot->flow_id = ++pairing->flow_count;
	}
	entry->id = slot->flow_id;
	if (entry->kind == TRACEPROBE_EVENT_FLOW_END && !TAKE(slot->flow_id, 0))
		entry->kind = TRACEPROBE_EVENT_INSTANT;
}

/* Only the file's order says how begins and ends of one time nest, so ties are broken here. */
static void break_tie(struct slot *thread, struct entry *entry)
{
	entry->time_ns = MAX(entry->time_ns, thread->next_edge_ns);
	thread->next_edge_ns = entry->time_ns + 1;
}

static void pair_entry(struct pairing *pairing, struct entry *entry, bool keep_flow_ids)
{
	struct slot *thread = &pairing->slots.items[entry->thread];

	if (entry->kind == ENTRY_BEGIN || entry->kind == ENTRY_END) {
		break_tie(thread, entry);
		pair_edge(pairing, thread, entry);
	} else if (entry->kind == ENTRY_ASYNC_BEGIN || entry->kind == ENTRY_ASYNC_END) {
		pair_edge(pairing, slot_by_id(pairing, entry), entry);
	} else if (entry->kind == TRACEPROBE_EVENT_INSTANT || entry_is_flow(entry)) {
		break_tie(thread, entry);
		if (entry_is_flow(entry) && !keep_flow_ids)
			number_flow(pairing, entry);
	}
}

/* A span with no end is known to have lasted until its thread's last event. */
static void close_unfinished(struct pairing *pairing, struct slot *slot)
{
	while (slot->begins.count) {
		struct entry *begin = slot->begins.items[--slot->begins.count];
		struct slot *thread = &pairing->slots.items[begin->thread];
		struct entry end = {
			.time_ns = pairing->store->threads.items[begin->thread].latest_end_ns
		};

		if (begin->kind == ENTRY_BEGIN)
			break_tie(thread, &end);
		begin->flags |= TRACEPROBE_EVENT_UNFINISHED;
		close_span(begin, end.time_ns);
	}
}

void chrome_pair(struct store *store, bool keep_flow_ids)
{
	struct pairing pairing = { .store = store };

	if (!store_sort(store, SORT_POINTS, store_compare, NULL) ||
	    !ARRAY_RESERVE(pairing.slots, store->threads.count)) {
		store->exhausted = true;
		return;
	}
	pairing.slots.count = store->threads.count;
	ARRAY_EACH(slot, pairing.slots)
		slot->next_edge_ns = INT64_MIN;
	ARRAY_EACH(place, store->order)
		pair_entry(&pairing, place->entry, keep_flow_ids);
	ARRAY_EACH(slot, pairing.slots) {
		close_unfinished(&pairing, slot);
		free(slot->begins.items);
	}
	free(pairing.slots.items);
	numbering_free(&pairing.keys);
}
