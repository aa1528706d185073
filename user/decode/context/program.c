/*
 * Makes a span of each program that runs. A process that has only forked runs none of its own, and
 * what it starts counts as started by the program that it is a copy of.
 */
#include <sys/param.h>
#include <sys/wait.h>

#include "decode/context/kinds.h"

#define MOST_PROGRAM_BYTES (64U << 20)
#define LONGEST_RECORD (64U << 10)

struct process_program {
	int32_t pid;
	const struct known_site *site;
	struct span_ids ids; /* of its own program, or else of the nearest above it, if any */
	struct record_names names;
	char *text; /* the name, and then the arguments; NULL if it has no program of its own */
	size_t name_size, text_size;
	uint16_t flags; /* of its EXEC */
	uint64_t since, known_until;
	uint64_t cpu_ns; /* of the threads that have exited, less what all had used at `since` */
	UT_hash_handle hh;
};

static struct process_program *process_find(const struct timeline *timeline, uint32_t pid)
{
	struct process_program *process;

	HASH_FIND_INT(timeline->context.programs, &pid, process);
	return process;
}

/* `end` is the record of its exit or of the next exec, or NULL if it is unfinished. */
static void program_deliver(struct timeline *timeline, const struct process_program *process,
			    uint64_t time, const struct record_program *end)
{
	struct traceprobe_event event =
		context_event(TRACEPROBE_EVENT_ASYNC_SPAN, process->site, NULL, process->since);
	struct traceprobe_arg args[4], *arg = args;
	struct traceprobe_thread ended;

	/* Its exit may be among what was lost. */
	if (!end && process->since <= timeline->doubtful_time)
		time = process->known_until;
	event.self_ns = event.duration_ns = time > process->since ? time - process->since : 1;
	if (!process->text || event.duration_ns < timeline->summary.min_duration_ns)
		return;
	*arg++ = (struct traceprobe_arg){
		TEXT("argv"),
		process->flags & RECORD_PROGRAM_ARGV_CUT ? TRACEPROBE_TYPE_CUT_STRING
							 : TRACEPROBE_TYPE_STRING,
		.value.text = { process->text + process->name_size,
				process->text_size - process->name_size }
	};
	if (process->flags & RECORD_BEFORE_ATTACH)
		*arg++ = BEFORE_ATTACH_ARG;
	if (end && end->change == RECORD_PROGRAM_EXIT)
		*arg++ = (struct traceprobe_arg){ WIFSIGNALED(end->status) ? TEXT("signal")
									   : TEXT("status"),
						  TRACEPROBE_TYPE_INT,
						  .value.i = WIFSIGNALED(end->status)
								     ? WTERMSIG(end->status)
								     : WEXITSTATUS(end->status) };
	if (end)
		*arg++ = (struct traceprobe_arg){
			TEXT("cpu_ns"), TRACEPROBE_TYPE_INT,
			.value.i = MAX((int64_t)(process->cpu_ns + end->cpu_ns), 0)
		};
	event.name = (struct traceprobe_text){ process->text, process->name_size };
	event.id = process->ids.span_id;
	event.args = args;
	event.arg_count = (uint32_t)(arg - args);
	event.hits += end && end->change == RECORD_PROGRAM_EXIT;
	event.flags =
		!end || process->flags & RECORD_BEFORE_ATTACH ? TRACEPROBE_EVENT_UNFINISHED : 0;
	event.thread = event.end_thread = late_thread(timeline, &process->names, &ended);
	span_ids_show(&process->ids, &event);
	event_deliver(timeline, &event);
}

static void text_free(struct timeline *timeline, struct process_program *process)
{
	timeline->context.program_bytes -= process->text_size;
	free(process->text);
	process->text = NULL;
	process->text_size = 0;
}

static void process_remove(struct timeline *timeline, struct process_program *process,
			   uint64_t time, const struct record_program *end)
{
	program_deliver(timeline, process, time, end);
	text_free(timeline, process);
	timeline->context.program_bytes -= sizeof(*process);
	HASH_DEL(timeline->context.programs, process);
	free(process);
}

static struct process_program *process_add(struct timeline *timeline, const struct known_site *site,
					   const struct record_program *record)
{
	const struct process_program *parent = process_find(timeline, record->parent);
	struct process_program *process = timeline->context.program_bytes < MOST_PROGRAM_BYTES
						  ? calloc(1, sizeof(*process))
						  : NULL;

	if (!process)
		return NULL;
	process->pid = (int32_t)record->names.stamp.pid;
	process->site = site;
	process->ids = parent ? parent->ids : SPAN_IDS_NONE;
	HASH_ADD_INT(timeline->context.programs, pid, process);
	if (!HASH_ADDED(process)) {
		free(process);
		return NULL;
	}
	timeline->context.program_bytes += sizeof(*process);
	return process;
}

/* Writes at most four bytes for each of the word's, and two more. */
static char *word_quote(char *to, const char *word, size_t size)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_@%+=:,./-";
	bool is_plain = size;

	for (size_t i = 0; i < size; i++)
		is_plain &= strchr(plain, word[i]) != NULL;
	if (is_plain)
		return mempcpy(to, word, size);
	*to++ = '\'';
	for (size_t i = 0; i < size; i++)
		to = word[i] == '\'' ? mempcpy(to, "'\\''", 4) : mempcpy(to, word + i, 1);
	*to++ = '\'';
	return to;
}

/* False if there is no room. */
static bool text_make(struct timeline *timeline, struct process_program *process,
		      const struct record_program *record)
{
	const char *path = (const char *)(record + 1), *name = basename(path);
	const char *end = (const char *)record + record->names.stamp.head.size;
	char *text = timeline->context.program_bytes < MOST_PROGRAM_BYTES
			     ? malloc(4 * (size_t)(end - path) + 4)
			     : NULL;
	char *to;

	if (!text)
		return false;
	process->name_size = strlen(name);
	to = mempcpy(text, name, process->name_size);
	for (const char *word = name + process->name_size + 1; word < end;) {
		size_t size = strnlen(word, (size_t)(end - word));

		if (to > text + process->name_size)
			*to++ = ' ';
		to = word_quote(to, word, size);
		word += MIN(size + 1, (size_t)(end - word));
	}
	process->text_size = (size_t)(to - text);
	process->text = realloc(text, process->text_size + 1) ?: text;
	timeline->context.program_bytes += process->text_size;
	return true;
}

static void program_begin(struct timeline *timeline, struct process_program *process,
			  const struct record_program *record, uint64_t time)
{
	struct span_ids starter = process->ids;

	process->names = record->names;
	program_deliver(timeline, process, time, record);
	text_free(timeline, process);
	if (!text_make(timeline, process, record)) {
		timeline->lost_here++;
		return;
	}
	timeline->summary.events++;
	span_ids_begin(&process->ids, span_ids_seed(&timeline->summary, process->pid, 0), time,
		       &starter);
	if (!process->ids.parent_id)
		timeline_sample_root(timeline, &timeline->context.root_programs, &process->ids);
	process->ids.depth = 0;
	process->ids.flags = TRACEPROBE_EVENT_LINKED;
	process->flags = record->names.stamp.head.flags;
	process->since = process->known_until = time;
	process->cpu_ns = -record->cpu_ns;
}

static void process_change(struct timeline *timeline, struct process_program *process,
			   const struct record_program *record, uint64_t time)
{
	process->known_until = time;
	if (record->change == RECORD_PROGRAM_EXEC) {
		program_begin(timeline, process, record, time);
	} else if (record->change == RECORD_PROGRAM_THREAD_EXIT) {
		process->cpu_ns += record->cpu_ns;
	} else if (record->change == RECORD_PROGRAM_EXIT) {
		timeline->summary.events += process->text != NULL;
		process_remove(timeline, process, time, record);
	} else if (record->change == RECORD_PROGRAM_THREAD_FOUND &&
		   process->flags & RECORD_BEFORE_ATTACH) {
		process->cpu_ns -= record->cpu_ns;
	}
}

bool program_take(struct timeline *timeline, const struct known_site *site,
		  const struct record_program *record, uint64_t time)
{
	const struct record_stamp *stamp = &record->names.stamp;
	struct process_program *process = process_find(timeline, stamp->pid);
	bool is_exec = record->change == RECORD_PROGRAM_EXEC;

	if (record->change > RECORD_PROGRAM_EXIT || stamp->head.size > LONGEST_RECORD ||
	    (is_exec && !memchr(record + 1, '\0', stamp->head.size - sizeof(*record))))
		return false;
	/* One that we have seen begin may also be found running. */
	if (!timeline_records(timeline, site, time) ||
	    (process && stamp->head.flags & RECORD_BEFORE_ATTACH))
		return true;
	if (process && record->change == RECORD_PROGRAM_FORK) {
		process_remove(timeline, process, process->known_until, NULL);
		process = NULL;
	}
	if (!process && record->change <= RECORD_PROGRAM_EXEC)
		process = process_add(timeline, site, record);
	if (process)
		process_change(timeline, process, record, time);
	else
		timeline->lost_here += is_exec;
	return true;
}

void context_peek(struct timeline *timeline, uint64_t time)
{
	for (struct process_program *process = timeline->context.programs; process;
	     process = process->hh.next)
		program_deliver(timeline, process, time, NULL);
}

void programs_cut(struct timeline *timeline, int64_t category, uint64_t time)
{
	struct process_program *process;

	while ((process = timeline->context.programs) &&
	       (category < 0 || process->site->category_id == category))
		process_remove(timeline, process, time, NULL);
}
