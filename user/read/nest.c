/*
 * One sweep in order of beginning, outer spans first, with a stack of open spans for each thread.
 * An edge that is not after the thread's latest moves to 1 ns after it. What has begun waits in a
 * heap until the sweep passes its end.
 *
 * Most tools round to microseconds, so an overlap below that is taken for a tie. A span that
 * overlaps another by more becomes an async span, which keeps both its times true.
 */
#include "read/nest.h"

#include <inttypes.h>
#include <sys/param.h>
#include <xxhash.h>

#include "decode/flows.h"
#include "support/cleanup.h"
#include "support/text.h"

#define ROUNDING_NS 1000
#define EVENTS_PER_FLUSH 65536
/* Beyond this, what would wait goes out at once; beyond twice this, spans cease to nest. */
#define WAITING_MEMORY ((size_t)32 << 20)
#define MAX_DEPTH 60000 /* which a packed event can hold */
#define MAX_COPIES 64	/* events of one thread and time among which copies are looked for */

/* An entry whose place is known. */
struct placed {
	struct placed *outer; /* while it is on its thread's stack */
	struct span_ids ids;  /* its own, or else its holder's */
	int64_t due_ns;	      /* its end as recorded, until it is closed */
	int64_t inside_ns;    /* the durations of the spans directly in it */
	bool is_open, is_in_heap, is_overlapping;
	struct entry entry;
};

struct stack {
	struct placed *innermost;
	int64_t next_edge_ns, next_id_ns;
	uint64_t seed; /* 0 until it is needed */
};

struct sweep {
	struct store *store;
	struct sink *sink;
	struct stack *stacks;
	pointer_heap waiting;
	size_t waiting_bytes;
	struct flows flows;
	uint64_t overlaps;
	struct {
		int64_t time_ns;
		uint32_t thread, count;
		struct {
			uint64_t identity;
			uint32_t input;
		} seen[MAX_COPIES];
	} copies;
	struct unpacked unpacked;
};

static bool placed_precedes(const void *left, const void *right, const void *unused)
{
	const struct placed *a = left, *b = right;

	(void)unused;
	return a->due_ns != b->due_ns ? a->due_ns < b->due_ns : a->entry.number < b->entry.number;
}

static struct traceprobe_event *event_unpack(struct sweep *sweep, const struct entry *entry)
{
	struct store *store = sweep->store;
	struct traceprobe_event *event = &sweep->unpacked.event;

	store_unpack(store, entry, &sweep->unpacked);
	event->kind = entry->kind;
	event->id = entry->id;
	if (store->complete)
		store->complete(store->context, &sweep->unpacked);
	return event;
}

static void overlap_mark(struct unpacked *unpacked)
{
	struct traceprobe_event *event = &unpacked->event;
	uint32_t at = 0;

	while (at < event->arg_count && !text_equal(event->args[at].key, TEXT("overlapping")))
		at++;
	at = MIN(at, PACKED_MAX_ARGS - 1);
	unpacked->args[at] =
		(struct traceprobe_arg){ TEXT("overlapping"), TRACEPROBE_TYPE_BOOL, .value.u = 1 };
	event->arg_count = MAX(event->arg_count, at + 1);
	event->flags &= ~(uint32_t)TRACEPROBE_EVENT_REGULAR;
	event->end_thread = event->thread;
}

static bool kind_is_span(unsigned kind)
{
	return kind == TRACEPROBE_EVENT_SPAN || kind == TRACEPROBE_EVENT_ASYNC_SPAN;
}

/* `entry` has the packed event, and `placed` the rest. */
static void deliver(struct sweep *sweep, const struct placed *placed, const struct entry *entry)
{
	struct traceprobe_event *event = event_unpack(sweep, entry);

	event->kind = placed->entry.kind;
	event->id = event->kind == TRACEPROBE_EVENT_SAMPLE ? 0 : placed->entry.id;
	event->time_ns = (uint64_t)(placed->entry.time_ns + sweep->store->shift_ns);
	event->duration_ns = (uint64_t)placed->entry.duration_ns;
	if (placed->is_overlapping)
		overlap_mark(&sweep->unpacked);
	if (kind_is_span(event->kind)) {
		span_ids_show(&placed->ids, event);
		event->self_ns = (uint64_t)(placed->entry.duration_ns - placed->inside_ns);
	} else if (event->parent_id && event->parent_id != placed->ids.span_id) {
		/* Its capture knew better, as of an event in an async context. */
		event->depth = placed->ids.depth + 1;
	} else if (event->kind <= TRACEPROBE_EVENT_FLOW_END) {
		span_ids_show_inside(&placed->ids, event);
	}
	sweep->sink->event(sweep->sink, event);
}

static int64_t take_edge(struct stack *stack, int64_t time_ns)
{
	time_ns = MAX(time_ns, stack->next_edge_ns);
	stack->next_edge_ns = time_ns + 1;
	return time_ns;
}

static void wait_for_end(struct sweep *sweep, struct placed *placed)
{
	placed->is_in_heap = heap_push(&sweep->waiting, placed, placed_precedes, NULL);
	if (!placed->is_in_heap)
		sweep->store->errnum = ENOMEM;
	if (!placed->is_in_heap && !placed->is_open)
		free(placed);
}

static void close_innermost(struct sweep *sweep, struct stack *stack)
{
	struct placed *span = stack->innermost;

	stack->innermost = span->outer;
	span->is_open = false;
	span->entry.duration_ns = take_edge(stack, span->due_ns) - span->entry.time_ns;
	if (span->outer)
		span->outer->inside_ns += span->entry.duration_ns;
	if (!span->is_in_heap)
		wait_for_end(sweep, span);
}

/* Delivers all that has ended by then. */
static void advance(struct sweep *sweep, int64_t time_ns)
{
	struct placed *first;

	while (sweep->waiting.count && (first = sweep->waiting.items[0])->due_ns <= time_ns) {
		struct stack *stack = &sweep->stacks[first->entry.thread];
		int64_t due_ns = first->due_ns;

		heap_replace(&sweep->waiting, NULL, placed_precedes, NULL);
		while (stack->innermost && stack->innermost->due_ns <= due_ns)
			close_innermost(sweep, stack);
		/* If it is still open, one inside it overhangs, and it will be back after that. */
		first->is_in_heap = false;
		if (first->is_open)
			continue;
		first->due_ns = entry_end(&first->entry);
		if (first->due_ns > due_ns) {
			wait_for_end(sweep, first);
			continue;
		}
		deliver(sweep, first, &first->entry);
		sweep->waiting_bytes -= sizeof(*first) + first->entry.size;
		free(first);
	}
}

static bool comes_after(const struct entry *entry, const struct placed *span)
{
	int64_t inside = span->due_ns - entry->time_ns, outside = entry_end(entry) - span->due_ns;

	return inside <= 0 || (inside < ROUNDING_NS && inside < outside);
}

/* The ids that the decoder gave or would have, so that JSON need not hold them. */
static void ids_derive(struct sweep *sweep, struct placed *span, const struct span_ids *outer)
{
	const struct store *store = sweep->store;
	const struct traceprobe_thread *thread = &store->threads.items[span->entry.thread].thread;
	struct stack *stack = &sweep->stacks[span->entry.thread];
	uint64_t time = (uint64_t)(span->entry.time_ns + store->shift_ns);

	if (!stack->seed)
		stack->seed =
			span_ids_seed(&store->summary, thread->pid, thread->tid) + store->salt;
	if (span->entry.time_ns < stack->next_id_ns)
		time = id_mix(time + id_mix(span->entry.number));
	stack->next_id_ns = MAX(stack->next_id_ns, span->entry.time_ns + 1);
	span_ids_begin(&span->ids, stack->seed, time, outer);
}

/* `span->ids` are at first those of the span around it. */
static void ids_find(struct sweep *sweep, struct placed *span, const struct entry *entry)
{
	const struct traceprobe_event *event = entry->has_links ? event_unpack(sweep, entry) : NULL;
	struct span_ids outer = span->ids, read;

	if (!event || !event->span_id) {
		ids_derive(sweep, span, &outer);
		if (event)
			span_ids_read_args(&span->ids, event->category, event->args,
					   event->arg_count);
		return;
	}
	read = span->ids = span_ids_of(event);
	if (!sweep->store->is_merge)
		span_ids_read_args(&read, event->category, event->args, event->arg_count);
	span->ids.flags |= read.flags & TRACEPROBE_EVENT_FAILED;
	span->ids.depth = outer.depth + 1;
	if (outer.span_id && outer.span_id != span->ids.span_id &&
	    (outer.span_id == span->ids.parent_id || !(span->ids.flags & TRACEPROBE_EVENT_LINKED)))
		span_ids_nest(&span->ids, &outer);
}

static uint64_t name_hash(const struct traceprobe_event *event, uint64_t seed)
{
	return XXH3_64bits_withSeed(
		event->name.data, event->name.size,
		XXH3_64bits_withSeed(event->category.data, event->category.size, seed));
}

/* A flow begins anew in each rotated part that it runs through. */
static void flow_follow(struct sweep *sweep, struct placed *placed, const struct entry *entry,
			struct placed *holder)
{
	struct store *store = sweep->store;
	bool is_named = !store->is_merge && !store->keeps_flows;
	struct flow_point point = {
		.key.given = id_mix(entry->id) +
			     (is_named ? name_hash(event_unpack(sweep, entry), entry->scope)
				       : entry->scope),
		.options = FLOW_STEP_BEGINS | (store->is_merge ? FLOW_BEGIN_STEPS : 0),
		.kind = entry->kind,
		.time = (uint64_t)(placed->entry.time_ns + store->shift_ns),
		.holder = &placed->ids,
		.holder_time = holder ? (uint64_t)(holder->entry.time_ns + store->shift_ns) : 0,
	};
	uint64_t id = flows_follow(&sweep->flows, &point);

	store->summary.has_late_links = true;
	if (holder)
		holder->ids = placed->ids;
	if (!store->keeps_flows) {
		placed->entry.id = id;
		placed->entry.kind = (uint8_t)point.kind;
	}
}

/* Overlapping snapshots of one recording share events. The fullest copy has come first. */
static bool is_copy(struct sweep *sweep, const struct entry *entry)
{
	/* A flow's point at the start of a part was written as a begin or an instant. */
	unsigned kind = kind_is_flow(entry->kind) ? TRACEPROBE_EVENT_INSTANT : entry->kind;
	const struct traceprobe_event *event = event_unpack(sweep, entry);
	uint64_t identity = name_hash(event, (uint64_t)entry->scope << 8 | kind);
	struct trace_summary *summary = &sweep->store->summary;

	if (sweep->copies.time_ns != entry->time_ns || sweep->copies.thread != entry->thread)
		sweep->copies.count = 0;
	sweep->copies.time_ns = entry->time_ns;
	sweep->copies.thread = entry->thread;
	for (size_t i = 0; i < sweep->copies.count; i++) {
		if (sweep->copies.seen[i].identity != identity)
			continue;
		if (sweep->copies.seen[i].input == entry->input)
			return false;
		summary->events -= MIN(event->hits, summary->events);
		return true;
	}
	if (sweep->copies.count < MAX_COPIES) {
		sweep->copies.seen[sweep->copies.count].identity = identity;
		sweep->copies.seen[sweep->copies.count++].input = entry->input;
	}
	return false;
}

/* Keeps a copy until its end. */
static void placed_keep(struct sweep *sweep, struct placed *placed, const struct entry *entry)
{
	struct stack *stack = &sweep->stacks[entry->thread];
	struct placed *copy = malloc(sizeof(*copy) + entry->size);

	if (!copy) {
		sweep->store->errnum = ENOMEM;
		return;
	}
	*copy = *placed;
	memcpy(copy + 1, entry + 1, entry->size);
	sweep->waiting_bytes += sizeof(*copy) + entry->size;
	if (copy->is_open)
		copy->outer = TAKE(stack->innermost, copy);
	wait_for_end(sweep, copy);
}

static void entry_place(struct sweep *sweep, const struct entry *entry)
{
	struct stack *stack = &sweep->stacks[entry->thread];
	struct placed placed = { .entry = *entry, .due_ns = entry_end(entry) }, *outer;
	bool is_span = entry->kind == TRACEPROBE_EVENT_SPAN;
	bool has_room = sweep->waiting_bytes < WAITING_MEMORY;
	bool nests =
		is_span || entry->kind == TRACEPROBE_EVENT_INSTANT || kind_is_flow(entry->kind);

	while (nests && stack->innermost && comes_after(entry, stack->innermost))
		close_innermost(sweep, stack);
	outer = stack->innermost;
	placed.ids = outer ? outer->ids : SPAN_IDS_NONE;
	if (is_span && outer &&
	    (placed.due_ns - outer->due_ns >= ROUNDING_NS || outer->ids.depth >= MAX_DEPTH ||
	     sweep->waiting_bytes > 2 * WAITING_MEMORY)) {
		placed.is_overlapping = true;
		placed.entry.kind = TRACEPROBE_EVENT_ASYNC_SPAN;
		placed.entry.id = UINT64_MAX - sweep->overlaps++;
	} else if (nests) {
		placed.entry.time_ns = take_edge(stack, entry->time_ns);
		placed.is_open = is_span;
		placed.due_ns = is_span ? placed.due_ns : placed.entry.time_ns;
	}
	if (kind_is_span(entry->kind))
		ids_find(sweep, &placed, entry);
	else if (kind_is_flow(entry->kind))
		flow_follow(sweep, &placed, entry, outer);
	if (placed.is_open || (placed.due_ns > entry->time_ns && has_room))
		placed_keep(sweep, &placed, entry);
	else
		deliver(sweep, &placed, entry);
}

static int sweep_run(struct sweep *sweep, const struct job *job)
{
	struct store *store = sweep->store;
	const struct entry *entry;
	uint64_t done = 0;
	int result = 0;

	for (size_t i = 0; i < store->threads.count; i++)
		sweep->stacks[i].next_edge_ns = sweep->stacks[i].next_id_ns = INT64_MIN;
	sorter_finish(&store->events);
	while (!result && (entry = sorter_next(&store->events))) {
		advance(sweep, entry->time_ns);
		if (!store->has_copies || !is_copy(sweep, entry))
			entry_place(sweep, entry);
		if (++done % EVENTS_PER_FLUSH == 0)
			result = sweep->sink->flush(sweep->sink, job->error)
					 ?: job_progress(job, "processing", done, store->count);
	}
	advance(sweep, INT64_MAX);
	return result ?: store_check(store, job->error);
}

int store_play(struct store *store, struct sink *sink, const struct job *job)
{
	AUTO_FREE struct sweep *sweep = calloc(1, sizeof(*sweep));
	AUTO_FREE struct stack *stacks = calloc(store->threads.count, sizeof(*stacks));
	int result;

	if (!sweep || !stacks)
		return error_no_memory(job->error);
	sweep->store = store;
	sweep->sink = sink;
	sweep->stacks = stacks;
	result = sweep_run(sweep, job);
	if (!result && sweep->overlaps)
		warnings_add(&job->warnings,
			     "%s: spans that partly overlap another on their thread became async "
			     "spans marked \"overlapping\": %" PRIu64,
			     store->name, sweep->overlaps);
	free(sweep->waiting.items);
	flows_free(&sweep->flows);
	sorter_free(&store->events);
	return result;
}
