#include "engine/bpf/sweep.h"

#include <bpf/bpf.h>

#include "support/cleanup.h"
#include "support/clock.h"
#include "support/thread.h"
#include <buffered.skel.h>
#include <core.skel.h>

static void machine_sweep(const struct programs *programs, const struct bpf_link *link)
{
	if (programs_iterate(bpf_link__fd(link)) < 0)
		__atomic_add_fetch(&programs->control->sweep_retries, 1, __ATOMIC_RELAXED);
}

/* False if threads may have been missed: the kernel stops at one that exits while it is visited. */
static bool process_sweep(const struct programs *programs, pid_t pid)
{
	union bpf_iter_link_info scope = { .task.pid = (uint32_t)pid };
	struct bpf_link_create_opts options = { .sz = sizeof(options),
						.iter_info = &scope,
						.iter_info_len = sizeof(scope) };
	AUTO_CLOSE int link =
		bpf_link_create(bpf_program__fd(programs->buffered->progs.sweep_batches), 0,
				BPF_TRACE_ITER, &options);

	programs->control->sweep_unvisited = 0;
	return link >= 0 && programs_iterate(link) == 0 && programs->control->sweep_unvisited <= 0;
}

/* Listing walks all of the table's buckets, so it is done only after a change. */
static void processes_list(struct sweeper *sweeper)
{
	const struct programs *programs = sweeper->programs;
	uint64_t changes = __atomic_load_n(&programs->control->process_changes, __ATOMIC_ACQUIRE);
	pid_t pid = 0;

	if (changes == TAKE(sweeper->changes_seen, changes))
		return;
	for (sweeper->pid_count = 0; sweeper->pid_count < COUNT_OF(sweeper->pids) &&
				     (pid = programs_next_process(programs, pid));)
		sweeper->pids[sweeper->pid_count++] = pid;
}

/* False if there are too many for that, or one's walk was cut short. */
static bool processes_sweep_each(struct sweeper *sweeper)
{
	processes_list(sweeper);
	if (sweeper->pid_count == COUNT_OF(sweeper->pids))
		return false;
	for (size_t i = 0; i < sweeper->pid_count; i++)
		if (!process_sweep(sweeper->programs, sweeper->pids[i]))
			return false;
	return true;
}

/* False if a visit failed, or found no room in the rings. */
static bool sweep(struct sweeper *sweeper, bool is_last)
{
	const struct programs *programs = sweeper->programs;
	uint64_t retries = __atomic_load_n(&programs->control->sweep_retries, __ATOMIC_RELAXED);
	uint64_t lost = __atomic_load_n(&programs->control->lost, __ATOMIC_RELAXED);

	/*
	 * A server can have tens of thousands of threads that are not traced, and this runs often.
	 * Only a walk over them all finds the threads that are dying.
	 */
	if (programs->buffered && (is_last || !processes_sweep_each(sweeper)))
		machine_sweep(programs, programs->buffered->links.sweep_batches);
	if (lost != TAKE(sweeper->lost_seen, lost) || is_last)
		machine_sweep(programs, programs->core->links.sweep_threads);
	return retries == __atomic_load_n(&programs->control->sweep_retries, __ATOMIC_RELAXED);
}

static bool is_swept(const struct sweeper *sweeper)
{
	return sweeper->swept_ns >= sweeper->asked_ns &&
	       sweeper->has_swept_last == sweeper->is_last;
}

static void *sweeper_run(void *context)
{
	struct sweeper *sweeper = context;
	LOCKED(&sweeper->lock);

	thread_hurry();
	while (!sweeper->is_ending) {
		uint64_t began = clock_now();
		bool is_last = sweeper->is_last, is_whole;

		if (!TAKE(sweeper->is_asked, false) || is_swept(sweeper)) {
			pthread_cond_wait(&sweeper->changed, &sweeper->lock);
			continue;
		}
		pthread_mutex_unlock(&sweeper->lock);
		is_whole = sweep(sweeper, is_last);
		pthread_mutex_lock(&sweeper->lock);
		if (is_whole) {
			sweeper->swept_ns = began;
			sweeper->has_swept_last = is_last;
		}
		pthread_cond_broadcast(&sweeper->changed);
	}
	return NULL;
}

void sweeper_init(struct sweeper *sweeper, const struct programs *programs)
{
	*sweeper = (struct sweeper){ programs, .lock = PTHREAD_MUTEX_INITIALIZER,
				     .changed = PTHREAD_COND_INITIALIZER };
}

bool sweeper_sweep(struct sweeper *sweeper, uint64_t time_ns, bool is_last)
{
	LOCKED(&sweeper->lock);

	if (sweeper->programs->buffered && !sweeper->has_thread)
		sweeper->has_thread =
			thread_start(&sweeper->thread, "tp-sweep", sweeper_run, sweeper, NULL) == 0;
	if (!sweeper->has_thread)
		return sweep(sweeper, is_last);
	sweeper->asked_ns = time_ns;
	sweeper->is_last = is_last;
	if (is_swept(sweeper))
		return true;
	sweeper->is_asked = true;
	pthread_cond_broadcast(&sweeper->changed);
	thread_wait_until(&sweeper->changed, &sweeper->lock, clock_now() + NS_PER_MS);
	return is_swept(sweeper);
}

void sweeper_end(struct sweeper *sweeper)
{
	if (!sweeper->has_thread)
		return;
	pthread_mutex_lock(&sweeper->lock);
	sweeper->is_ending = true;
	pthread_cond_broadcast(&sweeper->changed);
	pthread_mutex_unlock(&sweeper->lock);
	pthread_join(sweeper->thread, NULL);
}
