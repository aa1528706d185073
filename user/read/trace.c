/* The public functions: source -> selection -> a format or the caller. */
#include <sys/param.h>
#include <sys/stat.h>

#include "analysis/where.h"
#include "decode/relink.h"
#include "read/merge.h"
#include "read/replacement.h"
#include "read/selection.h"
#include "requests/requests.h"
#include "route/peer.h"
#include "support/cleanup.h"
#include "support/options.h"
#include "support/text.h"
#include "write/http.h"

struct reading {
	struct traceprobe_trace_options options;
	struct traceprobe_error unwanted_error;
	struct job job;
	struct selection *selection;
	struct where *where; /* or NULL */
	struct source source;
	struct trace_summary summary;
	mode_t denied; /* to those who may not read some input */
};

struct listener {
	struct sink sink;
	traceprobe_event_fn *on_event;
	void *context;
};

static void end_reading(struct reading *reading)
{
	source_close(&reading->source);
	if (reading->where)
		where_free(reading->where);
	selection_free(reading->selection);
}

static bool identify(const char *path, int dash_fd, struct stat *status)
{
	return (strcmp(path, "-") != 0 ? stat(path, status) : fstat(dash_fd, status)) == 0;
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Finds a missing or repeated input before any time goes into reading the others. */
static int check_inputs(struct reading *reading)
{
	struct traceprobe_error *error = reading->job.error;
	struct numbering seen __attribute__((cleanup(numbering_free))) = { 0 };

	for (const char *const *path = reading->options.inputs; path && *path; path++) {
		struct stat status;
		uint32_t number;

		if (!identify(*path, STDIN_FILENO, &status))
			return input_cannot_open(*path, error);
		if (S_ISREG(status.st_mode))
			reading->denied |= (status.st_mode & S_IRGRP ? 0 : S_IRWXG) |
					   (status.st_mode & S_IROTH ? 0 : S_IRWXO);
		if (!numbering_add(&seen, (uint64_t[]){ status.st_dev, status.st_ino },
				   sizeof(uint64_t[2]), &number))
			return error_no_memory(error);
		if (number < path - reading->options.inputs)
			return error_usage(error,
					   "%s is given twice, which would double its events",
					   input_name(*path));
	}
	return seen.texts.count ? 0 : error_usage(error, "no input: name a trace");
}

static int begin_reading(struct reading *reading, const struct traceprobe_trace_options *theirs,
			 struct traceprobe_error *error)
{
	struct traceprobe_trace_options *options = &reading->options;
	struct job *job = &reading->job;
	int result;

	job->error = error ?: &reading->unwanted_error;
	result = options_import(options, sizeof(*options), theirs, job->error);
	if (result < 0)
		return result;
	job->warnings = (struct warnings){ options->on_warning, options->context };
	job->on_progress = options->on_progress;
	if (options->where && *options->where &&
	    !(reading->where = where_new(options->where, job->error)))
		return -job->error->errnum;
	reading->selection = selection_new(options, job);
	return reading->selection ? check_inputs(reading) : -job->error->errnum;
}

static int open_inputs(struct reading *reading)
{
	int result = merge_open(&reading->source, reading->options.inputs, &reading->job);

	if (!result)
		reading->summary = *source_summary(&reading->source);
	return result;
}

static int play(struct reading *reading, struct sink *sink)
{
	struct sink *first = selection_start(reading->selection, reading->summary.origin_ns, sink);
	struct sink *relink = NULL;
	int result;

	if (reading->where)
		first = where_start(reading->where, first);
	if (reading->options.needs_trace_ids &&
	    !(relink = relink_open(first, source_summary(&reading->source))))
		return error_no_memory(reading->job.error);
	result = source_play(&reading->source, relink ?: first, &reading->job);
	relink_free(relink);
	reading->summary = *source_summary(&reading->source);
	if (!result && reading->where)
		result = where_finish(reading->where, &reading->summary.events,
				      &reading->job.warnings, reading->job.error);
	return result ?: selection_finish(reading->selection, &reading->summary);
}

static int export_status(const struct reading *reading, struct traceprobe_trace_status *theirs)
{
	const struct trace_summary *summary = &reading->summary;
	const struct traceprobe_trace_status status = {
		.origin_ns = summary->origin_ns,
		.min_duration_ns = summary->min_duration_ns,
		.sample = summary->sample,
		.events = summary->events,
		.lost = summary->lost,
		.unmatched_ends = summary->unmatched_ends,
		.non_finite = summary->non_finite,
		.uncertain_gaps = summary->uncertain_gaps,
		.unknown_events = summary->unknown_events,
	};

	if (theirs && options_export(theirs, &status, sizeof(status)) < 0)
		return error_usage(reading->job.error,
				   "the status has no size: set .size to its sizeof");
	return 0;
}

static void tell_listener(struct sink *sink, const struct traceprobe_event *event)
{
	const struct listener *listener = SINK_OWNER(sink, struct listener);

	listener->on_event(listener->context, event);
}

static int flush_listener(struct sink *sink, struct traceprobe_error *error)
{
	(void)sink;
	(void)error;
	return 0;
}

int traceprobe_trace_read(const struct traceprobe_trace_options *options,
			  traceprobe_event_fn *on_event, struct traceprobe_trace_status *status,
			  struct traceprobe_error *error)
{
	struct reading reading __attribute__((cleanup(end_reading))) = { 0 };
	int result = begin_reading(&reading, options, error) ?: open_inputs(&reading);
	struct listener listener = { { .event = tell_listener, .flush = flush_listener },
				     on_event,
				     reading.options.context };

	return result ?: play(&reading, &listener.sink) ?: export_status(&reading, status);
}

static int check_output(const struct reading *reading, const char *output)
{
	struct stat target, input;

	if (!output || !*output)
		return error_usage(reading->job.error, "no output: name a file, or \"-\"");
	if (peer_is_named_by(output))
		return error_usage(
			reading->job.error,
			"only record sends to a socket such as %s: give -o -, and pipe it there",
			output);
	if (!identify(output, STDOUT_FILENO, &target) || !S_ISREG(target.st_mode))
		return 0;
	for (const char *const *path = reading->options.inputs; *path; path++)
		if (identify(*path, STDIN_FILENO, &input) && is_same_file(&input, &target))
			return error_usage(reading->job.error,
					   "the output is also an input (%s): name another output",
					   input_name(*path));
	return 0;
}

static void warn_of_cut_request(void *job, const struct traceprobe_event *notice)
{
	if (notice->args[0].value.u == 1)
		warnings_add(&((const struct job *)job)->warnings,
			     "too many requests are open at once to hold them all: those marked "
			     "\"request cut\" may be quick, or not whole");
}

static int write_trace(struct reading *reading, const struct format *format,
		       struct destination *destination)
{
	struct traceprobe_error *error = reading->job.error;
	const struct request_options requests = { .slow_ns = reading->options.slow_requests_ns,
						  .redact = reading->options.redact,
						  .on_notice = warn_of_cut_request,
						  .context = &reading->job };
	struct trace_summary *summary = &reading->summary;
	struct sink *sink;
	int result;

	destination->service = reading->options.service;
	sink = format->open(destination, summary, error);
	if (!sink)
		return -error->errnum;
	reading->options.needs_trace_ids |= format->shows_ids && !requests.slow_ns;
	sink = requests_open(sink, source_summary(&reading->source), &requests);
	if (!sink)
		return error_no_memory(error);
	result = play(reading, sink);
	if (!result) {
		result = sink->close(sink, error);
		summary->events -= MIN(summary->events,
				       destination->left_out_hits + destination->dropped_hits);
		summary->lost += destination->dropped_hits;
		if (!result)
			format_tell_left_out(format, destination->name, destination->left_out_hits,
					     &reading->job.warnings);
		return result;
	}
	/* What has gone down a pipe must not pass for the whole trace. */
	summary->uncertain_gaps++;
	sink->close(sink, &reading->unwanted_error);
	return result;
}

static int send_trace(struct reading *reading, const struct format *format, const char *url)
{
	struct traceprobe_error *error = reading->job.error;
	struct destination to = {
		.fd = -1, .http = http_open(url, format->http, &reading->job.warnings, error)
	};
	int result, closed;

	if (!to.http)
		return -error->errnum;
	to.name = http_name(to.http);
	result = open_inputs(reading) ?: write_trace(reading, format, &to);
	closed = http_close(to.http, result ? NULL : error);
	return result ?: closed;
}

int traceprobe_trace_convert(const struct traceprobe_trace_options *options, const char *output,
			     const char *format_name, struct traceprobe_trace_status *status,
			     struct traceprobe_error *error)
{
	struct reading reading __attribute__((cleanup(end_reading))) = { 0 };
	struct replacement file __attribute__((cleanup(replacement_close))) = { 0 };
	int result = begin_reading(&reading, options, error) ?: check_output(&reading, output);
	const struct format *format;

	if (result < 0)
		return result;
	error = reading.job.error;
	format = format_choose(format_name, output, &file.destination.gzip, error);
	if (!format)
		return -error->errnum;
	if (traceprobe_endpoint_kind(output) == TRACEPROBE_ENDPOINT_URL)
		return send_trace(&reading, format, output) ?: export_status(&reading, status);
	if (!format_name)
		format_check_extension(output, &reading.job.warnings);
	file.denied = reading.denied;
	result = replacement_open(&file, output, format->is_folder, error) ?: open_inputs(&reading);
	if (!result)
		result = write_trace(&reading, format, &file.destination);
	return result ?: export_status(&reading, status) ?: replacement_commit(&file, error);
}
