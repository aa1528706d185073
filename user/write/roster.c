#include "write/roster.h"

#include <string.h>

void roster_clear(struct roster *roster)
{
	intern_clear(&roster->threads);
	intern_clear(&roster->processes);
	intern_clear(&roster->names);
	memset(roster->recent, 0, sizeof(roster->recent));
}

static bool compare_names(struct roster *roster, const struct traceprobe_thread *thread,
			  struct roster_thread *known, unsigned *news)
{
	uint64_t *process = intern_get(&roster->processes, INTERN_KEY(thread->pid)).record;
	uint64_t process_name = intern_get(&roster->names, thread->process_name).id;
	uint64_t name = intern_get(&roster->names, thread->name).id;

	if (!process || !process_name || !name)
		return false;
	if (*process != process_name)
		*news |= ROSTER_PROCESS_NAME;
	if (known->name_id != name) {
		*news |= ROSTER_THREAD_NAME;
		*known = (struct roster_thread){ thread->pid, thread->tid, .name_id = name };
	}
	*process = process_name;
	known->revision = thread->revision;
	return true;
}

struct roster_thread *roster_look_up(struct roster *roster, const struct traceprobe_thread *thread,
				     unsigned *news)
{
	int32_t key[] = { thread->pid, thread->tid };
	struct roster_thread *known;

	if (intern_is_full(&roster->threads) || intern_is_full(&roster->names))
		roster_clear(roster);
	roster->threads.extra = sizeof(struct roster_thread);
	roster->processes.extra = sizeof(uint64_t);

	known = intern_get(&roster->threads, INTERN_KEY(key)).record;
	if (!known)
		return NULL;
	if ((!known->name_id || known->revision != thread->revision) &&
	    !compare_names(roster, thread, known, news))
		return NULL;
	roster->recent[(uint32_t)thread->tid % ROSTER_RECENT] = known;
	return known;
}
