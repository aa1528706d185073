#include "stack_text.h"

const char *event_arg_text(const json_t *event, const char *key)
{
	return json_string_value(event_arg(event, key)) ?: "";
}

const char *stack_text(const json_t *event, const char *key)
{
	const json_t *frames = event_arg(event, key);
	static char text[1 << 18];
	char *to = stpcpy(text, " ");

	for (size_t i = 0; i < json_array_size(frames); i++)
		to = stpcpy(stpcpy(to, json_string_value(json_array_get(frames, i))), " ");
	return format("%s", text);
}

json_t *events_through(const struct trace *trace, const char *category, const char *frames)
{
	json_t *events = trace_select(trace, NULL, NULL);

	for (size_t i = json_array_size(events); i--;) {
		const json_t *event = json_array_get(events, i);

		if (strcmp(event_text(event, "cat"), category) != 0 ||
		    !strstr(stack_text(event, "stack"), frames))
			json_array_remove(events, i);
	}
	return events;
}

json_t *wait_through(const struct trace *trace, const char *state, const char *frames)
{
	json_t *waits = events_through(trace, "kernel.wait", frames), *longest = NULL;

	for (size_t i = 0; i < json_array_size(waits); i++) {
		json_t *wait = json_array_get(waits, i);

		if (!strcmp(event_arg_text(wait, "state"), state) &&
		    (!longest || event_end(wait) - event_start(wait) >
					 event_end(longest) - event_start(longest)))
			longest = wait;
	}
	cr_assert(longest, "no %s wait through \"%s\" in: %.6000s", state, frames,
		  json_show(events_through(trace, "kernel.wait", "")));
	return longest;
}
