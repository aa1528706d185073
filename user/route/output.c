#include "route/output.h"

#include <string.h>

#include "route/flight.h"
#include "route/request_stage.h"
#include "route/rotation.h"
#include "support/cleanup.h"
#include "support/clock.h"
#include "support/writeback.h"

/* Advances are up to 50 ms apart, and these leave room for that within 200 ms and one second. */
#define LIVE_FLUSH_NS (20 * NS_PER_MS)
#define FILE_FLUSH_NS (500 * NS_PER_MS)
#define HTTP_FLUSH_NS NS_PER_S

struct progress {
	char path[PATH_MAX];
	uint64_t parts, events, lost;
	bool failed;
	struct traceprobe_error error;
};

struct output {
	struct output_host lent, host; /* the second peeks through the request stage */
	char *service;
	struct sink *sink;
	struct request_stage requests;
	struct parts parts;
	struct rotation rotation;
	struct flight *flight; /* takes the place of the rotation, if there is one */
	bool takes_records;
	struct writeback writeback; /* of those */

	uint64_t flush_interval_ns;
	uint64_t flushed_at_ns;
	uint64_t flushed_part;
	uint64_t flushed_state;

	pthread_mutex_t lock; /* for the two below; never held across a write */
	struct progress published;
	char reported_path[PATH_MAX]; /* stays put while the caller of output_status reads it */
};

static void publish(struct output *output)
{
	const struct parts *parts = &output->parts;
	struct progress *progress = &output->published;
	struct hit_counts counts = parts_counts(parts);
	uint64_t given = parts->closed_events + (parts->sink ? parts->summary.events : 0);
	LOCKED(&output->lock);

	snprintf(progress->path, sizeof(progress->path), "%s",
		 parts->count || !parts->endpoint.is_series ? parts->endpoint.path
							    : parts->endpoint.target);
	progress->parts = parts->count;
	progress->events = counts.saved;
	progress->lost = parts->session ? parts->session->lost : 0;
	if (output->flight)
		progress->lost += flight_lost(output->flight);
	else if (parts->failed && parts->session && parts->session->events > given)
		progress->lost += counts.lost + parts->session->events - given;
	else
		progress->lost += counts.lost;
	if (parts->failed && !progress->failed) {
		progress->error = parts->error;
		progress->failed = true;
	}
}

static int check_options(const struct traceprobe_output_options *options,
			 const struct endpoint *endpoint, struct traceprobe_error *error)
{
	bool rotates = options->rotate_size || options->rotate_time_ns;

	if (options->triggers && *options->triggers && !options->flight_recorder_size)
		return error_usage(error,
				   "a trigger needs a flight recorder: add --flight-recorder SIZE");
	if (rotates && options->flight_recorder_size)
		return error_usage(
			error,
			"a flight recorder writes one file for each window: leave out --rotate-size and --rotate-time");
	if ((rotates || options->keep || options->resume || options->flight_recorder_size) &&
	    !endpoint->is_series)
		return error_usage(
			error,
			"%s writes several files, and \"%s\" cannot name them: give a path with {rotation}, such as 'trace-{rotation}.json'",
			options->flight_recorder_size ? "a flight recorder" : "rotation",
			endpoint->path);
	return 0;
}

static int claim(struct output *output, struct traceprobe_error *error)
{
	struct parts *parts = &output->parts;
	bool is_plain = !parts->destination.gzip;
	int result = endpoint_claim(&parts->endpoint, error);

	if (result < 0 && parts->reconnects && error->fault != TRACEPROBE_FAULT_USAGE) {
		warnings_add(&output->host.warnings, "%s; trying again", error->message);
		parts->error = *error;
	} else if (result < 0) {
		return result;
	}
	if (isatty(parts->endpoint.fd) && !(is_plain && parts->format->is_text))
		return error_usage(
			error,
			"binary data would garble the terminal: send \"%s\" to a file or a pipe",
			parts->endpoint.target);
	output->flush_interval_ns =
		parts->endpoint.http ? HTTP_FLUSH_NS
		: parts->endpoint.is_stored && !(is_plain && parts->format->is_lines)
			? FILE_FLUSH_NS
			: LIVE_FLUSH_NS;
	/* A flight recorder has no file until its first window, but now knows it can make one. */
	return output->flight ? endpoint_release(&parts->endpoint, error) : 0;
}

static void peek_open_spans(void *context, struct sink *sink)
{
	const struct output *output = context;

	request_stage_peek(&output->requests, output->lent.peek_open_spans, output->lent.context,
			   sink);
}

static int choose_sink(struct output *output, const struct traceprobe_output_options *options,
		       struct traceprobe_error *error)
{
	struct parts *parts = &output->parts;

	rotation_init(&output->rotation, parts, options);
	if (options->flight_recorder_size && !(output->flight = flight_open(parts, options, error)))
		return -1;
	output->sink = request_stage_init(
		&output->requests, options, parts->format->shows_ids, &output->host.warnings,
		output->flight ? flight_sink(output->flight) : &output->rotation.sink);
	output->takes_records = parts->format->takes_records && !parts->endpoint.is_series &&
				!parts->reconnects && output->sink == &output->rotation.sink;
	return output->sink ? 0 : error_no_memory(error);
}

static int set_up(struct output *output, const struct traceprobe_output_options *options,
		  struct traceprobe_error *error)
{
	struct parts *parts = &output->parts;

	if (endpoint_init(&parts->endpoint, options->target, &output->host, error) < 0 ||
	    check_options(options, &parts->endpoint, error) < 0)
		return -1;
	parts->format =
		format_choose(options->format, options->target, &parts->destination.gzip, error);
	if (!parts->format)
		return -1;
	if (!options->format && parts->endpoint.kind != TRACEPROBE_ENDPOINT_SOCKET)
		format_check_extension(options->target, &output->host.warnings);
	if (options->service &&
	    !(parts->destination.service = output->service = strdup(options->service)))
		return error_no_memory(error);
	parts->endpoint.format = parts->format;
	parts->endpoint.keep = options->keep;
	parts->reconnects =
		options->reconnect && parts->endpoint.kind == TRACEPROBE_ENDPOINT_SOCKET;
	if (choose_sink(output, options, error) < 0 ||
	    (options->resume && endpoint_resume(&parts->endpoint, error) < 0))
		return -1;
	return claim(output, error);
}

struct output *output_open(const struct traceprobe_output_options *options,
			   const struct output_host *host, struct traceprobe_error *error)
{
	struct output *output = calloc(1, sizeof(*output));

	if (!output) {
		error_no_memory(error);
		return NULL;
	}
	output->host = output->lent = *host;
	output->host.peek_open_spans = peek_open_spans;
	output->host.context = output;
	pthread_mutex_init(&output->lock, NULL);
	if (set_up(output, options, error) < 0) {
		output_free(output);
		return NULL;
	}
	publish(output);
	return output;
}

/* A new file is made a valid trace at once, in case we are killed before the first flush. */
static void flush_new_file(struct output *output)
{
	if (output->parts.endpoint.is_stored)
		parts_flush(&output->parts);
}

void output_start(struct output *output, const struct trace_summary *summary)
{
	const struct trace_summary *passed = request_stage_open(&output->requests, summary);

	output->parts.session = passed ?: summary;
	if (!passed)
		parts_check(&output->parts, error_no_memory(&output->parts.error));
	if (output->takes_records)
		parts_prepare(&output->parts);
	else if (!output->flight)
		rotation_start(&output->rotation);
	flush_new_file(output);
	publish(output);
}

struct sink *output_sink(struct output *output)
{
	return output->takes_records ? NULL : output->sink;
}

/* Records are counted after they are passed here, so these are the ones already written. */
static void count_records(struct parts *parts)
{
	if (!parts->failed)
		parts->closed_events = parts->closed.saved = parts->session->events;
}

void output_write_records(struct output *output, const void *records, size_t size)
{
	struct parts *parts = &output->parts;

	count_records(parts);
	if (!parts->failed)
		parts_check(parts,
			    destination_write(&parts->destination, records, size, &parts->error));
	if (parts->endpoint.is_stored)
		writeback_advance(&output->writeback, parts->endpoint.fd, parts->destination.size);
}

static void flush_if_due(struct output *output)
{
	struct parts *parts = &output->parts;
	uint64_t now_ns = clock_now();
	/* Within a part each term only grows, so the sum stands still only if all do. */
	uint64_t state = parts->taken + parts->summary.events + parts->summary.lost;

	if (parts->count == output->flushed_part &&
	    (state == output->flushed_state ||
	     now_ns - output->flushed_at_ns < output->flush_interval_ns))
		return;
	output->flushed_part = parts->count;
	output->flushed_state = state;
	output->flushed_at_ns = now_ns;
	parts_flush(parts);
}

void output_advance(struct output *output, uint64_t now_ns)
{
	request_stage_flush(&output->requests);
	if (output->takes_records)
		count_records(&output->parts);
	else if (output->flight)
		flight_advance(output->flight, now_ns);
	else
		rotation_advance(&output->rotation, now_ns);
	flush_if_due(output);
	if (output->parts.sink && destination_is_hung_up(&output->parts.destination))
		parts_hang_up(&output->parts);
	publish(output);
}

bool output_can_rotate(const struct output *output)
{
	return output->parts.endpoint.is_series && !output->flight;
}

bool output_can_snapshot(const struct output *output)
{
	return output->flight;
}

void output_rotate(struct output *output)
{
	if (!output_can_rotate(output))
		return;
	rotation_next(&output->rotation);
	flush_new_file(output);
	publish(output);
}

void output_snapshot(struct output *output)
{
	if (!output->flight)
		return;
	flight_snapshot(output->flight);
	publish(output);
}

/* A capture that could not be finished holds what a reader makes of it. */
static void finish_records(struct output *output)
{
	struct parts *parts = &output->parts;
	int64_t saved;

	count_records(parts);
	if (!parts->failed || !parts->endpoint.is_stored)
		return;
	saved = output->host.note_failure(parts->endpoint.fd,
					  parts->session->events + parts->session->lost);
	if (saved >= 0)
		parts->closed_events = parts->closed.saved = (uint64_t)saved;
}

void output_finish(struct output *output)
{
	struct parts *parts = &output->parts;
	int refused;

	request_stage_close(&output->requests);
	if (output->takes_records)
		finish_records(output);
	else if (output->flight)
		flight_finish(output->flight);
	else
		rotation_finish(&output->rotation);
	format_tell_left_out(parts->format, parts->endpoint.path, parts->left_out,
			     &output->host.warnings);
	refused = writeback_end(&output->writeback);
	if (refused)
		parts_check(parts,
			    destination_fail(&parts->destination, -refused, parts_error(parts)));
	parts_check(parts, endpoint_release(&parts->endpoint, parts_error(parts)));
	publish(output);
}

void output_status(const struct output *output, struct traceprobe_output_status *status)
{
	struct output *shared = (struct output *)output;
	const struct progress *progress = &output->published;
	LOCKED(&shared->lock);

	if (strcmp(output->reported_path, progress->path) != 0)
		memcpy(shared->reported_path, progress->path, sizeof(progress->path));
	*status = (struct traceprobe_output_status){
		.size = sizeof(*status),
		.path = output->reported_path,
		.format = output->parts.format->about.name,
		.parts = progress->parts,
		.events = progress->events,
		.lost = progress->lost,
		.error = progress->failed ? &progress->error : NULL,
	};
}

void output_free(struct output *output)
{
	if (!output)
		return;
	request_stage_close(&output->requests);
	request_stage_free(&output->requests);
	parts_end(&output->parts);
	flight_free(output->flight);
	endpoint_destroy(&output->parts.endpoint);
	pthread_mutex_destroy(&output->lock);
	free(output->service);
	free(output);
}
