#include "engine/bpf/sweep.h"

#include <bpf/bpf.h>

#include "support/cleanup.h"
#include <buffered.skel.h>
#include <core.skel.h>

/* With more, one walk over the machine's threads is likely to be quicker than one for each. */
#define FEW_PROCESSES 32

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

/* False if there are too many for that, or one's walk was cut short. */
static bool processes_sweep_each(const struct programs *programs)
{
	pid_t pids[FEW_PROCESSES], pid = 0;
	size_t count = 0;

	while ((pid = programs_next_process(programs, pid))) {
		if (count == FEW_PROCESSES)
			return false;
		pids[count++] = pid;
	}
	while (count)
		if (!process_sweep(programs, pids[--count]))
			return false;
	return true;
}

/* A server can have tens of thousands of threads that are not traced, and this runs often. */
void sweep_batches(const struct programs *programs, bool is_last)
{
	if (programs->buffered && (is_last || !processes_sweep_each(programs)))
		machine_sweep(programs, programs->buffered->links.sweep_batches);
}

void sweep_threads(const struct programs *programs)
{
	machine_sweep(programs, programs->core->links.sweep_threads);
}
