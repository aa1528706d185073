#include "engine/agent/module.h"

#include <limits.h>

#include "engine/agent/keys.h"
#include "sites/process.h"
#include "support/cleanup.h"
#include "support/text.h"

#define MOST_TAKEN_MEANWHILE 128

/* What a block should have for our slot, in its order. */
struct plan {
	uint32_t *keys;
	bool *raised;
	size_t sites, semaphores;
	const char *first_direct; /* the first wanted category that has a direct site, or NULL */
	bool has_buffered;	  /* some are wanted, and not yet switched on */
};

static bool is_wanted(const struct switcher *switcher, const struct category *category)
{
	return category && (category->is_wanted || (switcher->keeps_old && category->is_on));
}

/* Returns whether there are new ones, or a failure. */
static int runtime_read(struct switcher *switcher, const struct image *image, struct module *module,
			struct traceprobe_error *error)
{
	struct catalog *catalog = &switcher->host->catalog;
	const struct object *object = module->file->object;
	const uint64_t table = placement_find(&module->placement, object->registry.anchors, PF_X) -
			       object->registry.anchors +
			       (uint64_t)object->registry.table_from_code;
	const size_t known = module->runtime.count;
	uint32_t count = 0;

	if (object->registry.semaphores)
		guest_read(&image->guest, table, &count, sizeof(count));
	for (size_t i = known; i < count && i < TRACEPROBE_REGISTRY_CAPACITY; i++) {
		char name[TRACEPROBE_REGISTRY_NAME_SIZE] = "";
		struct category *category = NULL;
		struct site site;

		guest_read(&image->guest, table + sizeof(count) + i * sizeof(name), name,
			   sizeof(name) - 1);
		site = site_of_registry(object, i, name);
		if (category_is_valid(text_of(name)) &&
		    (!catalog_define(catalog, &site, object->path, module->file->pool, image->pid,
				     error) ||
		     !(category = catalog_category(catalog, name, site.access, error))))
			return -error->errnum;
		if (!ARRAY_PUSH(module->runtime, category))
			return error_no_memory(error);
	}
	return module->runtime.count > known;
}

void module_define_runtime(struct switcher *switcher, const struct module *module, pid_t pid)
{
	for (size_t i = 0; i < module->runtime.count; i++) {
		const struct object *object = module->file->object;
		struct site site;

		if (!module->runtime.items[i])
			continue;
		site = site_of_registry(object, i, module->runtime.items[i]->text);
		catalog_define(&switcher->host->catalog, &site, object->path, module->file->pool,
			       pid, NULL);
	}
}

int file_check_selection(const struct file *file, struct traceprobe_error *error)
{
	ARRAY_EACH(group, file->groups)
		if (group->category->is_wanted && group->category->access != FILTER_OPEN)
			return error_system(
				error, EPERM,
				"the stock probe %s of %s needs BPF, as the agent records only our own "
				"sites: run with sudo",
				group->category->text, file->object->path);
	return 0;
}

static int groups_plan(struct switcher *switcher, struct file *file, struct plan *plan,
		       struct traceprobe_error *error)
{
	ARRAY_EACH(group, file->groups) {
		const bool is_on = is_wanted(switcher, group->category);

		if (is_on && group_define_keys(&switcher->host->catalog, switcher->direct_pool,
					       file, group, error) < 0)
			return -error->errnum;
		plan->has_buffered |= is_on && group->has_buffered;
		for (size_t i = group->first; i < group->first + group->count; i++) {
			const struct site *site = &file->object->sites.items[i];

			if (site->kind == TRACEPROBE_KIND_ANCHOR)
				plan->raised[plan->semaphores++] = is_on;
			if (!site_is_patched(site))
				continue;
			plan->keys[plan->sites] = is_on ? file->site_ids[i] : 0;
			plan->sites++;
			if (is_on && !plan->first_direct)
				plan->first_direct = group->category->text;
		}
	}
	return 0;
}

/* Once batches are taken they stay so, which costs nothing while no semaphore is raised. */
static int plan_make(struct switcher *switcher, struct module *module, struct plan *plan,
		     struct traceprobe_error *error)
{
	struct file *file = module->file;
	const struct object *object = file->object;

	if (groups_plan(switcher, file, plan, error) < 0)
		return -error->errnum;
	for (size_t i = 0; i < module->runtime.count; i++)
		plan->has_buffered |= plan->raised[plan->semaphores + !!file->pool + i] =
			is_wanted(switcher, module->runtime.items[i]);
	if (file->pool && (plan->has_buffered || module->takes_batches)) {
		plan->keys[plan->sites] = file->pool;
		plan->raised[plan->semaphores] = switcher->settings.clock == AGENT_CLOCK_NS;
	}
	if (object->registry.semaphores)
		plan->keys[plan->sites + !!file->pool] = 1;
	/* A batch may hold any category that another session wants, and we must step over those. */
	for (size_t i = 0; plan->has_buffered && i < object->sites.count; i++)
		if (object->sites.items[i].flags & TRACEPROBE_SITE_BUFFERED &&
		    !file_site_id(&switcher->files, file, i, error))
			return -error->errnum;
	return 0;
}

static uid_t process_user(pid_t pid)
{
	AUTO_FCLOSE FILE *status = process_open(pid, "status");
	char line[256], *rest;

	/* The real one, and then the effective one. */
	while (status && fgets(line, sizeof(line), status))
		if (!strncmp(line, "Uid:", 4) && strtoul(line + 4, &rest, 10) != ULONG_MAX)
			return (uid_t)strtoul(rest, NULL, 10);
	return geteuid();
}

/* It has given the pool's probe our key, and has raised no semaphore yet. */
static void pool_open(struct switcher *switcher, struct image *image, struct agent_module *theirs,
		      size_t index)
{
	struct module *module = &image->modules.items[index];
	const struct object *object = module->file->object;
	const struct guest *guest = &image->guest;
	struct pool wanted = { .id = (int)theirs->pool_id, .stream_id = module->file->pool };

	module->takes_batches = true;
	if (theirs->pool_state == AGENT_POOL_SINGLE)
		return;
	if (theirs->pool_state != AGENT_POOL_UNTOUCHED)
		module->pool = family_pool(&switcher->families, image->family, wanted, 0);
	if (module->pool) {
		pool_join(module->pool, guest->slot, guest->state.image);
		return;
	}
	theirs->pool = theirs->bias + object->pool.address;
	theirs->no_clock_semaphore =
		object->pool.no_clock_semaphore
			? placement_find(&module->placement, object->pool.no_clock_semaphore, PF_W)
			: 0;
	/* With no probe, an event that is handed over singly would vanish. */
	pool_block(guest, theirs->pool, !theirs->unpatched_handover);
	wanted.id = -1;
	module->pool =
		family_pool(&switcher->families, image->family, wanted, process_user(image->pid));
	/* So threads may take batches just as their table is replaced, and those are left to them.
	 */
	if (module->pool && theirs->unpatched_handover)
		memset(module->pool->memory->taken, 1, MOST_TAKEN_MEANWHILE);
	theirs->pool_id = module->pool ? module->pool->id : -1;
	theirs->pool_state = AGENT_POOL_OFFERED;
	MODULE_STORE(guest, index, theirs, pool);
	MODULE_STORE(guest, index, theirs, no_clock_semaphore);
	MODULE_STORE(guest, index, theirs, pool_id);
	MODULE_STORE(guest, index, theirs, pool_state);
}

static int block_switch(struct switcher *switcher, struct image *image, struct agent_module *theirs,
			size_t index, struct block *block, struct plan *plan)
{
	const struct module *module = &image->modules.items[index];
	const bool opens_pool = plan->has_buffered && module->file->pool && !module->takes_batches;
	struct guest *guest = &image->guest;
	const int result = block_switch_sites(block, guest, plan->keys, image->is_translated);

	if (result < 0 && result != -EACCES)
		return result;
	if (opens_pool && block->unpatched_handover) {
		if (!guest->state.spare_region)
			return -EACCES;
		theirs->unpatched_handover = block->unpatched_handover;
		guest->state.has_unpatched_pools = true;
		MODULE_STORE(guest, index, theirs, unpatched_handover);
		GUEST_STORE(guest, has_unpatched_pools);
	}
	if (opens_pool)
		pool_open(switcher, image, theirs, index);
	block_switch_semaphores(block, guest, plan->raised);
	plan->has_buffered = false;
	return result;
}

static int plan_apply(struct switcher *switcher, struct image *image, struct agent_module *table,
		      size_t index, struct plan *plan)
{
	struct module *module = &image->modules.items[index];
	const struct agent_block counts = block_measure(module->file->object);
	int result = table[index].block ? 0
					: block_build(&image->guest, table, index,
						      module->file->object, &module->placement);
	struct block block = { 0 };

	if (result == 0 && (!block_read(&block, &image->guest, &table[index]) ||
			    block.head.site_count != counts.site_count ||
			    block.head.semaphore_count != counts.semaphore_count))
		result = -ESTALE;
	if (result == 0)
		result = block_switch(switcher, image, &table[index], index, &block, plan);
	block_free(&block);
	return result;
}

/* Only another tracer's hold on the sites is an error, since that can be ended. */
static int failure_explain(struct switcher *switcher, const struct image *image,
			   struct module *module, const struct plan *plan, int failure,
			   struct traceprobe_error *error)
{
	const char *path = module->file->object->path;

	if (failure == -EBUSY)
		return error_system(
			error, EBUSY,
			"sites of %s in process %d are held by a BPF session or a debugger, so "
			"the agent cannot have them: end that first, or record with --engine bpf",
			path, image->pid);
	if (!TAKE(module->is_missed, true))
		warnings_add(
			&switcher->host->warnings,
			"the %s of %s%s%s%s are missing from process %d, because %s: %s",
			plan->has_buffered   ? "sites"
			: plan->first_direct ? "direct sites"
					     : "later categories",
			path, plan->first_direct ? " (such as those of \"" : "",
			plan->first_direct ?: "", plan->first_direct ? "\")" : "", image->pid,
			failure == -ESTALE ? "the file is not the one that it loaded"
					   : "its code cannot be patched",
			plan->has_buffered
				? "record with sudo and --engine bpf"
				: "build it with -DTRACEPROBE_BUFFERED, or use sudo and --engine bpf");
	return 0;
}

int module_switch(struct switcher *switcher, struct image *image, struct agent_module *table,
		  size_t index, struct traceprobe_error *error)
{
	struct module *module = &image->modules.items[index];
	int result = runtime_read(switcher, image, module, error);

	if (result < 0 || (!result && module->selection == switcher->selection))
		return result;
	module->selection = switcher->selection;
	if (!file_has_own_sites(module->file))
		return file_check_selection(module->file, error);

	const struct agent_block counts = block_measure(module->file->object);
	AUTO_FREE uint32_t *keys = calloc(counts.site_count + 1, sizeof(*keys));
	AUTO_FREE bool *raised = calloc(counts.semaphore_count + 1, sizeof(*raised));
	struct plan plan = { .keys = keys, .raised = raised };

	if (!keys || !raised)
		return error_no_memory(error);
	if (plan_make(switcher, module, &plan, error) < 0)
		return -error->errnum;
	result = plan_apply(switcher, image, table, index, &plan);
	/* One that has just exited needs no probes. */
	if (result < 0 && guest_update(&image->guest) &&
	    (plan.first_direct || plan.has_buffered || module->file->object->registry.semaphores) &&
	    failure_explain(switcher, image, module, &plan, result, error) < 0)
		return -error->errnum;
	return file_check_selection(module->file, error);
}
