#include "reader.h"

#include <criterion/criterion.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#define MOST_INPUTS 4

static void show_arg(FILE *to, const struct traceprobe_arg *arg)
{
	fprintf(to, " %.*s=", (int)arg->key.size, arg->key.data);
	if (arg->type == TRACEPROBE_TYPE_INT)
		fprintf(to, "%" PRId64, arg->value.i);
	else if (arg->type == TRACEPROBE_TYPE_UINT)
		fprintf(to, "%" PRIu64 "u", arg->value.u);
	else if (arg->type == TRACEPROBE_TYPE_BOOL)
		fputs(arg->value.u ? "true" : "false", to);
	else if (arg->type == TRACEPROBE_TYPE_DOUBLE)
		fprintf(to, "%.17gd", arg->value.d);
	else if (arg->type == TRACEPROBE_TYPE_POINTER)
		fprintf(to, "&%" PRIx64, arg->value.u);
	else if (arg->type == TRACEPROBE_TYPE_NULL || arg->type == TRACEPROBE_TYPE_UNREADABLE)
		fputs(arg->type == TRACEPROBE_TYPE_NULL ? "null" : "unreadable", to);
	else
		fprintf(to, "%s(%.*s)",
			arg->type == TRACEPROBE_TYPE_STRING ? ""
			: arg->type == TRACEPROBE_TYPE_JSON ? "json"
							    : "cut",
			(int)arg->value.text.size, arg->value.text.data);
}

void reader_show(FILE *to, const struct traceprobe_event *event)
{
	fprintf(to, "%c %.*s/%.*s %d:%d %" PRIu64, "XICAnstfSPRW"[event->kind],
		(int)event -> category.size, event->category.data, (int)event->name.size,
		event->name.data, event->thread->pid, event->thread->tid, event->time_ns);
	if (event->duration_ns)
		fprintf(to, "+%" PRIu64, event->duration_ns);
	if (event->id)
		fprintf(to, " #%" PRIx64, event->id);
	if (event->kind == TRACEPROBE_EVENT_ASYNC_SPAN)
		fprintf(to, " to:%d,%u", event->end_thread->tid, event->end_arg_count);
	if (event->kind == TRACEPROBE_EVENT_THREAD_STATE)
		fprintf(to, " state:%d,%d,%d", event->state, event->cpu, event->waker_tid);
	if (event->kind == TRACEPROBE_EVENT_WAIT)
		fprintf(to, " state:%d by:%d/%d,%.*s,%u", event->state, event->waker_pid,
			event->waker_tid, (int)event->waker_name.size, event->waker_name.data,
			event->waker_frame_count);
	for (size_t i = 0; i < event->frame_count; i++)
		fprintf(to, " <%.*s", (int)event->frames[i].size, event->frames[i].data);
	for (size_t i = 0; i < event->arg_count; i++)
		show_arg(to, &event->args[i]);
	if (event->thread->name.size || event->thread->process_name.size)
		fprintf(to, " [%.*s/%.*s]", (int)event->thread->process_name.size,
			event->thread->process_name.data, (int)event->thread->name.size,
			event->thread->name.data);
	fputs(event->flags & TRACEPROBE_EVENT_UNFINISHED ? " unfinished\n"
	      : event->flags & TRACEPROBE_EVENT_NOTICE	 ? " notice\n"
							 : "\n",
	      to);
}

static void take_event(void *context, const struct traceprobe_event *event)
{
	const struct reader *reader = context;

	reader_show(reader->to_lines, event);
	if (reader->check)
		reader->check(reader->context, event);
}

static void take_warning(void *context, const char *message)
{
	fprintf(((const struct reader *)context)->to_warnings, "%s\n", message);
}

static FILE *make_file(const char *text)
{
	FILE *file = fdopen(memfd_create("trace", MFD_CLOEXEC), "w");

	cr_assert(file);
	for (; *text; text++)
		fputc_unlocked(*text == '\'' ? '"' : *text, file);
	cr_assert_eq(fflush(file), 0);
	return file;
}

void reader_read_files(struct reader *reader, FILE *const *files, size_t count)
{
	const char *inputs[MOST_INPUTS + 1] = { 0 };
	char paths[MOST_INPUTS][32];
	size_t sizes[2];

	for (size_t i = 0; i < count; i++) {
		snprintf(paths[i], sizeof(paths[i]), "/proc/self/fd/%d", fileno(files[i]));
		inputs[i] = paths[i];
	}
	reader_free(reader);
	reader->to_lines = open_memstream(&reader->lines, &sizes[0]);
	reader->to_warnings = open_memstream(&reader->warnings, &sizes[1]);
	reader->options.size = sizeof(reader->options);
	reader->options.inputs = inputs;
	reader->options.on_warning = take_warning;
	reader->options.context = reader;
	reader->status.size = sizeof(reader->status);
	reader->result = traceprobe_trace_read(&reader->options, take_event, &reader->status,
					       &reader->error);
	reader->options.inputs = NULL;
	fclose(reader->to_lines);
	fclose(reader->to_warnings);
}

void reader_read(struct reader *reader, const char *const *texts)
{
	FILE *files[MOST_INPUTS];
	size_t count = 0;

	for (; count < MOST_INPUTS && texts[count]; count++)
		files[count] = make_file(texts[count]);
	reader_read_files(reader, files, count);
	while (count--)
		fclose(files[count]);
}

void reader_free(struct reader *reader)
{
	free(reader->lines);
	free(reader->warnings);
}
