/* traceprobe report */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "command.h"
#include "live.h"
#include "message.h"
#include "must.h"
#include "option.h"
#include "page/page.h"
#include "reading.h"
#include "report/folded.h"
#include "report/json.h"
#include "report/text.h"
#include "report/verdict.h"

#define DEFAULT_TOP 10
#define DEFAULT_TOP_OF_PAGE 20
#define LARGEST_TOP 1000

enum {
	OPTION_JSON = READING_FIRST_FREE_OPTION,
	OPTION_SORT,
	OPTION_TOP,
	OPTION_FOLDED,
	OPTION_COMPARE,
	OPTION_BY,
	OPTION_NORMALIZE,
	OPTION_TREE,
	OPTION_OUTLIERS,
	OPTION_FAIL_IF,
};

enum stack_kind {
	STACKS_NONE,
	STACKS_OF_SPANS,
	STACKS_OF_SAMPLES,
	STACKS_OF_WAITS,
};

struct settings {
	struct traceprobe_trace_options options;
	struct analysis_options analysis;
	struct gate *gates;
	size_t gate_count;
	const char *baseline, *page;
	enum sort_key sort;
	enum stack_kind stack_kind;
	uint64_t top;
	bool json, sorted, tree;
};

static const char help[] =
	"Usage: traceprobe report [options] INPUT...\n"
	"\n"
	"Summarises a .tpr file or Chrome JSON: losses, each span name's times, the slowest spans and\n"
	"where their time went, and counters. \"-\" is standard input; several inputs are merged.\n"
	"\n"
	"Options:\n" READING_HELP
	"      --by KEY[,KEY...]    a row for each value of an argument, thread or process\n"
	"      --normalize          in those values, numbers, ids and quoted literals become ?\n"
	"      --sort KEY           total (default), self, count, p50, p99, max or name\n"
	"      --top N              how many slowest spans, requests and functions (default 10)\n"
	"      --tree               show the slowest requests as trees, with their critical path\n"
	"      --outliers NAME      show what sets that span's slowest 1% apart\n"
	"      --json               print JSON\n"
	"  -o, --output FILE.html   write one page that needs no network\n"
	"      --folded[=KIND]      print stacks for a flame graph: spans (default), samples or waits\n"
	"      --compare BASELINE   show what got slower since that trace\n"
	"      --fail-if RULE       exit with status 3 if it holds: 'handle: p99 > 20ms'; may be repeated\n"
	"\n"
	"Examples:\n"
	"  traceprobe report trace.tpr\n"
	"  traceprobe report -c http --sort p99 trace.json\n"
	"  traceprobe report --compare before.tpr after.tpr\n";

static int take_sort(struct settings *settings, const char *word)
{
	static const char *const keys[] = {
		[SORT_TOTAL] = "total", [SORT_SELF] = "self", [SORT_COUNT] = "count",
		[SORT_P50] = "p50",	[SORT_P99] = "p99",   [SORT_MAX] = "max",
		[SORT_NAME] = "name",
	};

	settings->sorted = true;
	for (settings->sort = 0; settings->sort <= SORT_NAME; settings->sort++)
		if (!strcasecmp(word, keys[settings->sort]))
			return 0;
	return message_usage("report",
			     "cannot sort by \"%s\": use total, self, count, p50, p99, max or name",
			     word);
}

static int take_folded(struct settings *settings, const char *word)
{
	if (!word || !strcasecmp(word, "spans"))
		settings->stack_kind = STACKS_OF_SPANS;
	else if (!strcasecmp(word, "samples"))
		settings->stack_kind = STACKS_OF_SAMPLES;
	else if (!strcasecmp(word, "waits"))
		settings->stack_kind = STACKS_OF_WAITS;
	else
		return message_usage("report", "cannot fold \"%s\": use spans, samples or waits",
				     word);
	return 0;
}

static int take_page(struct settings *settings, const char *path)
{
	const char *extension = strrchr(path, '.') ?: "";

	settings->page = path;
	if (!strcmp(path, "-") || !strcasecmp(extension, ".html") || !strcasecmp(extension, ".htm"))
		return 0;
	return message_usage(
		"report",
		"-o writes a page, and \"%s\" does not end in .html: for the text, redirect it with >",
		path);
}

static int take_option(struct settings *settings, int option, char *const *argv)
{
	struct traceprobe_error error;

	switch (option) {
	case OPTION_JSON:
		settings->json = true;
		return 0;
	case OPTION_SORT:
		return take_sort(settings, optarg);
	case OPTION_TOP:
		if (option_parse_count(optarg, &settings->top) && settings->top <= LARGEST_TOP)
			return 0;
		return message_usage("report", "--top takes a number from 1 to %d, not \"%s\"",
				     LARGEST_TOP, optarg);
	case OPTION_FOLDED:
		return take_folded(settings, optarg);
	case OPTION_COMPARE:
		settings->baseline = optarg;
		return 0;
	case 'o':
		return take_page(settings, optarg);
	case OPTION_BY:
		return group_keys_add(&settings->analysis.tally.by, optarg, &error) < 0
			       ? message_failure(&error)
			       : 0;
	case OPTION_NORMALIZE:
		settings->analysis.tally.normalize = true;
		return 0;
	case OPTION_TREE:
		settings->tree = true;
		return 0;
	case OPTION_OUTLIERS:
		settings->analysis.outliers = optarg;
		return 0;
	case OPTION_FAIL_IF:
		settings->gates =
			must_grow(settings->gates, settings->gate_count, sizeof(struct gate));
		return gate_parse(&settings->gates[settings->gate_count++], optarg, &error) < 0
			       ? message_failure(&error)
			       : 0;
	default:
		return reading_take_option(&settings->options, option, argv);
	}
}

static int read_input(const struct settings *settings, const char *const *paths,
		      struct input *input)
{
	struct traceprobe_trace_options trace = settings->options;
	struct traceprobe_error error;
	int result;

	input->label = paths[1] ? "merged trace" : !strcmp(*paths, "-") ? "stdin" : *paths;
	input->from_ns = trace.from_ns;
	trace.inputs = paths;
	result = analysis_read(&input->analysis, &settings->analysis, trace, &error);
	live_erase();
	return result < 0 ? message_failure(&error) : 0;
}

static void print_folded(const struct input *input, enum stack_kind kind)
{
	static const char *const lacks[] = {
		[STACKS_OF_SPANS] = "spans on a thread, so there is nothing to fold",
		[STACKS_OF_SAMPLES] = "samples: record with -c '*,kernel.cpu'",
		[STACKS_OF_WAITS] = "waits: record with -c '*,kernel.wait'",
	};
	const struct analysis *analysis = &input->analysis;
	const struct call_tree *tree = kind == STACKS_OF_SPANS	   ? &analysis->span_stacks
				       : kind == STACKS_OF_SAMPLES ? &analysis->tally->samples
								   : &analysis->tally->waits;

	if (analysis->status.lost)
		message_print("%" PRIu64 " events were lost, so the weights are too low",
			      analysis->status.lost);
	if (!tree->stacks.count)
		message_print("%s has no %s", input->label, lacks[kind]);
	report_print_folded(tree);
}

static void print_json(const struct report *report)
{
	json_t *root = report_as_json(report);

	json_dumpf(root, stdout, JSON_INDENT(2));
	putchar('\n');
	json_decref(root);
}

/* Of the keys and the name that the options give. Returns a status. */
static int check_names(const struct report *report)
{
	const struct analysis *analysis = &report->trace.analysis;
	const struct group_keys *by = &report->options.tally.by;

	for (uint32_t i = 0; i < by->count; i++)
		if (!(analysis->tally->grouping.keys_met >> i & 1))
			message_print("--by: no span has an argument \"%.*s\"",
				      (int)by->fields[i].key.size, by->fields[i].key.data);
	if (!report->options.outliers || analysis->outliers.count)
		return 0;
	message_print(
		"--outliers: no finished span is named \"%s\": see the names in a plain report",
		report->options.outliers);
	return EXIT_FAILURE;
}

static void free_report(struct report *report)
{
	analysis_free(&report->trace.analysis);
	analysis_free(&report->baseline.analysis);
}

static int run(const struct settings *settings, const char *const *paths)
{
	const char *const baseline[] = { settings->baseline, NULL };
	struct report report
		__attribute__((cleanup(free_report))) = { .options = settings->analysis };
	int status = *baseline ? read_input(settings, baseline, &report.baseline) : 0;

	if (status || (status = read_input(settings, paths, &report.trace)))
		return status;
	if (*baseline)
		report.changes = must_have(
			order_changes(report.baseline.analysis.tally, report.trace.analysis.tally,
				      settings->sorted ? settings->sort : SORT_CHANGE));
	order_spans(report.trace.analysis.tally, settings->sort);
	status = check_names(&report);
	if (status)
		return status;
	if (settings->page)
		status = page_write(&report, settings->page);
	else if (settings->stack_kind)
		print_folded(&report.trace, settings->stack_kind);
	else
		(settings->json ? print_json : report_print_text)(&report);
	status = status ?: message_finish_stdout();
	return status ?: report_judge(&report, settings->gates, settings->gate_count);
}

static int settle_options(struct settings *settings)
{
	struct analysis_options *analysis = &settings->analysis;

	if (settings->stack_kind && (settings->json || settings->baseline || settings->tree ||
				     analysis->outliers || analysis->tally.by.count))
		return message_usage("report", "--folded does not go with --json, --compare, "
					       "--tree, --outliers or --by");
	if (settings->page && (settings->json || settings->stack_kind))
		return message_usage(
			"report", "-o writes a page: redirect --json or --folded with > instead");
	if (analysis->tally.normalize && !analysis->tally.by.count)
		return message_usage("report", "--normalize changes the values of --by: add that, "
					       "as in --by query");
	for (size_t i = 0; i < settings->gate_count; i++)
		if (settings->gates[i].is_change && !settings->baseline)
			return message_usage(
				"report",
				"--fail-if \"%s\" limits a change: add --compare BASELINE",
				settings->gates[i].text);
	analysis->tally.slowest = settings->top
					  ?: settings->page ? DEFAULT_TOP_OF_PAGE
							    : DEFAULT_TOP;
	analysis->requests = settings->tree || settings->page ? analysis->tally.slowest : 0;
	analysis->span_stacks = settings->page || settings->stack_kind == STACKS_OF_SPANS;
	return 0;
}

static void free_settings(struct settings *settings)
{
	reading_free(&settings->options);
	for (size_t i = 0; i < settings->gate_count; i++)
		gate_free(&settings->gates[i]);
	free(settings->gates);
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
		{ "by", required_argument, NULL, OPTION_BY },
		{ "normalize", no_argument, NULL, OPTION_NORMALIZE },
		{ "tree", no_argument, NULL, OPTION_TREE },
		{ "outliers", required_argument, NULL, OPTION_OUTLIERS },
		{ "fail-if", required_argument, NULL, OPTION_FAIL_IF },
		{ "output", required_argument, NULL, 'o' },
		{ 0 },
	};
	struct settings settings
		__attribute__((cleanup(free_settings))) = { .options = reading_options() };
	int option, status = 0;

	while (!status && (option = getopt_long(argc, argv, ":c:ho:", known, NULL)) != -1) {
		if (option == 'h')
			return option_show_help(help);
		status = take_option(&settings, option, argv);
	}
	if (status)
		return status;
	if (optind == argc)
		return message_usage("report", "no input: name a trace");
	return settle_options(&settings) ?: run(&settings, (const char *const *)argv + optind);
}
