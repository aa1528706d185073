#include "report/outliers.h"

#include <stdlib.h>

#include "must.h"
#include "report/causes.h"

#define COLUMN 9

static struct word word_of_side(const struct finding *finding, double figure)
{
	return finding->kind <= FINDING_FUNCTION ? word_of_share((uint64_t)(figure * 1e6), 1000000)
						 : word_of_duration((uint64_t)figure);
}

static char *describe(const struct finding *finding)
{
	char *value, *text;

	switch (finding->kind) {
	case FINDING_FUNCTION:
		return must_format("of samples are in %s", finding->name);
	case FINDING_SPAN:
		return must_format("in span %s", finding->name);
	case FINDING_SYSCALL:
		return must_format("in system call %s", finding->name);
	case FINDING_STATE:
		return must_format("%s", causes_state_name(finding->state));
	case FINDING_WAIT:
		return must_format("in these waits, which in all the slow ones were:");
	default:
		value = screen_show_value(&finding->value);
		text = must_format("have %s%s%s", finding->name,
				   finding->kind == FINDING_VALUE ? "=" : " ≥ ", value);
		free(value);
		return text;
	}
}

static void print_line(enum style style, const char *slow, const char *rest, char *text,
		       struct screen *screen)
{
	screen_put_right(screen, style, slow, COLUMN);
	screen_put_right(screen, style == YELLOW ? PLAIN : style, rest, COLUMN);
	screen_put_item(screen, PLAIN, text, 2);
	screen_end_line(screen);
}

void report_print_outliers(const struct analysis *analysis, const char *name, struct screen *screen)
{
	const struct outliers *outliers = &analysis->outliers;

	screen_end_line(screen);
	screen_print(screen, BOLD, "Outliers of %s", name);
	if (outliers->slow_count)
		screen_print(screen, PLAIN, ": the slowest %s of %s, from %s up",
			     word_of_count(outliers->slow_count).text,
			     word_of_count(outliers->count).text,
			     word_of_duration(outliers->least_slow_ns).text);
	screen_end_line(screen);
	if (outliers->slow_count) {
		print_line(BOLD, "slowest", "the rest", must_format("%s", ""), screen);
		print_line(PLAIN, word_of_duration((uint64_t)outliers->slow_mean_ns).text,
			   word_of_duration((uint64_t)outliers->rest_mean_ns).text,
			   must_format("on average"), screen);
	}
	ARRAY_EACH(finding, outliers->findings) {
		print_line(YELLOW, word_of_side(finding, finding->slow).text,
			   word_of_side(finding, finding->rest).text, describe(finding), screen);
		if (finding->wait)
			causes_print_waits(finding->wait, 2 * COLUMN + 4, screen);
	}
	if (outliers->findings.count)
		return;
	screen_put(
		screen, PLAIN,
		outliers->slow_count < 3
			? "Among so few, nothing stands out: record more of them."
			: "No argument, child, wait or function explains them: nothing stands out.");
	screen_end_line(screen);
}
