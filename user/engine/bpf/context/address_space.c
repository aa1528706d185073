#include "engine/bpf/context/address_space.h"

#include "support/cleanup.h"
#include "support/clock.h"

#define STILL_MAPPED UINT64_MAX
#define MOST_REGIONS (1U << 20)
/* Code that is made at run time lies in no file, however often we look. */
#define RESCAN_NS NS_PER_S

struct region {
	uint64_t start, end, offset;
	uint64_t seen_ns; /* by the latest scan that had it */
	uint64_t gone_ns; /* by the first that did not */
	struct module *module;
};

struct address_space {
	pid_t pid;
	uint64_t scanned_ns;
	ARRAY(struct region) regions; /* the oldest first */
	UT_hash_handle hh;
};

static struct address_space *space_find(const struct address_spaces *spaces, pid_t pid)
{
	struct address_space *space;

	HASH_FIND_INT(spaces->table, &pid, space);
	return space;
}

static struct address_space *space_get(struct address_spaces *spaces, pid_t pid)
{
	struct address_space *space = space_find(spaces, pid);

	if (space || !(space = calloc(1, sizeof(*space))))
		return space;
	space->pid = pid;
	HASH_ADD_INT(spaces->table, pid, space);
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

static void space_update(struct address_spaces *spaces, pid_t pid, struct mappings *mappings,
			 uint64_t now)
{
	LOCKED(&spaces->lock);
	struct address_space *space = space_get(spaces, pid);

	if (!space || now < space->scanned_ns)
		return;
	space->scanned_ns = now;
	ARRAY_EACH(region, space->regions) {
		if (region->gone_ns != STILL_MAPPED)
			continue;
		if (region_confirm(region, mappings))
			region->seen_ns = now;
		else
			region->gone_ns = now;
	}
	ARRAY_EACH(mapping, mappings->list)
		if (mapping->end > mapping->start)
			region_add(spaces, space,
				   (struct region){
					   mapping->start, mapping->end, mapping->offset, now,
					   STILL_MAPPED,
					   module_hold(&spaces->modules, mappings, mapping) });
}

void address_spaces_scan(struct address_spaces *spaces, pid_t pid)
{
	uint64_t now = clock_now();
	struct traceprobe_error error;
	struct mappings mappings;

	/* One that has exited keeps what it had, for its children, until we are told of that. */
	if (mappings_read(&mappings, pid, &error) < 0)
		return;
	space_update(spaces, pid, &mappings, now);
	mappings_free(&mappings);
}

void address_spaces_exit(struct address_spaces *spaces, pid_t pid)
{
	space_update(spaces, pid, &(struct mappings){ 0 }, clock_now());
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

static struct frame frame_find(const struct address_space *space, const struct control_stack *stack,
			       uint64_t address)
{
	ARRAY_EACH(region, space->regions)
		if (address >= region->start && address < region->end &&
		    stack->sample.names.stamp.time < region->gone_ns &&
		    stack->executed_ns <= region->seen_ns)
			return (struct frame){ region->module,
					       address - region->start + region->offset };
	return (struct frame){ 0 };
}

/* False if a new scan might find more. */
static bool frames_find(struct address_spaces *spaces, const struct control_stack *stack,
			struct frame *frames)
{
	LOCKED(&spaces->lock);
	const struct address_space *space =
		space_find(spaces, (pid_t)stack->sample.names.stamp.pid);
	bool is_whole = true;

	for (size_t i = 0; i < stack->count; i++) {
		/* A return address is just past its call, which may be the end of the function. */
		frames[i] = space ? frame_find(space, stack, stack->addresses[i] - (i > 0))
				  : (struct frame){ 0 };
		is_whole &= frames[i].module != NULL;
	}
	return is_whole || (space && space->scanned_ns >= stack->executed_ns &&
			    stack->sample.names.stamp.time < space->scanned_ns + RESCAN_NS);
}

void address_spaces_locate(struct address_spaces *spaces, const struct control_stack *stack,
			   struct frame *frames)
{
	if (frames_find(spaces, stack, frames))
		return;
	address_spaces_scan(spaces, (pid_t)stack->sample.names.stamp.pid);
	frames_find(spaces, stack, frames);
}

void address_spaces_trim(struct address_spaces *spaces, uint64_t before_ns)
{
	LOCKED(&spaces->lock);
	struct address_space *space, *next;

	HASH_ITER(hh, spaces->table, space, next) {
		size_t kept = 0;

		ARRAY_EACH(region, space->regions) {
			if (region->gone_ns > before_ns)
				space->regions.items[kept++] = *region;
			else
				region->module->users--;
		}
		spaces->region_count -= space->regions.count - kept;
		space->regions.count = kept;
		if (kept || space->scanned_ns > before_ns)
			continue;
		HASH_DEL(spaces->table, space);
		free(space->regions.items);
		free(space);
	}
	modules_trim(&spaces->modules);
}
