#include "engine/bpf/context/hooks.h"

#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>

#include "support/cleanup.h"
#include "support/clock.h"
#include <context.skel.h>

#define SMALLEST_SNAPSHOT_RING (16U << 20)
#define LARGEST_SNAPSHOT_RING (128U << 20)
#define SNAPSHOT_RING_FOR_A_CPU (4U << 20)
#define MOST_HOOKS 4

static const struct set_programs {
	const char *hooks[MOST_HOOKS]; /* attached in this order */
	const char *timer, *finder, *finisher;
} set_programs[HOOK_SETS] = {
	[KERNEL_SCHED] = { { "on_switch", "on_waking", "on_first_waking", "on_new_program" },
			   .finder = "find_states" },
	[KERNEL_SYSCALL] = { .hooks = { "on_return", "on_no_return", "on_call" } },
	[KERNEL_CPU] = { .timer = "on_tick" },
	[KERNEL_WAIT] = { { "wait_enrol_new", "wait_at_resumption", "wait_at_waking",
			    "wait_at_switch" },
			  .finder = "waits_find",
			  .finisher = "waits_finish" },
	[KERNEL_PROCESS] = { { "program_at_exit", "program_at_exec", "program_at_fork" },
			     .finder = "programs_find" },
	[HOOKS_ENROLMENT] = { { "enrol_new" }, .finder = "enrol_all" },
	[HOOKS_SENDERS] = { .hooks = { "on_delivered", "on_local_packet" } },
};

static struct bpf_program *program_of(const struct bpf_object *object, const char *name)
{
	return bpf_object__find_program_by_name(object, name);
}

static void programs_choose(struct bpf_object *object, unsigned sets)
{
	for (int set = 0; set < HOOK_SETS; set++) {
		const struct set_programs *own = &set_programs[set];
		const char *names[MOST_HOOKS + 3] = { own->timer, own->finder, own->finisher };

		memcpy(names + 3, own->hooks, sizeof(own->hooks));
		for (size_t i = 0; i < COUNT_OF(names); i++)
			if (names[i])
				bpf_program__set_autoload(program_of(object, names[i]),
							  sets >> set & 1);
	}
}

static uint32_t snapshot_ring_size(void)
{
	uint32_t size = SMALLEST_SNAPSHOT_RING;

	while (size < LARGEST_SNAPSHOT_RING && (int)(size / SNAPSHOT_RING_FOR_A_CPU) < get_nprocs())
		size *= 2;
	return size;
}

/* These two maps are all that one set shares with another. */
static int maps_prepare(const struct hooks *hooks, struct context_bpf *object, bool takes_snapshots)
{
	int result = hooks->objects[0]
			     ? bpf_map__reuse_fd(object->maps.senders,
						 bpf_map__fd(hooks->objects[0]->maps.senders))
			     : 0;

	bpf_map__set_autocreate(object->maps.snapshots, takes_snapshots);
	bpf_map__set_max_entries(object->maps.snapshots, snapshot_ring_size());
	if (result == 0 && takes_snapshots && hooks->snapshots.size)
		result = bpf_map__reuse_fd(object->maps.snapshots, hooks->snapshots.fd);
	return result;
}

static int object_load(struct hooks *hooks, struct context_bpf *object, unsigned sets)
{
	bool takes_snapshots = sets & (1U << KERNEL_CPU | 1U << KERNEL_WAIT);
	int result = maps_prepare(hooks, object, takes_snapshots);

	memcpy((void *)&object->rodata->settings, &hooks->programs->settings,
	       sizeof(hooks->programs->settings));
	programs_choose(object->obj, sets);
	/* Before Linux 6.16 this fails, and the hook stays at the exit of system calls. */
	if (sets >> KERNEL_WAIT & 1)
		bpf_program__set_attach_target(object->progs.wait_at_resumption, 0,
					       "sched_exit_tp");
	result = result ?: programs_load_part(hooks->programs, object->obj);
	if (result == 0 && takes_snapshots)
		hooks->snapshots =
			(struct ring_map){ bpf_map__fd(object->maps.snapshots),
					   bpf_map__max_entries(object->maps.snapshots) };
	return result;
}

int hooks_load(struct hooks *hooks, unsigned sets)
{
	struct context_bpf *object, **slot = hooks->objects;
	int result;

	for (int set = 0; set < HOOK_SETS; set++)
		sets &= ~((unsigned)(hooks->sets[set].object != NULL) << set);
	if (!sets)
		return 0;
	object = context_bpf__open();
	result = object ? object_load(hooks, object, sets) : -errno;
	if (!object || result < 0) {
		context_bpf__destroy(object);
		return result;
	}
	while (*slot)
		slot++;
	*slot = object;
	for (int set = 0; set < HOOK_SETS; set++)
		if (sets >> set & 1)
			hooks->sets[set].object = object->obj;
	return 0;
}

/* Takes what libbpf has just returned. */
static int link_add(struct hook_set *set, struct bpf_link *link)
{
	if (!link)
		return -errno;
	if (ARRAY_PUSH(set->links, link))
		return 0;
	bpf_link__destroy(link);
	return -ENOMEM;
}

static void links_close(struct hook_set *set)
{
	ARRAY_EACH(link, set->links)
		bpf_link__destroy(*link);
	free(set->links.items);
	*set = (struct hook_set){ .object = set->object };
}

/* A timer for each CPU, and not for each thread, also covers the threads that are yet to come. */
static int timers_hook(struct hook_set *set, uint64_t hz)
{
	struct perf_event_attr timer = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(timer),
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = NS_PER_S / hz,
		.disabled = 1,
		.exclude_idle = 1,
	};
	int cpus = libbpf_num_possible_cpus(), result = cpus < 0 ? cpus : 0;

	for (int cpu = 0; result == 0 && cpu < cpus; cpu++) {
		int fd = (int)syscall(SYS_perf_event_open, &timer, -1, cpu, -1,
				      PERF_FLAG_FD_CLOEXEC);
		struct bpf_link *link;

		if (fd < 0 && errno == ENODEV) /* it is offline */
			continue;
		if (fd < 0)
			return -errno;
		/* A link closes its timer. */
		link = bpf_program__attach_perf_event(program_of(set->object, "on_tick"), fd);
		if (!link)
			cleanup_fd(&fd);
		result = link_add(set, link);
	}
	return result;
}

int hooks_attach(struct hooks *hooks, int set)
{
	struct hook_set *own = &hooks->sets[set];
	const char *const *names = set_programs[set].hooks;
	int result = set_programs[set].timer ? timers_hook(own, hooks->stack_hz) : 0;

	for (size_t i = 0; result == 0 && i < MOST_HOOKS && names[i]; i++)
		result = link_add(own, bpf_program__attach(program_of(own->object, names[i])));
	if (result < 0)
		links_close(own);
	return result;
}

static int tasks_walk(const struct hook_set *set, const char *name, pid_t pid)
{
	union bpf_iter_link_info only = { .task.pid = (uint32_t)pid };
	struct bpf_iter_attach_opts options = { sizeof(options), &only, sizeof(only) };
	struct bpf_link *link;
	int result;

	if (!name || !set->links.count)
		return 0;
	link = bpf_program__attach_iter(program_of(set->object, name), pid ? &options : NULL);
	result = link ? programs_iterate(bpf_link__fd(link)) : -errno;
	bpf_link__destroy(link);
	return result;
}

int hooks_find(struct hooks *hooks, int set, pid_t pid)
{
	return tasks_walk(&hooks->sets[set], set_programs[set].finder, pid);
}

void hooks_detach(struct hooks *hooks, int set)
{
	tasks_walk(&hooks->sets[set], set_programs[set].finisher, 0);
	links_close(&hooks->sets[set]);
}

void hooks_free(struct hooks *hooks)
{
	for (int set = 0; set < HOOK_SETS; set++)
		links_close(&hooks->sets[set]);
	for (int i = 0; i < HOOK_SETS; i++)
		context_bpf__destroy(hooks->objects[i]);
}
