#include "symbolize/address_space.h"

#include <fcntl.h>
#include <sys/param.h>

#include "support/cleanup.h"
#include "support/clock.h"
#include "symbolize/perf_map.h"

#define STILL_MAPPED UINT64_MAX
#define MOST_REGIONS (1U << 20)
#define MOST_JIT_BYTES (256U << 20)
/* Code that is made at run time lies in no file, however often we look. */
#define RESCAN_NS NS_PER_S
/* For what may well be needed again: a compiler that make runs, or a client that is not traced. */
#define LINGER_NS (10 * NS_PER_S)

struct region {
	uint64_t start, end, offset;
	uint64_t seen_ns; /* by the latest scan that had it */
	uint64_t gone_ns; /* by the first that did not */
	struct module *module;
};

struct address_space {
	pid_t key; /* the pid, negated if it is not traced */
	uint64_t scanned_ns;
	ARRAY(struct region) regions; /* the oldest first */
	struct process_view view;

	/* These belong to the thread that locates. */
	uint64_t used_ns;
	uint64_t start_stack, executed_ns; /* of one that is not traced */
	struct perf_map jit;
	uint64_t jit_read_ns;
	bool has_warned;
	UT_hash_handle hh;
};

static struct address_space *space_find(const struct address_spaces *spaces, pid_t key)
{
	struct address_space *space;

	HASH_FIND_INT(spaces->table, &key, space);
	return space;
}

static struct address_space *space_get(struct address_spaces *spaces, pid_t key)
{
	struct address_space *space = space_find(spaces, key);

	if (space || !(space = calloc(1, sizeof(*space))))
		return space;
	space->key = key;
	space->view.root = -1;
	HASH_ADD_INT(spaces->table, key, space);
	if (HASH_ADDED(space))
		return space;
	free(space);
	return NULL;
}

/* Takes over one use of the region's module. */
static void region_add(struct address_spaces *spaces, struct address_space *space,
		       struct region region)
{
	if (!region.module)
		return;
	if (spaces->region_count < MOST_REGIONS && ARRAY_PUSH(space->regions, region))
		spaces->region_count++;
	else
		region.module->users--;
}

static int compare_starts(const void *region, const void *mapping)
{
	uint64_t a = ((const struct region *)region)->start;
	uint64_t b = ((const struct mapping *)mapping)->start;

	return (a > b) - (a < b);
}

/* Finds the region among the mappings, and marks that one as known by emptying it. */
static bool region_confirm(const struct region *region, struct mappings *mappings)
{
	struct mapping *mapping =
		mappings->list.count ? bsearch(region, mappings->list.items, mappings->list.count,
					       sizeof(*mapping), compare_starts)
				     : NULL;

	if (!mapping || mapping->end != region->end || mapping->offset != region->offset ||
	    mapping->device != region->module->key.device ||
	    mapping->inode != region->module->key.inode)
		return false;
	mapping->end = mapping->start;
	return true;
}

static void regions_add(struct address_spaces *spaces, struct address_space *space,
			const struct mappings *mappings, uint64_t now)
{
	ARRAY_EACH(mapping, mappings->list)
		if (mapping->end > mapping->start)
			region_add(spaces, space,
				   (struct region){ mapping->start, mapping->end, mapping->offset,
						    now, STILL_MAPPED,
						    module_hold(&spaces->modules, mappings, mapping,
								space->view.root) });
}

static void regions_update(struct address_spaces *spaces, struct address_space *space,
			   struct mappings *mappings, uint64_t now)
{
	space->scanned_ns = now;
	ARRAY_EACH(region, space->regions) {
		if (region->gone_ns != STILL_MAPPED)
			continue;
		if (region_confirm(region, mappings))
			region->seen_ns = now;
		else
			region->gone_ns = now;
	}
	regions_add(spaces, space, mappings, now);
}

static void space_update(struct address_spaces *spaces, pid_t key, struct mappings *mappings,
			 uint64_t now)
{
	struct process_view view = process_view_read(mappings->tid);
	LOCKED(&spaces->lock);
	struct address_space *space = space_get(spaces, key);

	if (space && now >= space->scanned_ns) {
		if (view.pid)
			view = TAKE(space->view, view);
		regions_update(spaces, space, mappings, now);
	}
	cleanup_fd(&view.root);
}

static void space_scan(struct address_spaces *spaces, pid_t key)
{
	uint64_t now = clock_now();
	struct traceprobe_error error;
	struct mappings mappings;

	/* One that has exited keeps what it had, for its children, until we are told of that. */
	if (mappings_read(&mappings, abs(key), &error) < 0)
		return;
	space_update(spaces, key, &mappings, now);
	mappings_free(&mappings);
}

void address_spaces_scan(struct address_spaces *spaces, pid_t pid)
{
	space_scan(spaces, pid);
}

void address_spaces_map(struct address_spaces *spaces, const struct mappings *added)
{
	LOCKED(&spaces->lock);
	struct address_space *space = space_get(spaces, added->pid);
	uint64_t now = clock_now();

	if (!space)
		return;
	ARRAY_EACH(mapping, added->list)
		ARRAY_EACH(region, space->regions)
			if (region->start < mapping->end && mapping->start < region->end)
				region->gone_ns = MIN(region->gone_ns, now);
	regions_add(spaces, space, added, now);
}

void address_spaces_exit(struct address_spaces *spaces, pid_t pid)
{
	LOCKED(&spaces->lock);
	struct address_space *space = space_find(spaces, pid);

	if (space)
		regions_update(spaces, space, &(struct mappings){ 0 }, clock_now());
}

void address_spaces_fork(struct address_spaces *spaces, pid_t parent, pid_t child)
{
	LOCKED(&spaces->lock);
	const struct address_space *from = space_find(spaces, parent);
	struct address_space *to = from && parent != child ? space_get(spaces, child) : NULL;

	if (!to)
		return;
	ARRAY_EACH(region, from->regions) {
		if (region->gone_ns != STILL_MAPPED)
			continue;
		region->module->users++;
		region_add(spaces, to, *region);
	}
}

static struct address_space *space_of(struct address_spaces *spaces,
				      const struct stack_origin *origin)
{
	LOCKED(&spaces->lock);

	return space_get(spaces, origin->is_traced ? origin->pid : -origin->pid);
}

/* False if the process has gone, or has run another program, since the stack was taken. */
static bool untraced_identify(struct address_spaces *spaces, struct address_space *space,
			      const struct stack_origin *origin)
{
	if (space->start_stack != origin->start_stack) {
		space->start_stack = origin->start_stack;
		space->executed_ns = clock_now();
		space_scan(spaces, space->key);
		if (process_start_stack(origin->pid) != origin->start_stack)
			space->executed_ns = UINT64_MAX;
	}
	return space->executed_ns != UINT64_MAX;
}

/* Also tells whether a new scan might find more. */
static struct code_location region_locate(struct address_spaces *spaces,
					  const struct address_space *space,
					  const struct stack_origin *origin, uint64_t address,
					  bool *is_stale)
{
	LOCKED(&spaces->lock);
	uint64_t executed_ns = MAX(origin->executed_ns, space->executed_ns);

	*is_stale =
		space->scanned_ns < executed_ns || origin->time_ns >= space->scanned_ns + RESCAN_NS;
	ARRAY_EACH(region, space->regions)
		if (address >= region->start && address < region->end &&
		    origin->time_ns < region->gone_ns && executed_ns <= region->seen_ns) {
			region->module->used_ns = origin->time_ns;
			return (struct code_location){
				region->module, .offset = address - region->start + region->offset
			};
		}
	return (struct code_location){ 0 };
}

/* A copy, as another thread may replace it meanwhile. */
static struct process_view view_copy(struct address_spaces *spaces,
				     const struct address_space *space)
{
	LOCKED(&spaces->lock);
	struct process_view view = space->view;

	if (view.root >= 0 && (view.root = fcntl(view.root, F_DUPFD_CLOEXEC, 0)) < 0)
		view.pid = 0;
	return view;
}

static void jit_read(struct address_spaces *spaces, struct address_space *space)
{
	struct process_view view = view_copy(spaces, space);
	const char *refusal;

	if (!view.pid)
		return;
	space->jit_read_ns = clock_now();
	spaces->jit_bytes -= space->jit.memory;
	refusal = perf_map_update(&space->jit, view,
				  MOST_JIT_BYTES - MIN(spaces->jit_bytes, MOST_JIT_BYTES));
	spaces->jit_bytes += space->jit.memory;
	cleanup_fd(&view.root);
	if (refusal && !TAKE(space->has_warned, true))
		warnings_add(spaces->modules.sources.warnings,
			     "process %d's /tmp/perf-%d.map is not used, as %s", abs(space->key),
			     view.pid, refusal);
}

struct code_location address_spaces_locate(struct address_spaces *spaces,
					   const struct stack_origin *origin, uint64_t address)
{
	struct address_space *space = origin->pid > 0 ? space_of(spaces, origin) : NULL;
	struct code_location found = { 0 };
	bool is_stale = true;

	if (!space)
		return found;
	space->used_ns = origin->time_ns;
	if (!origin->is_traced && !untraced_identify(spaces, space, origin))
		return found;
	for (int tries = 0; tries < 2 && is_stale && !found.jit_name; tries++) {
		if (tries)
			space_scan(spaces, space->key);
		found = region_locate(spaces, space, origin, address, &is_stale);
		if (found.module)
			break;
		if (space->jit_read_ns < origin->time_ns)
			jit_read(spaces, space);
		found.jit_name = perf_map_name(&space->jit, address);
	}
	return found;
}

/* Whether it is still needed. */
static bool space_trim(struct address_spaces *spaces, struct address_space *space,
		       uint64_t before_ns)
{
	bool is_idle = space->key < 0 && space->used_ns + LINGER_NS < before_ns;
	size_t kept = 0;

	ARRAY_EACH(region, space->regions) {
		if (region->gone_ns > before_ns && !is_idle)
			space->regions.items[kept++] = *region;
		else
			region->module->users--;
	}
	spaces->region_count -= space->regions.count - kept;
	space->regions.count = kept;
	return kept || space->scanned_ns > before_ns;
}

void address_spaces_trim(struct address_spaces *spaces, uint64_t before_ns)
{
	LOCKED(&spaces->lock);
	struct address_space *space, *next;

	HASH_ITER(hh, spaces->table, space, next) {
		if (space_trim(spaces, space, before_ns))
			continue;
		HASH_DEL(spaces->table, space);
		spaces->jit_bytes -= space->jit.memory;
		perf_map_clear(&space->jit);
		cleanup_fd(&space->view.root);
		free(space->regions.items);
		free(space);
	}
	modules_trim(&spaces->modules, before_ns - MIN(before_ns - 1, LINGER_NS));
}

void address_spaces_free(struct address_spaces *spaces)
{
	address_spaces_trim(spaces, UINT64_MAX);
	modules_free(&spaces->modules);
}
