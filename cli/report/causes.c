/* The slowest single spans, each with its arguments and where its time went. */
#include <stdlib.h>
#include <sys/param.h>

#include "must.h"
#include "report/print.h"

#define INDENT 9
#define BAR_WIDTH 20
#define MOST_CAUSES 3
#define SHARES (THREAD_STATES + 1)

/* Each has a shade of its own, so that the bar can be read without colour. */
static const struct {
	const char *label, *shade;
	enum style style;
} looks[SHARES] = {
	[TRACEPROBE_THREAD_RUNNING] = { "on CPU", "█", GREEN },
	[TRACEPROBE_THREAD_RUNNABLE] = { "waiting for a CPU", "▓", YELLOW },
	[TRACEPROBE_THREAD_SLEEPING] = { "asleep", "░", BLUE },
	[TRACEPROBE_THREAD_BLOCKED] = { "blocked", "▒", RED },
	[THREAD_STATES] = { "not recorded", "·", DIM },
};

/* Takes the text over. */
static void put_item(struct screen *screen, enum style style, char *text)
{
	screen_move_to(screen, screen->column + 2);
	screen_make_room(screen, screen_measure(text), INDENT);
	screen_put(screen, style, text);
	free(text);
}

static void print_states(const struct slow_span *slow, struct screen *screen)
{
	uint64_t shares[SHARES], whole = 0, sum = 0;
	size_t drawn = 0;

	for (size_t i = 0; i < THREAD_STATES; i++)
		whole += shares[i] = slow->state_ns[i];
	if (!whole)
		return;
	shares[THREAD_STATES] = slow->duration_ns - MIN(whole, slow->duration_ns);
	whole += shares[THREAD_STATES];
	screen_move_to(screen, INDENT);
	for (size_t i = 0; i < SHARES; i++)
		for (sum += shares[i];
		     (double)drawn + 0.5 < (double)sum / (double)whole * BAR_WIDTH; drawn++)
			screen_put(screen, looks[i].style, looks[i].shade);
	for (size_t i = 0; i < SHARES; i++)
		if (shares[i] > whole / 100)
			put_item(screen, looks[i].style,
				 must_format("%s %s", looks[i].label,
					     word_of_duration(shares[i]).text));
	screen_end_line(screen);
}

static char *describe_call(const struct slow_span *slow, const struct cause *call)
{
	char *times = must_format(" ×%s", word_of_count(call->count).text);
	char *asleep = must_format(" (asleep %s)", word_of_duration(call->asleep_ns).text);
	char *text = must_format("%s%s %s%s", call->name, call->count > 1 ? times : "",
				 word_of_duration(call->total_ns).text,
				 call->asleep_ns > slow->duration_ns / 100 ? asleep : "");

	free(times);
	free(asleep);
	return text;
}

static char *describe_function(const struct slow_span *slow, const struct cause *function)
{
	return must_format("%s %s", function->name,
			   word_of_share(function->count, slow->samples).text);
}

static void print_causes(const struct slow_span *slow, const struct table *table, const char *label,
			 char *(*describe)(const struct slow_span *, const struct cause *),
			 struct screen *screen)
{
	struct cause **causes;

	if (!table->count)
		return;
	causes = slowest_causes(table);
	screen_move_to(screen, INDENT);
	screen_put(screen, DIM, label);
	for (size_t i = 0; i < MOST_CAUSES && causes[i]; i++)
		put_item(screen, PLAIN, describe(slow, causes[i]));
	screen_end_line(screen);
	free(causes);
}

static void print_slow_span(const struct tally *tally, const struct slow_span *slow,
			    struct screen *screen)
{
	const struct title *title = &slow->name->title;
	const struct thread_tally *thread = slow->thread;

	screen_put_right(screen, YELLOW, word_of_duration(slow->duration_ns).text, INDENT - 2);
	screen_move_to(screen, INDENT);
	if (*title->category)
		screen_print(screen, DIM, "%s ", title->category);
	screen_put(screen, BOLD, title->name);
	put_item(screen, DIM,
		 must_format("%sat %s on %s%s%d", slow->name->is_async ? "async, " : "",
			     word_of_moment(slow->begin_ns - tally->status.origin_ns).text,
			     thread->name, *thread->name ? "/" : "thread ", thread->tid));
	screen_move_to(screen, screen->column + 2);
	screen_put_args(screen, slow->args, slow->arg_count, INDENT);
	screen_end_line(screen);
	print_states(slow, screen);
	print_causes(slow, &slow->calls, "system calls", describe_call, screen);
	print_causes(slow, &slow->functions, "hottest", describe_function, screen);
}

void report_print_slowest(const struct tally *tally, struct screen *screen)
{
	if (!tally->slow_count)
		return;
	screen_end_line(screen);
	screen_put(screen, BOLD, "Slowest spans");
	screen_end_line(screen);
	for (size_t i = 0; i < tally->slow_count; i++)
		print_slow_span(tally, &tally->slowest[i], screen);
}
