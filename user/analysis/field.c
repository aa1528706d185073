#include "analysis/field.h"

#include <fnmatch.h>

#include "support/text.h"

struct field field_parse(struct traceprobe_text key)
{
	static const char *const keys[] = {
		[FIELD_NAME] = "name",	       [FIELD_DURATION] = "duration",
		[FIELD_THREAD] = "thread",     [FIELD_PROCESS] = "process",
		[FIELD_CATEGORY] = "category", [FIELD_TID] = "tid",
		[FIELD_PID] = "pid",
	};
	const struct traceprobe_text prefix = TEXT("args.");
	struct field field = { 0, key };

	while (field.kind < FIELD_ARGUMENT && !text_equal(key, text_of(keys[field.kind])))
		field.kind++;
	if (text_begins(key, prefix))
		field.key =
			(struct traceprobe_text){ key.data + prefix.size, key.size - prefix.size };
	return field;
}

const struct traceprobe_arg *field_find_arg(const struct traceprobe_event *event,
					    struct traceprobe_text key)
{
	for (uint32_t i = 0; i < event->arg_count; i++)
		if (text_equal(event->args[i].key, key))
			return &event->args[i];
	return NULL;
}

static struct traceprobe_arg of_text(struct traceprobe_text text)
{
	return (struct traceprobe_arg){ .type = TRACEPROBE_TYPE_STRING, .value.text = text };
}

static struct traceprobe_arg of_number(int64_t number)
{
	return (struct traceprobe_arg){ .type = TRACEPROBE_TYPE_INT, .value.i = number };
}

static struct traceprobe_arg read_built_in(enum field_kind kind,
					   const struct traceprobe_event *event)
{
	const struct traceprobe_thread *thread = event->thread;

	switch (kind) {
	case FIELD_NAME:
		return of_text(event->name);
	case FIELD_DURATION:
		return of_number((int64_t)event->duration_ns);
	case FIELD_THREAD:
		return thread->name.size ? of_text(thread->name) : of_number(thread->tid);
	case FIELD_PROCESS:
		return thread->process_name.size ? of_text(thread->process_name)
						 : of_number(thread->pid);
	case FIELD_CATEGORY:
		return of_text(event->category);
	case FIELD_TID:
		return of_number(thread->tid);
	case FIELD_PID:
		return of_number(thread->pid);
	default:
		return (struct traceprobe_arg){ .type = TRACEPROBE_TYPE_NULL };
	}
}

bool field_read(const struct field *field, const struct traceprobe_event *event,
		struct traceprobe_arg *value)
{
	const struct traceprobe_arg *arg =
		field->kind >= FIELD_CATEGORY ? field_find_arg(event, field->key) : NULL;

	*value = arg ? *arg : read_built_in(field->kind, event);
	value->key = field->key;
	return arg || field->kind != FIELD_ARGUMENT;
}

bool field_number(const struct traceprobe_arg *value, long double *number)
{
	if (value->type > TRACEPROBE_TYPE_POINTER)
		return false;
	if (value->type == TRACEPROBE_TYPE_FLOAT || value->type == TRACEPROBE_TYPE_DOUBLE)
		*number = value->value.d;
	else
		*number = value->type == TRACEPROBE_TYPE_INT ? (long double)value->value.i
							     : value->value.u;
	return true;
}

bool field_matches(const char *pattern, const char *name)
{
	return !strcmp(pattern, name) || !fnmatch(pattern, name, 0);
}
