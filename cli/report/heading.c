/* What the trace is, and every reason not to take the figures after it at face value. */
#include <string.h>

#include "report/print.h"

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

static void print_caveat(struct screen *screen, uint64_t count, const char *noun, const char *rest)
{
	if (!count)
		return;
	screen_print(screen, YELLOW, "! %s %s%s %s", word_of_count(count).text, noun, plural(count),
		     rest);
	screen_end_line(screen);
}

static void print_notice(const struct tally *tally, const struct mark *notice,
			 struct screen *screen)
{
	screen_print(screen, strcmp(notice->title.name, "crashed") != 0 ? YELLOW : RED, "! %s",
		     strcmp(notice->title.name, "lost") != 0 ? notice->title.name
							     : "events were lost");
	if (notice->count > 1)
		screen_print(screen, PLAIN, " %s times, first", word_of_count(notice->count).text);
	screen_print(screen, PLAIN, " at %s",
		     word_of_moment(notice->first_ns - tally->status.origin_ns).text);
	screen_move_to(screen, screen->column + 1);
	screen_put_args(screen, notice->args, notice->arg_count, 2);
	screen_end_line(screen);
}

static void print_caveats(const struct tally *tally, struct screen *screen)
{
	const struct traceprobe_trace_status *status = &tally->status;

	for (size_t i = 0; i < tally->notices.count; i++)
		print_notice(tally, tally->notices.records[i], screen);
	print_caveat(screen, status->uncertain_gaps, "place", "where events may be missing");
	print_caveat(screen, status->unmatched_ends, "end", "with no begin left out");
	print_caveat(screen, status->non_finite, "counter value", "left out as not finite");
	print_caveat(screen, status->unknown_events, "event", "of an unknown kind left out");
	if (status->min_duration_ns) {
		screen_print(screen, YELLOW, "! spans under %s were not recorded",
			     word_of_duration(status->min_duration_ns).text);
		screen_end_line(screen);
	}
	if (status->sample > 1) {
		screen_print(screen, YELLOW, "! only one outermost span in %s was recorded",
			     word_of_count(status->sample).text);
		screen_end_line(screen);
	}
}

void report_print_heading(const struct tally *tally, struct screen *screen)
{
	uint64_t events = tally->status.events, lost = tally->status.lost;
	uint32_t threads = tally->threads.count;

	if (lost) {
		screen_print(screen, RED, "! %s event%s lost (%s): counts and totals are too low",
			     word_of_count(lost).text, plural(lost),
			     word_of_share(lost, lost + events).text);
		screen_end_line(screen);
	}
	screen_put(screen, BOLD, tally->label);
	screen_move_to(screen, screen->column + 2);
	screen_make_room(screen, sizeof("1,000,000 events in 1.00ms on 10 threads, none lost"), 0);
	screen_print(screen, PLAIN, "%s event%s in %s on %s thread%s", word_of_count(events).text,
		     plural(events), word_of_duration(tally->last_ns - tally->first_ns).text,
		     word_of_count(threads).text, plural(threads));
	if (!lost && !tally->status.uncertain_gaps) {
		screen_put(screen, PLAIN, ", ");
		screen_put(screen, GREEN, "none lost");
	}
	screen_end_line(screen);
	print_caveats(tally, screen);
}
