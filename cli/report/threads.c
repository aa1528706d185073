#include "report/threads.h"

#include <sys/param.h>

#include "must.h"
#include "report/causes.h"

#define NAME_WIDTH 24

static void print_splits(const struct tally *tally, size_t row_limit, struct screen *screen)
{
	size_t count = 0;

	TABLE_EACH(const struct thread_row *, row, tally->threads) {
		if (!row->has_states && !(row->last_ns && tally->waits.stacks.count))
			continue;
		if (!count)
			screen_put_title(screen, "Threads");
		if (count++ >= row_limit)
			continue;
		screen_put(screen, PLAIN, thread_label(&row->thread).text);
		screen_move_to(screen, MAX(screen->column + 1, NAME_WIDTH));
		causes_put_states(row->has_states ? row->state_ns : row->wait_ns,
				  row->last_ns - row->first_ns, NAME_WIDTH, screen);
		screen_end_line(screen);
	}
	if (count > row_limit) {
		screen_print(screen, DIM, "and %s more (see --top)",
			     word_of_count(count - row_limit).text);
		screen_end_line(screen);
	}
}

static void print_stretch(const struct stretch *stretch, uint64_t origin_ns, struct screen *screen)
{
	screen_put_right(screen, YELLOW, word_of_duration(stretch->duration_ns).text,
			 CAUSES_INDENT - 2);
	screen_move_to(screen, CAUSES_INDENT);
	screen_put(screen, BOLD, thread_label(&stretch->thread->thread).text);
	screen_put_item(screen, DIM,
			must_format("at %s", word_of_moment(stretch->begin_ns - origin_ns).text),
			CAUSES_INDENT);
	screen_end_line(screen);
	causes_print(&stretch->causes, stretch->duration_ns, CAUSES_INDENT, screen);
	causes_print_stack("busy in", stretch->causes.hot_path, CAUSES_INDENT, screen);
}

/* A pool's threads all wait in one place, which is shown once. */
static void print_stuck(const struct wait *wait, bool ends_group, uint64_t origin_ns,
			struct screen *screen)
{
	screen_put(screen, BOLD, thread_label(&wait->thread).text);
	screen_put_item(screen, PLAIN,
			must_format("%s since %s", causes_state_name(wait->state),
				    wait->before_attach
					    ? "before the attach"
					    : word_of_moment(wait->begin_ns - origin_ns).text),
			2);
	causes_put_wait_args(wait, 2, screen);
	screen_end_line(screen);
	if (ends_group)
		causes_print_stack("in", wait->stack, 2, screen);
}

void report_print_threads(const struct analysis *analysis, size_t row_limit, struct screen *screen)
{
	const struct activity *activity = &analysis->activity;
	uint64_t origin_ns = analysis->status.origin_ns;

	if (!tally_has_spans(analysis->tally))
		print_splits(analysis->tally, row_limit, screen);
	if (activity->stretches.count)
		screen_put_title(screen, "Longest busy stretches, between waits for work");
	ARRAY_EACH(stretch, activity->stretches)
		print_stretch(stretch, origin_ns, screen);
	if (activity->stuck.count)
		screen_put_title(screen, "Stuck threads, still waiting at the end");
	ARRAY_EACH(wait, activity->stuck)
		print_stuck(wait,
			    wait + 1 == activity->stuck.items + activity->stuck.count ||
				    wait[1].stack != wait->stack,
			    origin_ns, screen);
}
