/* The timeline's threads and processes, and their names. */
#include "decode/timeline.h"

#include <sys/param.h>

#include "decode/context/context.h"
#include "support/text.h"

#define MAX_EXITED 1024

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
	thread->shown.cgroup = text_of(thread->process->labels);
	thread->shown.container_id =
		text_of(thread->process->labels + thread->shown.cgroup.size + 1);
	if (thread->has_appeared)
		event_deliver(timeline, &event);
}

/* A process may have very many threads, so each learns of its new name when it is next met. */
static void names_refresh(struct timeline *timeline, struct thread *thread)
{
	if (thread->shown.revision < thread->process->revision)
		names_show(timeline, thread);
}

/* Labels outlive the struct process, which goes with its last thread, as at an exec. Or NULL. */
static const char **labels_of(struct timeline *timeline, int32_t pid)
{
	if (intern_is_full(&timeline->labels_by_pid))
		intern_clear(&timeline->labels_by_pid);
	timeline->labels_by_pid.extra = sizeof(const char *);
	return intern_get(&timeline->labels_by_pid, INTERN_KEY(pid)).record;
}

static struct process *process_get(struct timeline *timeline, int32_t pid)
{
	const char **labels;
	struct process *process;

	HASH_FIND_INT(timeline->processes, &pid, process);
	if (process || !(process = calloc(1, sizeof(*process))))
		return process;
	process->pid = pid;
	labels = labels_of(timeline, pid);
	process->labels = labels && *labels ? *labels : "\0";
	HASH_ADD_INT(timeline->processes, pid, process);
	if (HASH_ADDED(process))
		return process;
	free(process);
	return NULL;
}

static void thread_free(struct timeline *timeline, struct thread *thread)
{
	struct process *process = thread->process;

	timeline->exited_count -= thread->exit_time != 0;
	DL_DELETE(process->threads, thread);
	if (!process->threads) {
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
	DL_APPEND(thread->process->threads, thread);
	thread->seed = span_ids_seed(&timeline->summary, pid, tid);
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
	if (thread && ((uint32_t)thread->shown.pid != pid || thread->exit_time)) {
		thread_end(timeline, thread, 0);
		thread = NULL;
	}
	if (!thread && HASH_COUNT(timeline->threads) < TIMELINE_MAX_THREADS)
		thread = thread_new(timeline, (int32_t)pid, (int32_t)tid);
	if (thread)
		names_refresh(timeline, thread);
	return timeline->latest_thread = thread;
}

/* True if that changes it. With NULL it stays as it is. */
static bool name_set(char name[static TIMELINE_NAME_SIZE], const char *to, size_t size)
{
	size = to ? strnlen(to, MIN(size, TIMELINE_NAME_SIZE - 1)) : 0;
	if (!to || text_equal(text_of(name), (struct traceprobe_text){ to, size }))
		return false;
	*(char *)mempcpy(name, to, size) = 0;
	return true;
}

static void names_set(struct timeline *timeline, struct thread *thread, struct traceprobe_text own,
		      struct traceprobe_text process)
{
	bool changed = name_set(thread->name, own.data, own.size);

	if (name_set(thread->process->name, process.data, process.size)) {
		thread->process->revision = ++timeline->revisions;
		changed = true;
	}
	if (changed)
		names_show(timeline, thread);
}

void thread_rename(struct timeline *timeline, struct thread *thread,
		   const struct record_names *names)
{
	const size_t size = sizeof(names->thread) - 1;

	names_set(timeline, thread,
		  (struct traceprobe_text){ thread->has_own_name ? NULL : names->thread, size },
		  (struct traceprobe_text){ thread->process->has_own_name ? NULL : names->process,
					    size });
}

void thread_take_names(struct timeline *timeline, struct thread *thread, const struct hit *hit)
{
	const struct traceprobe_text none = { 0 };

	thread->has_own_name |= !!(hit->traits & HIT_THREAD_NAME);
	thread->process->has_own_name |= !!(hit->traits & HIT_PROCESS_NAME);
	names_set(timeline, thread, hit->traits & HIT_THREAD_NAME ? hit->thread_name : none,
		  hit->traits & HIT_PROCESS_NAME ? hit->process_name : none);
}

bool process_label(struct timeline *timeline, const struct record *record)
{
	const struct record_stamp *stamp = (const struct record_stamp *)record;
	struct traceprobe_text both = { (const char *)(stamp + 1), record->size - sizeof(*stamp) };
	const char *copy, **labels;
	struct process *process;

	if (record->size < sizeof(*stamp) || strnlen(both.data, both.size) + 2 > both.size ||
	    both.data[both.size - 1])
		return false;
	/* Async spans point to them, so they stay until the end. */
	copy = intern_is_full(&timeline->labels) ? NULL
						 : intern_get(&timeline->labels, both).record;
	labels = labels_of(timeline, (int32_t)stamp->pid);
	if (labels)
		*labels = copy;
	HASH_FIND_INT(timeline->processes, &stamp->pid, process);
	if (process && copy && copy != process->labels) {
		process->labels = copy;
		process->revision = ++timeline->revisions;
		timeline->latest_thread = NULL;
	}
	return true;
}

void thread_end(struct timeline *timeline, struct thread *thread, uint64_t time)
{
	names_refresh(timeline, thread);
	spans_cut_all(timeline, thread, thread->exit_time ?: time);
	state_peek(timeline, thread, time);
	HASH_DEL(timeline->threads, thread);
	thread_free(timeline, thread);
	timeline->latest_thread = NULL;
}

void thread_exit(struct timeline *timeline, struct thread *thread, uint64_t time)
{
	if (!spans_may_roam(thread) || timeline->exited_count == MAX_EXITED) {
		thread_end(timeline, thread, time);
		return;
	}
	state_peek(timeline, thread, time);
	thread->state.site = NULL;
	thread->exit_time = MAX(time, 1);
	timeline->exited_count++;
	timeline->latest_thread = NULL;
}

void process_end(struct timeline *timeline, uint32_t pid, uint64_t time)
{
	struct process *process;
	struct thread *thread, *next;

	HASH_FIND_INT(timeline->processes, &pid, process);
	for (thread = process ? process->threads : NULL; thread && timeline->exited_count;
	     thread = next) {
		next = thread->next;
		if (thread->exit_time)
			thread_end(timeline, thread, time);
	}
	asyncs_cut(timeline, -1, pid, time);
}
