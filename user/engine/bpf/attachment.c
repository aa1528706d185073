#include "engine/bpf/attachment.h"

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
static bool long_nop_serves(const struct attacher *attacher, uint64_t offset)
{
	return attacher->programs->features.has_long_nop && (offset + 1) % 4096 + 10 <= 4096;
}

static int gates_attach(struct attacher *attacher, struct attachment *attachment,
			struct traceprobe_error *error)
{
	AUTO_PROBES probe_list probes = { 0 };

	/* Only a perf event that is bound to the main thread stops firing when that exits. */
	ARRAY_EACH(gate, attachment->file->object->gates)
		if ((gate->type != GATE_THREAD_EXIT ||
		     (attachment->place.pid && !attacher->programs->features.has_multi)) &&
		    !ARRAY_PUSH(probes, (struct probe){ .offset = gate->offset,
							.id = REQUEST_GATE_LOADER + gate->type }))
			return error_no_memory(error);
	return link_set(attacher, attachment, &attachment->gates, PROBE_GATE, probes.items,
			probes.count, error);
}

int attachment_open_pool(struct attacher *attacher, struct attachment *attachment,
			 struct traceprobe_error *error)
{
	const struct features *features = &attacher->programs->features;
	struct file *file = attachment->file;
	const struct object *object = file->object;
	struct probe handover = { object->pool.handover +
					  long_nop_serves(attacher, object->pool.handover),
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
static int group_probes(struct attacher *attacher, struct file *file,
			const struct file_group *group, probe_list *probes,
			struct traceprobe_error *error)
{
	for (size_t i = group->first; i < group->first + group->count; i++) {
		const struct site *site = &file->object->sites.items[i];
		bool at_long_nop = site->has_long_nop && long_nop_serves(attacher, site->offset);
		struct probe probe = { site->offset + at_long_nop,
				       at_long_nop ? 0 : site->semaphore,
				       .category = group->category->id };

		if (site->flags & TRACEPROBE_SITE_BUFFERED)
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
	return attachment->file->groups.items[index].category->is_wanted &&
	       !attachment->by_group[index];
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
			result = group_probes(attacher, file, &file->groups.items[end], &probes,
					      error);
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
			!wanted_only || attachment->file->groups.items[i].category->is_wanted
				? fresh
				: NULL;
		kept += attachment->by_group[i] != NULL;
	}
	return kept;
}

/* If a shared link cannot be made again its probes stay, and BPF goes on ignoring them. */
void attachment_trim(struct attachment *attachment)
{
	for (size_t i = 0; i < attachment->file->groups.count; i++) {
		struct link *old = attachment->by_group[i], *fresh = old;

		if (old && !attachment->file->groups.items[i].category->is_wanted &&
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
		result = link_unfilter(&attachment->gates, place, error);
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
	link_release(attachment->gates);
	link_release(attachment->handover);
	link_release(attachment->clock);
	attachment->file->users--;
	close(attachment->place.file_fd);
	free(attachment->by_group);
	free(attachment);
}
