#include "report/verdict.h"

#include <stdlib.h>

#include "message.h"
#include "must.h"
#include "report/screen.h"

#define EXIT_GATE 3

static struct word word_of_figure(const struct gate *gate, uint64_t value)
{
	return gate->statistic == STATISTIC_COUNT ? word_of_count(value) : word_of_duration(value);
}

static char *describe_row(const struct title *title)
{
	char *text = must_format("%s", title->name);

	for (uint32_t i = 0; i < title->by.count; i++) {
		char *value = screen_show_value(&title->by.items[i]);
		char *longer = must_format("%s %s=%s", text, title->by.items[i].key.data, value);

		free(value);
		free(text);
		text = longer;
	}
	return text;
}

static void print_breach(const struct gate *gate, const struct breach *breach)
{
	static const char *const reasons[] = {
		[BREACH_NO_SPAN] = "the trace has no finished span of that name",
		[BREACH_NO_BASELINE] = "the baseline has no such span to compare with",
		[BREACH_TOO_MANY_GROUPS] = "some spans are in (other): narrow the trace with -c or "
					   "--where, or use --normalize",
	};
	char *row;

	if (breach->kind != BREACH_LIMIT) {
		message_print("--fail-if '%s' fails: %s", gate->text, reasons[breach->kind]);
		return;
	}
	row = describe_row(&breach->row->title);
	message_print("--fail-if '%s' fails: %s of %s is %s%s%s", gate->text, gate->statistic_name,
		      row, word_of_figure(gate, breach->value).text,
		      gate->is_change ? ", and was " : "",
		      gate->is_change ? word_of_figure(gate, breach->before).text : "");
	free(row);
}

static bool is_whole(const struct input *input)
{
	const struct traceprobe_trace_status *status = &input->analysis.status;

	if (status->lost)
		message_print(
			"--fail-if fails: %s lost %s events, so its figures cannot be trusted",
			input->label, word_of_count(status->lost).text);
	else if (status->uncertain_gaps)
		message_print(
			"--fail-if fails: events of %s may be missing, so its figures cannot be "
			"trusted",
			input->label);
	return !status->lost && !status->uncertain_gaps;
}

int report_judge(const struct report *report, const struct gate *gates, size_t count)
{
	bool passes = true;

	if (!count)
		return 0;
	for (size_t i = 0; i < count; i++)
		passes &= gate_check(&gates[i], report->trace.analysis.tally, report->changes,
				     print_breach);
	passes &= is_whole(&report->trace);
	passes &= is_whole(&report->baseline);
	return passes ? 0 : EXIT_GATE;
}
