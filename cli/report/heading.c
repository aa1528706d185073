#include "report/heading.h"

#include <sys/param.h>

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

static void print_notice(const struct analysis *analysis, const struct instant_row *notice,
			 struct screen *screen)
{
	screen_print(screen, notice->notice == TRACEPROBE_NOTICE_CRASHED ? RED : YELLOW, "! %s",
		     notice->notice != TRACEPROBE_NOTICE_LOST ? notice->title.name
							      : "events were lost");
	if (notice->count > 1)
		screen_print(screen, PLAIN, " %s times, first", word_of_count(notice->count).text);
	screen_print(screen, PLAIN, " at %s",
		     word_of_moment(notice->first_ns - analysis->status.origin_ns).text);
	screen_move_to(screen, screen->column + 1);
	screen_put_args(screen, notice->args.items, notice->args.count, 2);
	screen_end_line(screen);
}

static void print_caveats(const struct analysis *analysis, struct screen *screen)
{
	const struct traceprobe_trace_status *status = &analysis->status;

	TABLE_EACH(const struct instant_row *, notice, analysis->tally->notices)
		print_notice(analysis, notice, screen);
	print_caveat(screen, status->uncertain_gaps, "place", "where events may be missing");
	print_caveat(screen, status->unmatched_ends, "end", "with no begin left out");
	print_caveat(screen, status->non_finite, "counter value", "left out as not finite");
	print_caveat(screen, status->unknown_events, "event", "of an unknown kind left out");
	TABLE_EACH(const struct span_row *, row, analysis->tally->spans)
		if (row->title.is_other)
			print_caveat(
				screen, row->durations.count + row->unfinished, "span",
				"past the limit on groups, in (other): try --normalize or --where");
	if (status->min_duration_ns) {
		screen_print(screen, YELLOW, "! spans under %s were not recorded",
			     word_of_duration(status->min_duration_ns).text);
		screen_end_line(screen);
	}
	if (status->sample > 1) {
		screen_print(screen, YELLOW, "! only one request in %s was recorded",
			     word_of_count(status->sample).text);
		screen_end_line(screen);
	}
}

void report_print_heading(const struct input *input, struct screen *screen)
{
	const struct analysis *analysis = &input->analysis;
	const struct tally *tally = analysis->tally;
	uint64_t events = analysis->status.events, lost = analysis->status.lost;
	uint64_t origin_ns = analysis->status.origin_ns;
	size_t threads = tally->threads.count;

	if (lost) {
		screen_print(screen, RED, "! %s event%s lost (%s): counts and totals are too low",
			     word_of_count(lost).text, plural(lost),
			     word_of_share(lost, lost + events).text);
		screen_end_line(screen);
	}
	screen_put(screen, BOLD, input->label);
	screen_move_to(screen, screen->column + 2);
	screen_make_room(screen, sizeof("1,000,000 events in 1.00ms on 10 threads, none lost"), 0);
	screen_print(screen, PLAIN, "%s event%s ", word_of_count(events).text, plural(events));
	if (input->from_ns && events)
		screen_print(screen, PLAIN, "from %s to",
			     word_of_moment(tally->first_ns - origin_ns).text);
	else
		screen_put(screen, PLAIN, "in");
	/* Moments count from the origin, which may be well before the first event. */
	screen_print(screen, PLAIN, " %s on %s thread%s",
		     word_of_duration_up(MAX(tally->last_ns, origin_ns) - origin_ns).text,
		     word_of_count(threads).text, plural(threads));
	if (!lost && !analysis->status.uncertain_gaps) {
		screen_put(screen, PLAIN, ", ");
		screen_put(screen, GREEN, "none lost");
	}
	screen_end_line(screen);
	print_caveats(analysis, screen);
}
