/* traceprobe report */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "command.h"
#include "live.h"
#include "message.h"
#include "option.h"
#include "reading.h"
#include "report/print.h"

#define DEFAULT_TOP 10
#define LARGEST_TOP 1000

enum {
	OPTION_JSON = READING_FIRST_FREE_OPTION,
	OPTION_SORT,
	OPTION_TOP,
	OPTION_FOLDED,
	OPTION_COMPARE,
};

struct request {
	struct traceprobe_trace_options options;
	const char *baseline;
	enum sort_key sort;
	enum stack_kind stack_kind;
	uint64_t top;
	bool json, sorted;
};

static const char help[] =
	"Usage: traceprobe report [options] INPUT...\n"
	"\n"
	"Summarises a .tpr file or Chrome JSON: losses, each span name's times, the slowest spans and\n"
	"where their time went, and counters. \"-\" is standard input; several inputs are merged.\n"
	"\n"
	"Options:\n" READING_HELP
	"      --sort KEY           total (default), self, count, p50, p99, max or name\n"
	"      --top N              how many slowest spans and hottest functions (default 10)\n"
	"      --json               print JSON\n"
	"      --folded[=samples]   print stacks of spans, or of CPU samples, for a flame graph\n"
	"      --compare BASELINE   show what got slower since that trace\n"
	"\n"
	"Examples:\n"
	"  traceprobe report trace.tpr\n"
	"  traceprobe report -c http --sort p99 trace.json\n"
	"  traceprobe report --compare before.tpr after.tpr\n";

static int take_sort(struct request *request, const char *word)
{
	static const char *const keys[] = {
		[SORT_TOTAL] = "total", [SORT_SELF] = "self", [SORT_COUNT] = "count",
		[SORT_P50] = "p50",	[SORT_P99] = "p99",   [SORT_MAX] = "max",
		[SORT_NAME] = "name",
	};

	request->sorted = true;
	for (request->sort = 0; request->sort <= SORT_NAME; request->sort++)
		if (!strcasecmp(word, keys[request->sort]))
			return 0;
	return message_usage("report",
			     "cannot sort by \"%s\": use total, self, count, p50, p99, max or name",
			     word);
}

static int take_folded(struct request *request, const char *word)
{
	if (!word || !strcasecmp(word, "spans"))
		request->stack_kind = STACKS_OF_SPANS;
	else if (!strcasecmp(word, "samples"))
		request->stack_kind = STACKS_OF_SAMPLES;
	else
		return message_usage("report", "cannot fold \"%s\": use spans or samples", word);
	return 0;
}

static int take_option(struct request *request, int option, char *const *argv)
{
	switch (option) {
	case OPTION_JSON:
		request->json = true;
		return 0;
	case OPTION_SORT:
		return take_sort(request, optarg);
	case OPTION_TOP:
		if (option_parse_count(optarg, &request->top) && request->top <= LARGEST_TOP)
			return 0;
		return message_usage("report", "--top takes a number from 1 to %d, not \"%s\"",
				     LARGEST_TOP, optarg);
	case OPTION_FOLDED:
		return take_folded(request, optarg);
	case OPTION_COMPARE:
		request->baseline = optarg;
		return 0;
	default:
		return reading_take_option(&request->options, option, argv);
	}
}

/* NULL after a failure, for which `status` is set. */
static struct tally *read_tally(const struct request *request, const char *const *inputs,
				int *status)
{
	const char *label = inputs[1] ? "merged trace" : !strcmp(*inputs, "-") ? "stdin" : *inputs;
	struct tally *tally = tally_new(label, request->top, request->stack_kind);
	struct traceprobe_trace_options options = request->options;
	struct traceprobe_error error;
	int result;

	options.inputs = inputs;
	result = tally_read(tally, options, &error);
	live_erase();
	if (result == 0)
		return tally;
	tally_free(tally);
	*status = message_failure(&error);
	return NULL;
}

static int run(const struct request *request, const char *const *inputs)
{
	const char *const baseline_inputs[] = { request->baseline, NULL };
	int status = 0;
	struct tally *baseline =
		request->baseline ? read_tally(request, baseline_inputs, &status) : NULL;
	struct tally *tally = status ? NULL : read_tally(request, inputs, &status);
	const struct report report = { tally, baseline,
				       baseline && !request->sorted ? SORT_CHANGE : request->sort,
				       request->top };

	if (tally && request->stack_kind)
		report_print_folded(tally);
	else if (tally)
		(request->json ? report_print_json : report_print_text)(&report);
	tally_free(tally);
	tally_free(baseline);
	return status ?: message_finish_stdout();
}

static void free_request(struct request *request)
{
	reading_free(&request->options);
}

int report_main(int argc, char **argv)
{
	static const struct option known[] = {
		READING_LONG_OPTIONS,
		{ "json", no_argument, NULL, OPTION_JSON },
		{ "sort", required_argument, NULL, OPTION_SORT },
		{ "top", required_argument, NULL, OPTION_TOP },
		{ "folded", optional_argument, NULL, OPTION_FOLDED },
		{ "compare", required_argument, NULL, OPTION_COMPARE },
		{ 0 },
	};
	struct request request
		__attribute__((cleanup(free_request))) = { .options = reading_options(),
							   .top = DEFAULT_TOP };
	int option, status = 0;

	while (!status && (option = getopt_long(argc, argv, ":c:h", known, NULL)) != -1) {
		if (option == 'h')
			return option_show_help(help);
		status = take_option(&request, option, argv);
	}
	if (status)
		return status;
	if (optind == argc)
		return message_usage("report", "no input: name a trace");
	if (request.stack_kind && (request.json || request.baseline))
		return message_usage("report", "--folded does not go with --json or --compare");
	return run(&request, (const char *const *)argv + optind);
}
