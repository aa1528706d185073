#include "engine/bpf/attachment.h"

#include "engine/agent/guest.h"
#include "support/cleanup.h"
#include "support/clock.h"

/* A link costs descriptors, so past this many categories at once they share links. */
#define MOST_LINKS_AT_ONCE 32

typedef ARRAY(struct probe) probe_list;

static void probe_list_free(probe_list *probes)
{
	free(probes->items);
}

#define AUTO_PROBES __attribute__((cleanup(probe_list_free)))

struct attachment *attachment_new(struct file *file, struct link_place place)
{
	struct attachment *attachment = calloc(1, sizeof(*attachment));

	if (!attachment ||
	    !(attachment->by_group = calloc(file->groups.count + 1, sizeof(void *)))) {
		free(attachment);
		close(place.file_fd);
		return NULL;
	}
	attachment->file = file;
	attachment->place = place;
	file->users++;
	return attachment;
}

static int link_set(struct attacher *attacher, const struct attachment *attachment,
		    struct link **link, enum probe_program program, const struct probe *probes,
		    size_t count, struct traceprobe_error *error)
{
	if (*link || !count)
		return 0;
	*link = link_open(&attacher->links, program, &attachment->place, probes, count, error);
	return *link ? 0 : -error->errnum;
}

/* The kernel refuses a long nop that crosses a page. `offset` is the short one's, before it. */
static bool long_nop_serves(const struct attacher *attacher, const struct attachment *attachment,
			    uint64_t offset)
{
	return attacher->programs->features.has_long_nop && !attachment->has_agent &&
	       (offset + 1) % 4096 + 10 <= 4096;
}

/*
 * A uprobe runs the file's instruction, and so would skip what an agent has put in its place. That
 * is the long nop on x86-64, where the short one is still free, and the only nop on arm64.
 */
static int agents_find(struct attacher *attacher, struct attachment *attachment,
		       struct traceprobe_error *error)
{
	pid_t pid = attachment->place.pid;

	if (!attachment->file->object->own_site_count ||
	    !(attacher->files.share & ENGINE_OWN_SITES))
		return 0;
	attachment->has_agent = pid && agent_is_in(pid);
	while (!attachment->place.pid && !attachment->has_agent &&
	       (pid = programs_next_process(attacher->programs, pid)))
		attachment->has_agent = agent_is_in(pid);
#ifndef __x86_64__
	if (attachment->has_agent)
		return error_system(error, EBUSY,
				    "process %d has the agent, and on arm64 BPF cannot "
				    "share its sites: use --engine agent",
				    pid);
#endif
	(void)error;
	return 0;
}

static bool gate_is_needed(const struct attacher *attacher, enum gate_type type)
{
	return type == GATE_REGISTRY || !attacher->programs->features.can_hold;
}

bool attacher_cares(const struct attacher *attacher, const struct file *file)
{
	if (!file->object || file->object->sites.count)
		return file->object;
	ARRAY_EACH(gate, file->object->gates)
		if (gate_is_needed(attacher, gate->type))
			return true;
	return false;
}

static int gates_attach(struct attacher *attacher, struct attachment *attachment,
			struct traceprobe_error *error)
{
	/* Only a perf event that is bound to the main thread stops firing when that exits. */
	bool needs_leader = attachment->place.pid && !attacher->programs->features.has_multi;
	AUTO_PROBES probe_list library = { 0 }, registry = { 0 };

	ARRAY_EACH(gate, attachment->file->object->gates) {
		probe_list *list = gate->type == GATE_REGISTRY ? &registry : &library;

		if (gate_is_needed(attacher, gate->type) &&
		    (gate->type != GATE_THREAD_EXIT || needs_leader) &&
		    !ARRAY_PUSH(*list, (struct probe){ gate->offset,
						       .id = REQUEST_GATE_LOADER + gate->type }))
			return error_no_memory(error);
	}
	return link_set(attacher, attachment, &attachment->library_gates, PROBE_LIBRARY_GATE,
			library.items, library.count, error)
		       ?: link_set(attacher, attachment, &attachment->registry_gate,
				   PROBE_REGISTRY_GATE, registry.items, registry.count, error);
}

static bool group_is_wanted(const struct attachment *attachment, size_t index)
{
	const struct file_group *group = &attachment->file->groups.items[index];

	return group->category->is_wanted && !(group->has_buffered && attachment->forbids_clock);
}

int attachment_open_pool(struct attacher *attacher, struct attachment *attachment,
			 struct traceprobe_error *error)
{
	const struct features *features = &attacher->programs->features;
	struct file *file = attachment->file;
	const struct object *object = file->object;
	struct probe handover = { object->pool.handover + long_nop_serves(attacher, attachment,
									  object->pool.handover),
				  .id = file->pool };
	struct probe clock = { object->pool.clock_anchor,
			       .semaphore = object->pool.clock_semaphore };
	int result;

	if (attachment->handover || !file->pool)
		return 0;
	/* A batch may hold any category that another session wants, and we must step over those. */
	for (size_t i = 0; i < object->sites.count; i++)
		if (object->sites.items[i].flags & TRACEPROBE_SITE_BUFFERED &&
		    !file_site_id(&attacher->files, file, i, error))
			return -error->errnum;
	result = programs_load_buffered(attacher->programs, error);
	if (result == 0)
		result = link_set(attacher, attachment, &attachment->clock, PROBE_SITE, &clock,
				  !features->trusts_cycles, error);
	if (result == 0)
		result = link_set(attacher, attachment, &attachment->handover, PROBE_HANDOVER,
				  &handover, 1, error);
	attacher->batches_known_ns = clock_now() + TRACEPROBE_GENERATION_NS;
	return result;
}

/*
 * The kernel wants all who probe one address to name the same semaphore, so at a note's own address
 * we name the note's. At the long nop we name none, and leave the semaphore to the anchor.
 */
static int group_probes(struct attacher *attacher, const struct attachment *attachment,
			const struct file_group *group, probe_list *probes,
			struct traceprobe_error *error)
{
	struct file *file = attachment->file;

	for (size_t i = group->first; i < group->first + group->count; i++) {
		const struct site *site = &file->object->sites.items[i];
		bool at_long_nop =
			site->has_long_nop && long_nop_serves(attacher, attachment, site->offset);
		struct probe probe = { site->offset + at_long_nop,
				       at_long_nop ? 0 : site->semaphore,
				       .category = group->category->id };

		if (site->flags & TRACEPROBE_SITE_BUFFERED ||
		    programs_site_is_off(attacher->programs, file->site_ids[i]))
			continue;
		if (site->kind != TRACEPROBE_KIND_ANCHOR &&
		    (!(probe.id = file_site_id(&attacher->files, file, i, error)) ||
		     programs_add_site(attacher->programs, probe.id, site, error) < 0))
			return -error->errnum;
		if (!ARRAY_PUSH(*probes, probe))
			return error_no_memory(error);
	}
	return 0;
}

static bool group_is_missing(const struct attachment *attachment, size_t index)
{
	return group_is_wanted(attachment, index) && !attachment->by_group[index];
}

/* Gives the next `most` missing groups one link. */
static int groups_attach(struct attacher *attacher, struct attachment *attachment, size_t most,
			 struct traceprobe_error *error)
{
	struct link *shared;
	AUTO_PROBES probe_list probes = { 0 };
	struct file *file = attachment->file;
	int result = 0;
	size_t end = 0;

	for (; result == 0 && most && end < file->groups.count; end++) {
		if (!group_is_missing(attachment, end))
			continue;
		most--;
		if (file->groups.items[end].has_buffered)
			result = attachment_open_pool(attacher, attachment, error);
		if (result == 0)
			result = group_probes(attacher, attachment, &file->groups.items[end],
					      &probes, error);
	}
	if (result < 0)
		return result;
	shared = link_open(&attacher->links, PROBE_SITE, &attachment->place, probes.items,
			   probes.count, error);
	if (!shared)
		return -error->errnum;
	for (size_t i = 0; i < end; i++)
		if (group_is_missing(attachment, i))
			attachment->by_group[i] = shared;
	attacher->groups_attached++;
	return 0;
}

int attachment_extend(struct attacher *attacher, struct attachment *attachment,
		      struct traceprobe_error *error)
{
	int result = gates_attach(attacher, attachment, error);
	size_t missing = 0, each;

	for (size_t i = 0; i < attachment->file->groups.count; i++)
		missing += group_is_missing(attachment, i);
	if (missing && result == 0)
		result = agents_find(attacher, attachment, error);
	each = (missing + MOST_LINKS_AT_ONCE - 1) / MOST_LINKS_AT_ONCE;
	for (size_t done = 0; result == 0 && done < missing; done += each)
		result = groups_attach(attacher, attachment, each, error);
	return result;
}

/* Of the groups that have `old`, those that are kept get `fresh`. Returns how many they are. */
static size_t groups_relink(struct attachment *attachment, const struct link *old,
			    struct link *fresh, bool wanted_only)
{
	size_t kept = 0;

	for (size_t i = 0; i < attachment->file->groups.count; i++) {
		if (attachment->by_group[i] != old)
			continue;
		attachment->by_group[i] =
			!wanted_only || group_is_wanted(attachment, i) ? fresh : NULL;
		kept += attachment->by_group[i] != NULL;
	}
	return kept;
}

/* If a shared link cannot be made again its probes stay, and BPF goes on ignoring them. */
void attachment_trim(struct attachment *attachment)
{
	for (size_t i = 0; i < attachment->file->groups.count; i++) {
		struct link *old = attachment->by_group[i], *fresh = old;

		if (old && (!group_is_wanted(attachment, i) || link_has_site_off(old)) &&
		    link_renew(&fresh, &attachment->place, true, &(struct traceprobe_error){ 0 }) ==
			    0 &&
		    !groups_relink(attachment, old, fresh, true))
			link_release(fresh);
	}
}

static int link_unfilter(struct link **link, const struct link_place *place,
			 struct traceprobe_error *error)
{
	return *link && !(*link)->is_unfiltered ? link_renew(link, place, false, error) : 0;
}

int attachment_go_leaderless(struct attachment *attachment, bool at_libc_gate,
			     struct traceprobe_error *error)
{
	const struct link_place *place = &attachment->place;
	int result = 0;

	attachment->place.is_leaderless = true;
	if (!at_libc_gate || !object_has_gate(attachment->file->object, GATE_EXEC))
		result = link_unfilter(&attachment->library_gates, place, error);
	result = result ? result : link_unfilter(&attachment->registry_gate, place, error);
	result = result ? result : link_unfilter(&attachment->clock, place, error);
	result = result ? result : link_unfilter(&attachment->handover, place, error);
	for (size_t i = 0; result == 0 && i < attachment->file->groups.count; i++) {
		struct link *old = attachment->by_group[i], *fresh = old;

		result = link_unfilter(&fresh, place, error);
		if (fresh != old)
			groups_relink(attachment, old, fresh, false);
	}
	return result;
}

void attachment_scrub(const struct attachment *attachment)
{
	for (size_t i = 0; i < attachment->file->groups.count; i++)
		if (!i || attachment->by_group[i] != attachment->by_group[i - 1])
			link_scrub(attachment->by_group[i], &attachment->place);
	link_scrub(attachment->library_gates, &attachment->place);
	link_scrub(attachment->registry_gate, &attachment->place);
	link_scrub(attachment->handover, &attachment->place);
}

void attachment_rest_pool(struct attachment *attachment)
{
	if (attachment->runtime_links)
		return;
	for (size_t i = 0; i < attachment->file->groups.count && attachment->handover; i++)
		if (attachment->by_group[i] && attachment->file->groups.items[i].has_buffered)
			return;
	link_release(TAKE(attachment->handover, NULL));
	link_release(TAKE(attachment->clock, NULL));
}

size_t attachment_site_count(const struct attachment *attachment)
{
	size_t count = attachment->runtime_links;

	for (size_t i = 0; i < attachment->file->groups.count; i++)
		if (attachment->by_group[i])
			count += attachment->file->groups.items[i].count -
				 attachment->file->groups.items[i].anchors;
	return count;
}

void attachment_free(struct attachment *attachment)
{
	for (size_t i = 0; i < attachment->file->groups.count; i++) {
		struct link *link = attachment->by_group[i];

		if (link)
			groups_relink(attachment, link, NULL, false);
		link_release(link);
	}
	link_release(attachment->library_gates);
	link_release(attachment->registry_gate);
	link_release(attachment->handover);
	link_release(attachment->clock);
	attachment->file->users--;
	close(attachment->place.file_fd);
	free(attachment->by_group);
	free(attachment);
}
