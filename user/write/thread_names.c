#include "write/thread_names.h"

#include <string.h>

void thread_names_clear(struct thread_names *named)
{
	intern_clear(&named->threads);
	intern_clear(&named->processes);
	intern_clear(&named->names);
	memset(named->recent, 0, sizeof(named->recent));
}

static bool compare_names(struct thread_names *named, const struct traceprobe_thread *thread,
			  struct named_thread *known, unsigned *news)
{
	uint64_t *process = intern_get(&named->processes, INTERN_KEY(thread->pid)).record;
	uint64_t process_name = intern_get(&named->names, thread->process_name).id;
	uint64_t cgroup = intern_get(&named->names, thread->cgroup).id;
	uint64_t name = intern_get(&named->names, thread->name).id;

	if (!process || !process_name || !cgroup || !name)
		return false;
	if (process[0] != process_name || process[1] != cgroup)
		*news |= NEW_PROCESS_NAME;
	if (known->name_id != name) {
		*news |= NEW_THREAD_NAME;
		*known = (struct named_thread){ thread->pid, thread->tid, .name_id = name };
	}
	process[0] = process_name;
	process[1] = cgroup;
	known->revision = thread->revision;
	return true;
}

struct named_thread *thread_names_look_up(struct thread_names *named,
					  const struct traceprobe_thread *thread, unsigned *news)
{
	int32_t key[] = { thread->pid, thread->tid };
	struct named_thread *known;

	if (intern_is_full(&named->threads) || intern_is_full(&named->names))
		thread_names_clear(named);
	named->threads.extra = sizeof(struct named_thread);
	named->processes.extra = sizeof(uint64_t[2]);

	known = intern_get(&named->threads, INTERN_KEY(key)).record;
	if (!known)
		return NULL;
	if ((!known->name_id || known->revision != thread->revision) &&
	    !compare_names(named, thread, known, news))
		return NULL;
	named->recent[(uint32_t)thread->tid % THREAD_NAMES_RECENT] = known;
	return known;
}
