#include "report/copy.h"

#include <stdlib.h>
#include <string.h>

#include "must.h"

char *copy_text(struct traceprobe_text text)
{
	size_t size = text.size + 1;
	char *copy, *to;

	for (size_t i = 0; i < text.size; i++)
		size += text.data[i] ? 0 : strlen("\uFFFD");
	to = copy = must_have(calloc(1, size));
	for (size_t i = 0; i < text.size; i++)
		to = text.data[i] ? mempcpy(to, &text.data[i], 1) : stpcpy(to, "\uFFFD");
	return copy;
}

bool arg_has_text(const struct traceprobe_arg *arg)
{
	return arg->type == TRACEPROBE_TYPE_STRING || arg->type == TRACEPROBE_TYPE_CUT_STRING ||
	       arg->type == TRACEPROBE_TYPE_JSON;
}

static void own_text(struct traceprobe_text *text)
{
	text->data = copy_text(*text);
	text->size = strlen(text->data);
}

struct traceprobe_arg *copy_args(const struct traceprobe_event *event)
{
	struct traceprobe_arg *args = must_have(calloc(event->arg_count + 1, sizeof(*args)));

	for (size_t i = 0; i < event->arg_count; i++) {
		args[i] = event->args[i];
		own_text(&args[i].key);
		if (arg_has_text(&args[i]))
			own_text(&args[i].value.text);
	}
	return args;
}

void copy_free_args(struct traceprobe_arg *args, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		free((char *)args[i].key.data);
		if (arg_has_text(&args[i]))
			free((char *)args[i].value.text.data);
	}
	free(args);
}
