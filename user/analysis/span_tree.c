#include "analysis/span_tree.h"

#include <sys/param.h>
#include <utlist.h>

struct member {
	struct member *children, *next;
	struct interval interval;
	struct detail detail;
	struct bookmark bookmark;
	uint64_t reach_ns, critical_ns;
	bool is_critical;
};

struct builder {
	struct tally *tally;
	struct span_tree *tree;
	struct periods *periods; /* NULL for commands */
	ARRAY(struct member) members;
	size_t room; /* for more nodes in this request */
};

struct candidate {
	uint8_t trace_id[16];
	uint64_t duration_ns;
};

static uint64_t duration_of(const struct interval *interval)
{
	return interval->end_ns - interval->begin_ns;
}

static const struct span_row *row_of(const struct tally *tally, const struct interval *interval)
{
	return interval->kind <= INTERVAL_ASYNC_SPAN ? tally->spans.items[interval->subject] : NULL;
}

/* Fills the table with the ids of the traces that have the longest spans. */
static void choose_traces(struct tally *tally, size_t count, struct table *chosen)
{
	struct candidate *best = arena_alloc(&tally->arena, count * sizeof(*best));

	if (!best)
		return;
	JOURNAL_EACH(cursor, &tally->journal) {
		const struct span_row *row = row_of(tally, &cursor.interval);
		struct candidate span = { .duration_ns = duration_of(&cursor.interval) + 1 };
		struct candidate *slot = best;

		if (!row || row->source != SPAN_OF_PROGRAM || cursor.interval.unfinished ||
		    span.duration_ns <= best[count - 1].duration_ns)
			continue;
		memcpy(span.trace_id, cursor.detail.trace_id, sizeof(span.trace_id));
		while (slot < best + count - 1 &&
		       memcmp(slot->trace_id, span.trace_id, sizeof(span.trace_id)) != 0)
			slot++;
		if (slot->duration_ns >= span.duration_ns)
			continue;
		for (; slot > best && slot[-1].duration_ns < span.duration_ns; slot--)
			*slot = slot[-1];
		*slot = span;
	}
	for (size_t i = 0; i < count && best[i].duration_ns; i++)
		table_get(&tally->arena, chosen, TABLE_KEY(best[i].trace_id), 0);
}

static void gather(struct builder *builder, const struct cursor *cursor)
{
	__auto_type members = &builder->members;
	uint64_t *least_ns = &builder->tree->least_ns;

	while (members->count == TREE_MOST_SPANS) {
		*least_ns = MAX(*least_ns, 1) + MIN(*least_ns, UINT64_MAX - *least_ns);
		members->count = 0;
		for (size_t i = 0; i < TREE_MOST_SPANS; i++)
			if (duration_of(&members->items[i].interval) > *least_ns)
				members->items[members->count++] = members->items[i];
	}
	if (duration_of(&cursor->interval) >= *least_ns)
		(void)ARENA_PUSH(&builder->tally->arena, *members,
				 (struct member){ .interval = cursor->interval,
						  .detail = cursor->detail,
						  .bookmark = cursor->bookmark });
}

static int compare_ids(const void *left, const void *right)
{
	const struct detail *a = &((const struct member *)left)->detail;
	const struct detail *b = &((const struct member *)right)->detail;

	return LARGER_FIRST(a->span_id, b->span_id);
}

/* Returns the roots: those whose parent is not here. No root leads to a circle of parents. */
static struct member *link_members(struct builder *builder)
{
	struct member *all = builder->members.items, *roots = NULL;
	size_t count = builder->members.count;

	if (count)
		qsort(all, count, sizeof(*all), compare_ids);
	ARRAY_EACH(member, builder->members) {
		const struct member key = { .detail.span_id = member->detail.parent_id };
		struct member *parent = bsearch(&key, all, count, sizeof(*all), compare_ids);

		if (parent && parent != member)
			LL_PREPEND(parent->children, member);
		else
			LL_PREPEND(roots, member);
	}
	return roots;
}

static int latest_first(const struct member *a, const struct member *b)
{
	return LARGER_FIRST(a->reach_ns, b->reach_ns);
}

static int longest_first(const struct member *a, const struct member *b)
{
	return LARGER_FIRST(a->reach_ns - a->interval.begin_ns, b->reach_ns - b->interval.begin_ns);
}

/* A child on another thread may end after its parent. */
static void find_reach(struct member *member, size_t level)
{
	struct member *child;

	member->reach_ns = member->interval.end_ns;
	if (level > TREE_MOST_LEVELS)
		return;
	LL_FOREACH(member->children, child) {
		find_reach(child, level + 1);
		member->reach_ns = MAX(member->reach_ns, child->reach_ns);
	}
	LL_SORT(member->children, latest_first);
}

/*
 * A span that was already running when a flow came to it, such as a caller that awaits the answer,
 * takes the request over only where its parent ends. Another host's clock may just be behind.
 */
static uint64_t takes_over_at(const struct member *child, const struct member *parent)
{
	bool was_running = child->interval.begin_ns < parent->interval.begin_ns &&
			   !(child->detail.flags & TRACEPROBE_EVENT_REMOTE_PARENT);

	return was_running ? parent->interval.end_ns : child->interval.begin_ns;
}

static void find_critical_path(struct member *member, uint64_t begin_ns, size_t level)
{
	uint64_t at_ns = member->reach_ns;
	struct member *child;

	member->is_critical = true;
	LL_FOREACH(level < TREE_MOST_LEVELS ? member->children : NULL, child) {
		uint64_t from_ns = MAX(takes_over_at(child, member), begin_ns);

		if (child->reach_ns > at_ns || child->reach_ns < from_ns)
			continue;
		member->critical_ns += at_ns - child->reach_ns;
		find_critical_path(child, from_ns, level + 1);
		at_ns = from_ns;
	}
	member->critical_ns += at_ns - begin_ns;
}

static struct kept_span keep_member(struct tally *tally, const struct member *member)
{
	const struct interval *interval = &member->interval;
	const struct thread_row *thread = tally->threads.items[interval->thread];
	struct kept_span span = { &row_of(tally, interval)->title,
				  thread->thread,
				  thread->number,
				  interval->begin_ns,
				  duration_of(interval),
				  .span_id = member->detail.span_id };
	struct unpacked room;
	const struct traceprobe_event *event =
		journal_read(&tally->journal, member->bookmark, &room);

	memcpy(span.trace_id, member->detail.trace_id, sizeof(span.trace_id));
	if (event)
		span.args = copy_args(&tally->arena, event->args, event->arg_count);
	return span;
}

/* A node, and the spans that are yet to become its children. */
struct draft {
	struct node node;
	const struct member *slowest;
	struct member *members, *children;
	struct draft *next;
};

static void draft_add(struct draft *draft, struct member *member)
{
	const struct interval *span = &member->interval;
	struct node *node = &draft->node;
	struct member *child, *next;

	if (!node->count || duration_of(span) > duration_of(&draft->slowest->interval))
		draft->slowest = member;
	node->begin_ns = node->count++ ? MIN(node->begin_ns, span->begin_ns) : span->begin_ns;
	node->end_ns = MAX(node->end_ns, span->end_ns);
	node->reach_ns = MAX(node->reach_ns, member->reach_ns);
	node->total_ns += duration_of(span);
	node->self_ns += member->detail.self_ns;
	node->unfinished += span->unfinished;
	node->failed += (member->detail.flags & TRACEPROBE_EVENT_FAILED) != 0;
	node->is_critical |= member->is_critical;
	node->critical_ns += member->critical_ns;
	LL_FOREACH_SAFE(member->children, child, next)
		LL_PREPEND(draft->children, child);
	LL_PREPEND(draft->members, member);
}

static int by_row(const struct member *a, const struct member *b)
{
	return LARGER_FIRST(a->interval.subject, b->interval.subject);
}

static int largest_first(const struct draft *a, const struct draft *b)
{
	return LARGER_FIRST(a->node.total_ns, b->node.total_ns);
}

static int earliest_first(const struct node *a, const struct node *b)
{
	return LARGER_FIRST(b->begin_ns, a->begin_ns);
}

/* Folds a list of siblings. The largest comes first. */
static struct draft *fold(struct builder *builder, struct member *siblings)
{
	struct draft *drafts = NULL, *draft = NULL;
	struct member *member, *next;

	LL_SORT(siblings, by_row);
	LL_FOREACH_SAFE(siblings, member, next) {
		if (!draft || !builder->periods || by_row(draft->slowest, member)) {
			draft = arena_alloc(&builder->tally->arena, sizeof(*draft));
			if (!draft)
				break;
			LL_PREPEND(drafts, draft);
		}
		draft_add(draft, member);
	}
	LL_SORT(drafts, largest_first);
	return drafts;
}

static struct node *finish(struct builder *builder, struct draft *draft, size_t level)
{
	struct draft *children = fold(builder, draft->children), *child, *next;
	struct node *node = &draft->node;
	const struct member *member;

	node->slowest = keep_member(builder->tally, draft->slowest);
	LL_FOREACH(draft->members, member)
		if (builder->periods && builder->tally->has_kernel_events &&
		    member->interval.kind == INTERVAL_SPAN)
			periods_add(builder->tally, builder->periods,
				    (struct period){ PERIOD_NO_SPANS, member->interval.thread,
						     member->interval.begin_ns,
						     member->interval.end_ns,
						     .causes = &node->causes });
	LL_FOREACH_SAFE(children, child, next) {
		if (level < TREE_MOST_LEVELS && builder->room) {
			struct node *inner;

			builder->room--;
			inner = finish(builder, child, level + 1);
			LL_PREPEND(node->children, inner);
		} else {
			node->more_children += child->node.count;
			arena_release(&builder->tally->arena, child);
		}
	}
	LL_SORT(node->children, earliest_first);
	return node;
}

static void build(struct builder *builder, size_t count)
{
	struct member *roots = link_members(builder), *root, *next;
	struct node **link = &builder->tree->roots;

	LL_FOREACH(roots, root)
		find_reach(root, 1);
	LL_SORT(roots, longest_first);
	LL_FOREACH_SAFE(roots, root, next) {
		struct draft *draft =
			count-- ? arena_alloc(&builder->tally->arena, sizeof(*draft)) : NULL;

		if (!draft)
			break;
		find_critical_path(root, root->interval.begin_ns, 1);
		draft_add(draft, root);
		builder->room = TREE_MOST_NODES - 1;
		*link = finish(builder, draft, 1);
		link = &(*link)->next;
	}
	arena_release(&builder->tally->arena, builder->members.items);
}

void span_tree_of_requests(struct tally *tally, size_t count, struct span_tree *tree,
			   struct periods *periods)
{
	struct builder builder = { .tally = tally, .tree = tree, .periods = periods };
	struct table chosen = { 0 };

	/* More than are wanted, since a request that is handed on outlasts its longest span. */
	choose_traces(tally, count * 4, &chosen);
	JOURNAL_EACH(cursor, &tally->journal)
		if (row_of(tally, &cursor.interval) &&
		    table_find(&chosen, TABLE_KEY(cursor.detail.trace_id)))
			gather(&builder, &cursor);
	build(&builder, count);
}

void span_tree_of_commands(struct tally *tally, struct span_tree *tree)
{
	struct builder builder = { .tally = tally, .tree = tree };
	bool has_any = false;

	TABLE_EACH(const struct span_row *, row, tally->spans)
		has_any |= row->source == SPAN_OF_PROCESS;
	if (!has_any)
		return;
	JOURNAL_EACH(cursor, &tally->journal)
		if (cursor.interval.kind == INTERVAL_ASYNC_SPAN &&
		    row_of(tally, &cursor.interval)->source == SPAN_OF_PROCESS)
			gather(&builder, &cursor);
	build(&builder, TREE_MOST_NODES);
}
