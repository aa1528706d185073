#include "report/tree.h"

#include <string.h>
#include <sys/param.h>

#include "must.h"
#include "report/causes.h"
#include "support/text.h"

#define BAR_WIDTH 16
#define NARROWEST_WITH_BARS 72
#define BRANCH "│ "

struct drawing {
	struct screen *screen;
	const struct node *root;
	bool is_request;
	uint64_t least_ns; /* shorter children are only counted */
	char branches[TREE_MOST_LEVELS * sizeof(BRANCH)];
};

static size_t place_of(const struct node *root, uint64_t time_ns)
{
	double part = (double)(MAX(time_ns, root->begin_ns) - root->begin_ns) /
		      (double)MAX(root->reach_ns - root->begin_ns, 1);

	return (size_t)(MIN(part, 1) * (BAR_WIDTH - 0.001));
}

static void put_bar(const struct drawing *drawing, const struct node *node)
{
	size_t first = place_of(drawing->root, node->begin_ns);
	size_t last = place_of(drawing->root, node->end_ns), start = drawing->screen->column;
	bool is_marked = drawing->is_request && node->is_critical;

	if (drawing->screen->width >= NARROWEST_WITH_BARS) {
		screen_move_to(drawing->screen, start + first);
		for (size_t i = first; i <= last; i++)
			screen_put(drawing->screen, is_marked ? YELLOW : CYAN,
				   node->count > 1 ? "┅" : "━");
		screen_move_to(drawing->screen, start + BAR_WIDTH + 1);
	}
	screen_put(drawing->screen, YELLOW, is_marked ? "* " : "  ");
}

/* Names its thread, unless that is the parent's. */
static void put_figures(const struct node *node, const struct node *parent, size_t indent,
			struct screen *screen)
{
	const struct thread_name *thread = &node->slowest.thread;

	if (node->count > 1)
		screen_print(screen, PLAIN, " ×%s, longest %s", word_of_count(node->count).text,
			     word_of_duration(node->slowest.duration_ns).text);
	if (node->unfinished)
		screen_put_item(screen, YELLOW, must_format("unfinished"), indent);
	if (node->failed)
		screen_put_item(screen, RED, must_format("failed"), indent);
	if (!parent || parent->slowest.thread.tid != thread->tid ||
	    parent->slowest.thread.pid != thread->pid)
		screen_put_item(screen, DIM, must_format("on %s", thread_label(thread).text),
				indent);
	for (int state = TRACEPROBE_THREAD_RUNNABLE; state < THREAD_STATES; state++)
		if (node->causes.state_ns[state] > node->total_ns / 20)
			screen_put_item(
				screen, BLUE,
				must_format("%s %s", causes_state_name(state),
					    word_of_duration(node->causes.state_ns[state]).text),
				indent);
}

/* A wait is in each span around it, and is shown at the innermost. */
static bool is_shown_below(const struct node *node, const struct wait *wait)
{
	for (const struct node *child = node->children; child; child = child->next)
		TABLE_EACH(const struct cause *, cause, child->causes.waits)
			if (cause->wait && cause->wait->begin_ns == wait->begin_ns &&
			    cause->wait->thread.tid == wait->thread.tid)
				return true;
	return false;
}

static void print_more(const struct drawing *drawing, uint64_t count, size_t column)
{
	if (!count)
		return;
	screen_move_to(drawing->screen, column);
	screen_print(drawing->screen, DIM, "%s└ and %s more", drawing->branches,
		     word_of_count(count).text);
	screen_end_line(drawing->screen);
}

static void print_node(struct drawing *drawing, const struct node *node, const struct node *parent)
{
	const struct kept_span *span = &node->slowest;
	struct screen *screen = drawing->screen;
	char *end = strchr(drawing->branches, 0);
	uint64_t more = node->more_children;
	size_t column, indent;

	screen_put_right(screen, PLAIN, word_of_duration(node->total_ns).text, CAUSES_INDENT - 2);
	screen_move_to(screen, CAUSES_INDENT);
	put_bar(drawing, node);
	column = screen->column;
	screen_print(screen, DIM, "%s%s", drawing->branches,
		     !parent	  ? ""
		     : node->next ? "├ "
				  : "└ ");
	indent = MIN(screen->column + 2, screen->width / 2);
	if (drawing->is_request && *span->title->category)
		screen_print(screen, DIM, "%s ", span->title->category);
	screen_put(screen, BOLD, span->title->name);
	put_figures(node, drawing->is_request ? parent : node, indent, screen);
	screen_move_to(screen, screen->column + 2);
	/* The tree itself shows what these headers say. */
	for (uint32_t i = 0; i < span->args.count; i++)
		if (!text_begins(span->args.items[i].key, TEXT("traceparent")))
			screen_put_args(screen, &span->args.items[i], 1, indent);
	screen_end_line(screen);
	TABLE_EACH(const struct cause *, cause, node->causes.waits)
		if (cause->wait && causes_is_notable(cause, drawing->root->total_ns) &&
		    !is_shown_below(node, cause->wait))
			causes_print_waits(cause, indent, screen);
	stpcpy(end, !parent ? "" : node->next ? BRANCH : "  ");
	for (const struct node *child = node->children; child; child = child->next)
		if (child->total_ns >= drawing->least_ns)
			print_node(drawing, child, node);
		else
			more += child->count;
	print_more(drawing, more, column);
	*end = 0;
}

static void print_cut(const struct span_tree *tree, struct screen *screen)
{
	if (!tree->least_ns)
		return;
	screen_print(screen, YELLOW, "! too many spans for the trees: those under %s are left out",
		     word_of_duration_up(tree->least_ns).text);
	screen_end_line(screen);
}

void report_print_requests(const struct analysis *analysis, struct screen *screen)
{
	screen_put_title(screen, analysis->requests.roots
					 ? "Slowest requests (* is the critical path)"
					 : "No request has a finished span");
	print_cut(&analysis->requests, screen);
	for (const struct node *root = analysis->requests.roots; root; root = root->next) {
		screen_end_line(screen);
		screen_put_right(screen, YELLOW,
				 word_of_duration(root->reach_ns - root->begin_ns).text,
				 CAUSES_INDENT - 2);
		screen_move_to(screen, CAUSES_INDENT);
		screen_print(screen, DIM, "from %s, trace %s",
			     word_of_moment(root->begin_ns - analysis->status.origin_ns).text,
			     word_of_trace_id(root->slowest.trace_id).text);
		screen_end_line(screen);
		print_node(&(struct drawing){ screen, root, .is_request = true }, root, NULL);
	}
}

static size_t count_nodes(const struct node *node, uint64_t least_ns)
{
	size_t count = 0;

	for (; node; node = node->next)
		if (node->total_ns >= least_ns)
			count += 1 + count_nodes(node->children, least_ns);
	return count;
}

void report_print_commands(const struct analysis *analysis, size_t row_limit, struct screen *screen)
{
	const struct node *roots = analysis->commands.roots;
	struct drawing drawing = { .screen = screen };
	size_t more = 0;

	if (count_nodes(roots, 0) < 2)
		return;
	while (drawing.least_ns < UINT64_MAX / 2 &&
	       count_nodes(roots, drawing.least_ns) > row_limit)
		drawing.least_ns += drawing.least_ns / 16 + 1;
	screen_put_title(screen, "Commands");
	print_cut(&analysis->commands, screen);
	for (drawing.root = roots; drawing.root; drawing.root = drawing.root->next)
		if (drawing.root->total_ns >= drawing.least_ns)
			print_node(&drawing, drawing.root, NULL);
		else
			more++;
	print_more(&drawing, more, CAUSES_INDENT);
}
