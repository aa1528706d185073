#include "analysis/where.h"

#include <sys/param.h>

#include "analysis/condition.h"
#include "analysis/table.h"
#include "analysis/tape.h"
#include "decode/flow_repair.h"
#include "decode/packed.h"
#include "support/array.h"

/* The time of a kept span on its thread. */
struct range {
	uint64_t thread, begin_ns, end_ns;
};

/* On the tape it comes before the packed event and thread, which together have `size`. */
struct entry {
	const struct traceprobe_site *site;
	struct range range;
	uint64_t span_id, parent_id;
	uint32_t size, event_size, flags;
	uint8_t kind;
	bool is_match;
};

/* A span with children that nesting does not show: async ones, or those on other threads. */
struct parent {
	struct range range;
	bool is_kept;
	struct parent *next_kept; /* whose children are yet to be kept */
	struct child {
		struct child *next;
		struct entry span;
	} * children;
};

struct where {
	struct sink sink, *next;
	struct arena arena;
	ARRAY(struct condition) conditions;
	struct tape tape;
	ARRAY(struct range) ranges;
	size_t sorted; /* so many are in order, and overlap no other */
	struct table parents;
	uint64_t matches;
	struct flow_repair flows;
	struct unpacked room;
};

static bool is_span(uint32_t kind)
{
	return kind == TRACEPROBE_EVENT_SPAN || kind == TRACEPROBE_EVENT_ASYNC_SPAN;
}

static size_t size_on_tape(size_t packed_size)
{
	return sizeof(struct entry) + roundup(packed_size, sizeof(uint64_t));
}

static void keep_span(struct where *where, const struct entry *span)
{
	if (span->kind == TRACEPROBE_EVENT_SPAN)
		(void)ARENA_PUSH(&where->arena, where->ranges, span->range);
}

static void note_link(struct where *where, const struct entry *entry)
{
	struct parent *parent = table_get(&where->arena, &where->parents,
					  TABLE_KEY(entry->parent_id), sizeof(*parent));
	struct child *child =
		parent && is_span(entry->kind) ? arena_alloc(&where->arena, sizeof(*child)) : NULL;

	if (child) {
		*child = (struct child){ parent->children, *entry };
		parent->children = child;
	}
}

static void take_event(struct sink *sink, const struct traceprobe_event *event)
{
	struct where *where = SINK_OWNER(sink, struct where);
	const struct traceprobe_thread *thread = event->thread;
	struct entry *entry = tape_reserve(
		&where->tape, size_on_tape(packed_bound(event) + packed_thread_bound(thread)));

	if (!entry)
		return;
	*entry = (struct entry){ event->site,
				 { (uint64_t)(uint32_t)thread->pid << 32 | (uint32_t)thread->tid,
				   event->time_ns, event->time_ns + event->duration_ns },
				 event->span_id,
				 event->parent_id,
				 .event_size = (uint32_t)packed_write(event, false, entry + 1),
				 .kind = event->kind,
				 .flags = event->flags,
				 .is_match = is_span(event->kind) };
	entry->size = entry->event_size + (uint32_t)packed_thread_write(
						  thread, (char *)(entry + 1) + entry->event_size);
	where->tape.used += size_on_tape(entry->size);
	if (entry->is_match)
		ARRAY_EACH(condition, where->conditions)
			entry->is_match &= condition_holds(condition, event);
	where->matches += entry->is_match;
	if (entry->is_match)
		keep_span(where, entry);
	else if (event->parent_id && (!event->depth || event->flags & TRACEPROBE_EVENT_LINKED))
		note_link(where, entry);
}

static int compare_ranges(const void *left, const void *right)
{
	const struct range *a = left, *b = right;

	return LARGER_FIRST(b->thread, a->thread) ?: LARGER_FIRST(b->begin_ns, a->begin_ns);
}

static void sort_ranges(struct where *where)
{
	struct range *last = NULL;

	if (!where->ranges.count)
		return;
	qsort(where->ranges.items, where->ranges.count, sizeof(*last), compare_ranges);
	where->sorted = 0;
	ARRAY_EACH(range, where->ranges) {
		if (last && last->thread == range->thread && range->begin_ns <= last->end_ns)
			last->end_ns = MAX(last->end_ns, range->end_ns);
		else
			*(last = &where->ranges.items[where->sorted++]) = *range;
	}
	where->ranges.count = where->sorted;
}

/* A state or a wait need only reach into a kept span, and an async span only begin in one. */
static bool is_in_range(const struct where *where, const struct entry *entry)
{
	bool may_straddle = entry->kind == TRACEPROBE_EVENT_THREAD_STATE ||
			    entry->kind == TRACEPROBE_EVENT_WAIT;
	const struct range *time = &entry->range, *before;
	struct range key = { time->thread, may_straddle ? time->end_ns : time->begin_ns, 0 };
	size_t low = 0, high = where->sorted;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (compare_ranges(&where->ranges.items[middle], &key) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	before = low ? &where->ranges.items[low - 1] : NULL;
	return before && before->thread == time->thread &&
	       before->end_ns >=
		       (entry->kind == TRACEPROBE_EVENT_SPAN ? time->end_ns : time->begin_ns);
}

static bool is_kept(const struct where *where, const struct entry *entry)
{
	const struct parent *parent = table_find(&where->parents, TABLE_KEY(entry->parent_id));

	return entry->is_match || (parent && parent->is_kept) || is_in_range(where, entry);
}

/* Valid until the next. NULL after the last. */
static const struct entry *next_entry(struct where *where, uint64_t *offset)
{
	const struct entry *entry = *offset < tape_size(&where->tape)
					    ? tape_read(&where->tape, *offset, sizeof(*entry))
					    : NULL;
	size_t size = entry ? size_on_tape(entry->size) : 0;

	*offset += size;
	return entry ? tape_read(&where->tape, *offset - size, size) : NULL;
}

static void keep_parent(struct parent *parent, struct parent **pending)
{
	if (!parent || parent->is_kept)
		return;
	parent->is_kept = true;
	parent->next_kept = *pending;
	*pending = parent;
}

static int compare_parents(const void *left, const void *right, void *context)
{
	(void)context;
	return compare_ranges(*(void *const *)left, *(void *const *)right);
}

static void keep_parents_in(struct where *where, const struct range *range, struct parent **pending)
{
	struct parent **parents = (struct parent **)where->parents.items;
	size_t low = 0, high = where->parents.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (compare_ranges(&parents[middle]->range, range) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < where->parents.count && parents[low]->range.thread == range->thread &&
	       parents[low]->range.begin_ns <= range->end_ns;
	     low++)
		keep_parent(parents[low], pending);
}

/* Follows the links from what is kept, and from all that this keeps in turn. */
static void keep_linked(struct where *where)
{
	struct parent *pending = NULL;
	const struct entry *entry;

	for (uint64_t offset = 0; where->parents.count && (entry = next_entry(where, &offset));) {
		struct parent *parent = table_find(&where->parents, TABLE_KEY(entry->span_id));

		if (parent)
			parent->range = entry->range;
		if (parent && is_kept(where, entry))
			keep_parent(parent, &pending);
	}
	table_sort(&where->parents, compare_parents, NULL);
	while (pending) {
		const struct child *child = pending->children;

		for (pending = pending->next_kept; child; child = child->next) {
			keep_span(where, &child->span);
			keep_parent(table_find(&where->parents, TABLE_KEY(child->span.span_id)),
				    &pending);
			if (child->span.kind == TRACEPROBE_EVENT_SPAN)
				keep_parents_in(where, &child->span.range, &pending);
		}
	}
	sort_ranges(where);
}

static int flush(struct sink *sink, struct traceprobe_error *error)
{
	return tape_check(&SINK_OWNER(sink, struct where)->tape, error);
}

struct where *where_new(const char *const *conditions, struct traceprobe_error *error)
{
	struct where *where = calloc(1, sizeof(*where));
	int result = where ? 0 : error_no_memory(error);

	for (; where && !result && *conditions; conditions++)
		result = ARENA_PUSH(&where->arena, where->conditions, (struct condition){ 0 })
				 ? condition_parse(
					   &where->conditions.items[where->conditions.count - 1],
					   *conditions, error)
				 : error_no_memory(error);
	if (!result)
		return where;
	where_free(where);
	return NULL;
}

void where_free(struct where *where)
{
	if (!where)
		return;
	ARRAY_EACH(condition, where->conditions)
		condition_free(condition);
	arena_free(&where->arena);
	flow_repair_reset(&where->flows);
	tape_close(&where->tape);
	free(where);
}

struct sink *where_start(struct where *where, struct sink *next)
{
	where->sink = (struct sink){ .event = take_event, .flush = flush };
	where->next = next;
	return &where->sink;
}

static void warn_of_no_match(const struct where *where, const struct warnings *warnings)
{
	ARRAY_EACH(condition, where->conditions) {
		if (!condition->has_met_field && condition->field.kind == FIELD_ARGUMENT) {
			warnings_add(warnings,
				     "no span matches --where: none has an argument \"%s\"",
				     condition->field.key.data);
			return;
		}
	}
	warnings_add(warnings, "no span matches --where%s",
		     where->conditions.count > 1 ? ": one span must satisfy all the conditions"
						 : "");
}

/* Returns its probe hits. */
static uint32_t pass_on(struct where *where, const struct entry *entry)
{
	const char *bytes = (const char *)(entry + 1);
	struct traceprobe_event *event = &where->room.event;
	struct traceprobe_thread thread;

	if (!packed_thread_read(bytes + entry->event_size, entry->size - entry->event_size,
				&thread) ||
	    !packed_read(bytes, entry->event_size, &thread, &where->room))
		return 0;
	event->site = entry->site;
	event->flags = entry->flags;
	if (flow_repair_concerns(event))
		flow_repair_pass(&where->flows, event, where->next);
	else
		where->next->event(where->next, event);
	return event->hits;
}

int where_finish(struct where *where, uint64_t *hits, const struct warnings *warnings,
		 struct traceprobe_error *error)
{
	const struct entry *entry;

	sort_ranges(where);
	keep_linked(where);
	if (where->arena.exhausted)
		return error_no_memory(error);
	*hits = 0;
	for (uint64_t offset = 0; (entry = next_entry(where, &offset));)
		if (entry->kind == TRACEPROBE_EVENT_RENAME ||
		    entry->flags & TRACEPROBE_EVENT_NOTICE || is_kept(where, entry))
			*hits += pass_on(where, entry);
	if (!where->matches)
		warn_of_no_match(where, warnings);
	return tape_check(&where->tape, error);
}
