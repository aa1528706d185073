/* Decides which of several -o each output option is meant for. */
#include <stdlib.h>
#include <string.h>

#include <traceprobe/format.h>

#include "message.h"
#include "must.h"
#include "option.h"
#include "record/options.h"

static char *default_target(const struct words *formats)
{
	const struct traceprobe_format *format =
		formats->count ? traceprobe_format_find(formats->items[0], NULL) : NULL;

	if (format && format->default_target)
		return must_format("%s", format->default_target);
	return must_format("trace-{pid}-{rotation}%s", format ? format->extension : ".json");
}

/*
 * As many formats as outputs pair up in order. Fewer are for the outputs whose names do not say:
 * one for all of those, or one for each.
 */
static int share_formats(struct record_options *options)
{
	const struct words *formats = &options->formats;
	bool in_pairs = formats->count == options->output_count, is_redundant = false;
	size_t takers = 0;

	for (size_t i = 0; formats->count && i < options->output_count; i++) {
		const struct traceprobe_format *named =
			in_pairs ? NULL : traceprobe_format_find(NULL, options->outputs[i].target);

		if (named &&
		    traceprobe_endpoint_kind(options->outputs[i].target) != TRACEPROBE_ENDPOINT_URL)
			is_redundant |= named == traceprobe_format_find(formats->items[0], NULL);
		else
			options->outputs[i].format = formats->items[takers++ % formats->count];
	}
	if (takers == formats->count || (formats->count == 1 && (takers || is_redundant)))
		return RECORD_GO_ON;
	return message_usage(
		"record",
		"it is not clear which output --format is for: give one --format for each -o");
}

static bool is_series(const char *target)
{
	return traceprobe_endpoint_kind(target) == TRACEPROBE_ENDPOINT_SERIES;
}

/* If no output can take them, all are offered them, and the library says what is wrong. */
static void share_series_options(struct record_options *options)
{
	const struct traceprobe_output_options *series = &options->series;
	bool any_series = false;

	for (size_t i = 0; i < options->output_count; i++)
		any_series |= is_series(options->targets.items[i]);
	for (size_t i = 0; i < options->output_count; i++) {
		const char *target = options->targets.items[i];

		if (is_series(target) || !any_series)
			options->outputs[i] = *series;
		else if ((series->flight_recorder_size || series->keep) &&
			 traceprobe_endpoint_kind(target) == TRACEPROBE_ENDPOINT_FILE &&
			 !option_names_stdout(target))
			message_print(
				"%s has no {rotation} in its name, so it takes the whole recording",
				target);
		options->outputs[i].size = sizeof(*series);
		options->outputs[i].target = target;
		options->outputs[i].slow_requests_ns = options->every.slow_requests_ns;
		options->outputs[i].redact = options->every.redact;
		options->outputs[i].service = options->every.service;
		options->outputs[i].reconnect = options->every.reconnect;
	}
}

int record_outputs_plan(struct record_options *options)
{
	struct words *targets = &options->targets;

	if (!targets->count) {
		options->default_target = default_target(&options->formats);
		words_add(targets, options->default_target);
	}
	for (size_t i = 0; i < targets->count; i++) {
		if (!option_names_stdout(targets->items[i]))
			continue;
		if (options->session.command_stdout_to_stderr)
			return message_usage("record",
					     "two outputs cannot share stdout: send one to a file");
		options->session.command_stdout_to_stderr = true;
	}
	options->output_count = targets->count;
	options->outputs = must_have(calloc(targets->count, sizeof(*options->outputs)));
	share_series_options(options);
	return share_formats(options);
}
