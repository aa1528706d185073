/* The timeline's threads and processes, and their names. */
#include "decode/timeline.h"

#include "support/text.h"

/* Makes the thread's names current, and tells the sink if it has already seen other ones. */
static void names_show(struct timeline *timeline, struct thread *thread)
{
	struct traceprobe_event event = {
		.kind = TRACEPROBE_EVENT_RENAME,
		.time_ns = thread->last_time,
		.category = TEXT(""),
		.name = TEXT(""),
		.thread = &thread->shown,
	};

	thread->shown.revision = ++timeline->revisions;
	thread->shown.name = text_of(thread->name);
	thread->shown.process_name = text_of(
		memcpy(thread->process_name, thread->process->name, sizeof(thread->process_name)));
	if (thread->has_appeared)
		event_deliver(timeline, &event);
}

/* A process may have very many threads, so each learns of its new name when it is next met. */
static void names_refresh(struct timeline *timeline, struct thread *thread)
{
	if (thread->shown.revision < thread->process->revision)
		names_show(timeline, thread);
}

static struct process *process_get(struct timeline *timeline, int32_t pid)
{
	struct process *process;

	HASH_FIND_INT(timeline->processes, &pid, process);
	if (process || !(process = calloc(1, sizeof(*process))))
		return process;
	process->pid = pid;
	HASH_ADD_INT(timeline->processes, pid, process);
	if (HASH_ADDED(process))
		return process;
	free(process);
	return NULL;
}

static void thread_free(struct timeline *timeline, struct thread *thread)
{
	struct process *process = thread->process;

	if (!--process->thread_count) {
		HASH_DEL(timeline->processes, process);
		free(process);
	}
	spans_free(timeline, thread);
	free(thread);
}

static struct thread *thread_new(struct timeline *timeline, int32_t pid, int32_t tid)
{
	struct thread *thread = calloc(1, sizeof(*thread));

	if (!thread || !(thread->process = process_get(timeline, pid))) {
		free(thread);
		return NULL;
	}
	thread->process->thread_count++;
	thread->shown.pid = pid;
	thread->shown.tid = tid;
	thread->last_time = timeline->summary.origin_ns;
	names_show(timeline, thread);
	HASH_ADD_INT(timeline->threads, shown.tid, thread);
	if (HASH_ADDED(thread))
		return thread;
	thread_free(timeline, thread);
	return NULL;
}

struct thread *thread_search(struct timeline *timeline, uint32_t pid, uint32_t tid)
{
	struct thread *thread;

	HASH_FIND_INT(timeline->threads, &tid, thread);
	if (thread && (uint32_t)thread->shown.pid != pid) {
		thread_end(timeline, thread, 0);
		thread = NULL;
	}
	if (!thread && HASH_COUNT(timeline->threads) < TIMELINE_MAX_THREADS)
		thread = thread_new(timeline, (int32_t)pid, (int32_t)tid);
	if (thread)
		names_refresh(timeline, thread);
	return timeline->latest_thread = thread;
}

static bool name_set(char name[static 16], const char *to)
{
	if (!strncmp(name, to, 15))
		return false;
	memcpy(name, to, 15);
	return true;
}

void thread_rename(struct timeline *timeline, struct thread *thread,
		   const struct record_names *names)
{
	struct process *process = thread->process;
	bool changed = name_set(thread->name, names->thread);

	if (name_set(process->name, names->process)) {
		process->revision = ++timeline->revisions;
		changed = true;
	}
	if (changed)
		names_show(timeline, thread);
}

void thread_end(struct timeline *timeline, struct thread *thread, uint64_t time)
{
	names_refresh(timeline, thread);
	spans_cut_all(timeline, thread, time);
	state_peek(timeline, thread, time);
	HASH_DEL(timeline->threads, thread);
	thread_free(timeline, thread);
	timeline->latest_thread = NULL;
}
