#include "engine/bpf/context/context.h"

#include <bpf/libbpf.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "engine/bpf/context/sampler.h"
#include "engine/bpf/context/sites.h"
#include "support/cleanup.h"
#include "support/clock.h"
#include <context.skel.h>

#define STACK_RING_SIZE (4U << 20)

int context_init(struct context *context, struct engine_host *host, struct programs *programs,
		 struct traceprobe_error *error)
{
	struct catalog *catalog = context->catalog = &host->catalog;

	context->programs = programs;
	context->warnings = &host->warnings;
	context->stack_hz = host->options.stack_hz;
	for (int which = 0; which < KERNEL_CATEGORIES; which++) {
		struct category *category =
			catalog_category(catalog, context_category_text(which), FILTER_OPEN, error);

		if (!category)
			return -error->errnum;
		category->is_built_in = true;
		context->categories[which].category = category;
		programs->control->context.categories[which] = category->id;
	}
	return 0;
}

static int object_load(struct context *context)
{
	const struct programs *programs = context->programs;
	struct context_bpf *skeleton = context_bpf__open();
	int result;

	if (!skeleton)
		return -errno;
	bpf_map__set_max_entries(skeleton->maps.stacks, STACK_RING_SIZE);
	memcpy((void *)&skeleton->rodata->settings, &programs->settings,
	       sizeof(programs->settings));
	result = programs_load_part(programs, skeleton->obj);
	if (result == 0)
		context->skeleton = skeleton;
	else
		context_bpf__destroy(skeleton);
	return result;
}

static void links_close(context_links *links)
{
	ARRAY_EACH(link, *links)
		bpf_link__destroy(*link);
	free(links->items);
	*links = (context_links){ 0 };
}

/* Takes what libbpf has just returned. */
static int links_add(context_links *links, struct bpf_link *link)
{
	if (!link)
		return -errno;
	if (ARRAY_PUSH(*links, link))
		return 0;
	bpf_link__destroy(link);
	return -ENOMEM;
}

static int links_hook(context_links *links, struct bpf_program *const *programs)
{
	int result = 0;

	for (; result == 0 && *programs; programs++)
		result = links_add(links, bpf_program__attach(*programs));
	return result;
}

#define HOOK(links, ...) links_hook(links, (struct bpf_program *const[]){ __VA_ARGS__, NULL })

static int tasks_walk(struct bpf_program *program)
{
	struct bpf_link *link = bpf_program__attach(program);
	int result = link ? programs_iterate(bpf_link__fd(link)) : -errno;

	bpf_link__destroy(link);
	return result;
}

static int threads_enrol(struct context *context)
{
	int result = context->skeleton ? 0 : object_load(context);

	if (result < 0 || context->enrolment.count)
		return result;
	result = HOOK(&context->enrolment, context->skeleton->progs.enrol_new);
	result = result ? result : tasks_walk(context->skeleton->progs.enrol_all);
	if (result < 0)
		links_close(&context->enrolment);
	return result;
}

/* A timer for each CPU, and not for each thread, also covers the threads that are yet to come. */
static int timers_hook(struct context *context, context_links *links)
{
	struct perf_event_attr timer = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(timer),
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = NS_PER_S / context->stack_hz,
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
		link = bpf_program__attach_perf_event(context->skeleton->progs.on_tick, fd);
		if (!link)
			cleanup_fd(&fd);
		result = links_add(links, link);
	}
	return result;
}

static int sampling_start(struct context *context, struct traceprobe_error *error)
{
	struct ring_map stacks = { bpf_map__fd(context->skeleton->maps.stacks), STACK_RING_SIZE };

	context->sampler =
		sampler_start(context->catalog, context->programs->control->context.sample_site,
			      stacks, context->warnings, error);
	if (!context->sampler)
		return -error->errnum;
	for (pid_t pid = 0; (pid = programs_next_process(context->programs, pid));)
		address_spaces_scan(&context->sampler->spaces, pid);
	return 0;
}

static void category_stop(struct context *context, enum kernel_category which)
{
	links_close(&context->categories[which].links);
	if (which == KERNEL_CPU)
		sampler_finish(TAKE(context->sampler, NULL));
}

static int category_hook(struct context *context, enum kernel_category which)
{
	const __typeof__(context->skeleton->progs) *all = &context->skeleton->progs;
	context_links *links = &context->categories[which].links;

	if (which == KERNEL_SCHED)
		return HOOK(links, all->on_delivered, all->on_local_packet, all->on_switch,
			    all->on_waking, all->on_first_waking, all->on_new_program);
	if (which == KERNEL_SYSCALL)
		return HOOK(links, all->on_return, all->on_no_return, all->on_call);
	return timers_hook(context, links);
}

static int category_start(struct context *context, enum kernel_category which,
			  struct traceprobe_error *error)
{
	libbpf_print_fn_t printer;
	char action[32];
	int result;

	if (!context->categories[which].is_defined &&
	    context_sites_define(context->catalog, &context->programs->control->context, which,
				 error) < 0)
		return -error->errnum;
	context->categories[which].is_defined = true;
	printer = programs_silence();
	result = threads_enrol(context);
	result = result ? result : category_hook(context, which);
	libbpf_set_print(printer);
	snprintf(action, sizeof(action), "record %s", context_category_text(which));
	if (result < 0)
		features_explain(action, -result, error);
	else if (which == KERNEL_CPU)
		result = sampling_start(context, error);
	if (result < 0)
		category_stop(context, which);
	return result;
}

int context_extend(struct context *context, struct traceprobe_error *error)
{
	int result = 0;

	for (int which = 0; result == 0 && which < KERNEL_CATEGORIES; which++)
		if (context->categories[which].category->is_wanted &&
		    !context->categories[which].links.count)
			result = category_start(context, which, error);
	return result;
}

void context_settle(struct context *context)
{
	bool is_in_use = false, has_states = context->categories[KERNEL_SCHED].category->is_on;

	/* If this fails, each thread's states begin at its next switch. */
	if (has_states && !context->states_found)
		tasks_walk(context->skeleton->progs.find_states);
	context->states_found = has_states;
	for (int which = 0; which < KERNEL_CATEGORIES; which++) {
		if (context->categories[which].category->is_on)
			is_in_use = true;
		else
			category_stop(context, which);
	}
	if (!is_in_use)
		links_close(&context->enrolment);
}

void context_note(struct context *context, const struct request *request)
{
	struct address_spaces *spaces = context->sampler ? &context->sampler->spaces : NULL;

	if (!spaces)
		return;
	if (request->type == REQUEST_FORK)
		address_spaces_fork(spaces, (pid_t)request->other, (pid_t)request->pid);
	else if (request->type == REQUEST_EXIT)
		address_spaces_exit(spaces, (pid_t)request->pid);
	else if (request->type == REQUEST_EXECUTED || request->type == REQUEST_GATE_LOADER)
		address_spaces_scan(spaces, (pid_t)request->pid);
}

void context_end(struct context *context)
{
	for (int which = 0; which < KERNEL_CATEGORIES; which++)
		category_stop(context, which);
	links_close(&context->enrolment);
	context_bpf__destroy(context->skeleton);
}
