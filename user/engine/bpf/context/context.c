#include "engine/bpf/context/context.h"

#include "engine/bpf/context/sites.h"
#include "support/cleanup.h"
#include "support/text.h"

#define QUEUE_IN_BUFFERS 8
#define BIT(set) (1U << (set))
#define TAKE_SNAPSHOTS (BIT(KERNEL_CPU) | BIT(KERNEL_WAIT))

int context_init(struct context *context, struct engine_host *host, struct programs *programs,
		 struct traceprobe_error *error)
{
	struct catalog *catalog = context->catalog = &host->catalog;

	context->hooks = (struct hooks){ programs, .stack_hz = host->options.stack_hz };
	context->queue_room = QUEUE_IN_BUFFERS * host->options.buffer_size;
	context->writer.spool = catalog->spool;
	context->warnings = &host->warnings;
	programs->control->context.min_wait_ns = host->options.min_wait_ns;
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

static bool is_kernel_category(struct traceprobe_text pattern)
{
	for (int which = 0; which < KERNEL_CATEGORIES; which++)
		if (text_equal(pattern, text_of(context_category_text(which))))
			return true;
	return false;
}

bool context_is_selected_alone(const struct catalog *catalog)
{
	ARRAY_EACH(each, catalog->selection.list)
		for (size_t i = 0; each->filter && i < filter_pattern_count(each->filter); i++)
			if (!is_kernel_category(filter_pattern(each->filter, i)))
				return false;
	return true;
}

/* A bit for each set of hooks that the categories need which are wanted, or else on. */
static unsigned sets_needed(const struct context *context, bool of_wanted)
{
	unsigned sets = 0;

	for (int which = 0; which < KERNEL_CATEGORIES; which++) {
		const struct category *category = context->categories[which].category;

		if (of_wanted ? category->is_wanted : category->is_on)
			sets |= BIT(which) | BIT(HOOKS_ENROLMENT);
	}
	return sets & (BIT(KERNEL_SCHED) | BIT(KERNEL_WAIT)) ? sets | BIT(HOOKS_SENDERS) : sets;
}

/* A thread's entry is made by the hook that was attached first. */
static int sets_attach(struct hooks *hooks, unsigned sets)
{
	libbpf_print_fn_t printer = programs_silence();
	int result = hooks_load(hooks, sets);

	for (int set = HOOK_SETS; result == 0 && set--;) {
		if (!(sets & BIT(set)) || hooks->sets[set].links.count)
			continue;
		result = hooks_attach(hooks, set);
		if (result == 0 && set == HOOKS_ENROLMENT)
			result = hooks_find(hooks, set, 0);
	}
	libbpf_set_print(printer);
	return result;
}

static int reader_start(struct context *context, struct traceprobe_error *error)
{
	const struct programs *programs = context->hooks.programs;

	context->reader =
		snapshot_reader_start(&context->writer, programs->control, context->hooks.snapshots,
				      context->queue_room, context->warnings, error);
	if (!context->reader)
		return -error->errnum;
	for (pid_t pid = 0; (pid = programs_next_process(programs, pid));)
		address_spaces_scan(&context->reader->symbolizer.spaces, pid);
	return 0;
}

int context_extend(struct context *context, struct traceprobe_error *error)
{
	struct control_context *control = &context->hooks.programs->control->context;
	unsigned sets = sets_needed(context, true);
	int result;

	for (int which = 0; which < KERNEL_CATEGORIES; which++) {
		if (!(sets & BIT(which)) || context->categories[which].is_defined)
			continue;
		if (context_sites_define(context->catalog, control, which, error) < 0)
			return -error->errnum;
		context->categories[which].is_defined = true;
	}
	result = sets_attach(&context->hooks, sets);
	if (result < 0)
		return features_explain("record the kernel.* categories", -result, error);
	return sets & TAKE_SNAPSHOTS && !context->reader ? reader_start(context, error) : 0;
}

static void sets_keep(struct context *context, unsigned sets)
{
	for (int set = 0; set < HOOK_SETS; set++)
		if (!(sets & BIT(set)))
			hooks_detach(&context->hooks, set);
	if (!(sets & TAKE_SNAPSHOTS))
		snapshot_reader_finish(TAKE(context->reader, NULL));
}

/* If finding a thread fails, it is known from its next event. */
void context_settle(struct context *context)
{
	unsigned sets = sets_needed(context, false);

	for (int which = 0; which < KERNEL_CATEGORIES; which++)
		if (sets & ~context->sets_on & BIT(which))
			hooks_find(&context->hooks, which, 0);
	context->sets_on = sets;
	sets_keep(context, sets);
}

void context_rescan(struct context *context, pid_t pid)
{
	if (context->reader)
		address_spaces_scan(&context->reader->symbolizer.spaces, pid);
}

void context_adopt(struct context *context, pid_t pid)
{
	context_rescan(context, pid);
	for (int set = HOOK_SETS; set--;)
		if (context->sets_on & BIT(set))
			hooks_find(&context->hooks, set, pid);
}

static void mapping_note(struct address_spaces *spaces, const struct request *request)
{
	struct mappings mappings;

	if (mappings_read_one(&mappings, (pid_t)request->pid, (pid_t)request->tid,
			      request->range.start, request->range.size, request->range.offset)) {
		address_spaces_map(spaces, &mappings);
		mappings_free(&mappings);
	} else {
		address_spaces_scan(spaces, (pid_t)request->pid);
	}
}

void context_note(struct context *context, const struct request *request)
{
	struct address_spaces *spaces =
		context->reader ? &context->reader->symbolizer.spaces : NULL;

	if (!spaces)
		return;
	if (request->type == REQUEST_FORK)
		address_spaces_fork(spaces, (pid_t)request->other, (pid_t)request->pid);
	else if (request->type == REQUEST_EXIT)
		address_spaces_exit(spaces, (pid_t)request->pid);
	else if (request->type == REQUEST_EXECUTED || request->type == REQUEST_MAPPED_UNHEARD)
		address_spaces_scan(spaces, (pid_t)request->pid);
	else if (request->type == REQUEST_MAPPED)
		mapping_note(spaces, request);
}

void context_end(struct context *context)
{
	snapshot_reader_finish(TAKE(context->reader, NULL));
	hooks_free(&context->hooks);
	intern_clear(&context->writer.names);
}
