/* traceprobe convert */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include <traceprobe/format.h>

#include "command.h"
#include "live.h"
#include "message.h"
#include "option.h"
#include "reading.h"

enum {
	OPTION_FORMAT = READING_FIRST_FREE_OPTION,
	OPTION_SERVICE,
	OPTION_SLOW_REQUESTS,
	OPTION_REDACT,
};

static const char help[] =
	"Usage: traceprobe convert [options] INPUT... -o OUTPUT\n"
	"\n"
	"Converts, merges, cuts or repairs traces. An input is a .tpr file, Chrome JSON from any\n"
	"tool or a .cpuprofile, plain or gzipped; \"-\" is standard input. Several inputs become one\n"
	"timeline.\n"
	"\n"
	"Options:\n"
	"  -o, --output OUTPUT      a path, a URL, or \"-\"; a file is replaced only on success\n"
	"      --format FORMAT      json, tpr, perfetto, ctf, text, ndjson, pprof, rows or otlp\n"
	"                           (default: by the extension, or else json; for a URL, otlp)\n"
	"      --service NAME       the service's name in rows and otlp\n"
	"      --slow-requests TIME keep only requests that failed or lasted this long, whole\n"
	"      --redact GLOB        leave out the values of arguments with such keys; may be repeated\n" READING_HELP
	"\n"
	"Examples:\n"
	"  traceprobe convert trace.tpr -o trace.pftrace\n"
	"  traceprobe convert server.tpr node_trace.1.log -o all.json\n"
	"  traceprobe convert -c http --from 2s --to 2.5s trace.tpr -o slice.json\n";

static int convert(const struct traceprobe_trace_options *options, const char *output,
		   const char *format)
{
	struct traceprobe_trace_status status = { .size = sizeof(status) };
	struct traceprobe_error error;
	char shown[1024] = "standard output";
	int result;

	if (option_names_stdout(output))
		live_leave_stdout_alone();
	/* A URL has no draft to remove, and Ctrl-C must end a retry at once. */
	if (traceprobe_endpoint_kind(output) != TRACEPROBE_ENDPOINT_URL)
		reading_catch_signals();
	result = traceprobe_trace_convert(options, output, format, &status, &error);
	live_erase();
	reading_honour_signal();
	if (result < 0)
		return message_failure(&error);
	if (strcmp(output, "-") != 0)
		traceprobe_endpoint_show(output, shown, sizeof(shown));
	message_print("wrote %s: %" PRIu64 " events, %" PRIu64 " lost", shown, status.events,
		      status.lost);
	return EXIT_SUCCESS;
}

int convert_main(int argc, char **argv)
{
	static const struct option known[] = {
		READING_LONG_OPTIONS,
		{ "output", required_argument, NULL, 'o' },
		{ "format", required_argument, NULL, OPTION_FORMAT },
		{ "service", required_argument, NULL, OPTION_SERVICE },
		{ "slow-requests", required_argument, NULL, OPTION_SLOW_REQUESTS },
		{ "redact", required_argument, NULL, OPTION_REDACT },
		{ 0 },
	};
	struct traceprobe_trace_options options __attribute__((cleanup(reading_free))) =
		reading_options();
	const char *output = NULL, *format = NULL;
	int option, status = 0;

	while (!status && (option = getopt_long(argc, argv, ":c:o:h", known, NULL)) != -1) {
		if (option == 'h')
			return option_show_help(help);
		if (option == 'o' && output)
			return message_usage("convert",
					     "-o is given twice, but there is one output");
		if (option == 'o')
			output = optarg;
		else if (option == OPTION_FORMAT)
			format = optarg;
		else if (option == OPTION_SERVICE)
			options.service = optarg;
		else if (option == OPTION_SLOW_REQUESTS)
			status = reading_take_time("--slow-requests", &options.slow_requests_ns,
						   argv);
		else if (option == OPTION_REDACT)
			reading_take_word(&options.redact);
		else
			status = reading_take_option(&options, option, argv);
	}
	if (status)
		return status;
	if (optind == argc)
		return message_usage("convert", "no input: name a trace");
	if (!output)
		return message_usage("convert", "no output: give -o FILE, or -o - for stdout");
	options.inputs = (const char *const *)argv + optind;
	return convert(&options, output, format);
}
