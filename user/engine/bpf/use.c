#include "engine/bpf/use.h"

#include "support/cleanup.h"
#include "support/text.h"

int use_read_registry(struct attacher *attacher, struct use *use, pid_t pid, pid_t tid,
		      struct traceprobe_error *error)
{
	const struct file *file = use->attachment->file;
	AUTO_FREE struct traceprobe_registry *registry =
		file->object->registry.semaphores &&
				mapping_has(&use->mapping, file->object->registry.anchors)
			? mapping_registry(&(struct mappings){ .tid = tid }, &use->mapping,
					   file->object->registry.table_from_code)
			: NULL;

	for (size_t i = use->runtime.count; registry && i < registry->count; i++) {
		struct site site = site_of_registry(file->object, i, registry->names[i]);
		struct runtime_category made = { 0 };

		if (category_is_valid(text_of(site.category)) &&
		    (!catalog_define(&attacher->files.host->catalog, &site, file->object->path,
				     file->pool, pid, error) ||
		     !(made.category = catalog_category(&attacher->files.host->catalog,
							site.category, site.access, error))))
			return -error->errnum;
		if (!ARRAY_PUSH(use->runtime, made))
			return error_no_memory(error);
	}
	return 0;
}

static int clock_forbid(struct attacher *attacher, struct use *use, const struct link_place *place,
			struct traceprobe_error *error)
{
	const struct object *object = use->attachment->file->object;
	struct probe anchor = { object->pool.no_clock_anchor,
				.semaphore = object->pool.no_clock_semaphore };

	if (use->no_clock || !anchor.semaphore)
		return 0;
	use->no_clock = link_open(&attacher->links, PROBE_SITE, place, &anchor, 1, error);
	return use->no_clock ? 0 : -error->errnum;
}

int use_extend(struct attacher *attacher, struct use *use, pid_t pid, bool is_leaderless,
	       bool forbids_clock, struct traceprobe_error *error)
{
	struct link_place place = use->attachment->place;

	place.pid = pid;
	place.is_leaderless = is_leaderless;
	if (forbids_clock && clock_forbid(attacher, use, &place, error) < 0)
		return -error->errnum;
	ARRAY_EACH(made, use->runtime) {
		struct site site;
		int result;

		if (made->link && is_leaderless && !made->link->is_unfiltered &&
		    link_renew(&made->link, &place, false, error) < 0)
			return -error->errnum;
		if (!made->category || !made->category->is_wanted || made->link)
			continue;
		result = attachment_open_pool(attacher, use->attachment, error);
		if (result < 0)
			return result;
		site = site_of_registry(use->attachment->file->object,
					(size_t)(made - use->runtime.items), "");
		made->link = link_open(&attacher->links, PROBE_SITE, &place,
				       &(struct probe){ site.offset, .semaphore = site.semaphore },
				       1, error);
		if (!made->link)
			return -error->errnum;
		use->attachment->runtime_links++;
	}
	return 0;
}

static void runtime_release(struct use *use, struct runtime_category *made)
{
	use->attachment->runtime_links -= made->link != NULL;
	link_release(TAKE(made->link, NULL));
}

void use_trim(struct use *use)
{
	ARRAY_EACH(made, use->runtime)
		if (made->link && !made->category->is_wanted)
			runtime_release(use, made);
}

void use_clear(struct use *use)
{
	ARRAY_EACH(made, use->runtime)
		runtime_release(use, made);
	link_release(TAKE(use->no_clock, NULL));
	free(use->runtime.items);
	memset(&use->runtime, 0, sizeof(use->runtime));
}

void use_share(struct attacher *attacher, struct use *use)
{
	struct attachment *own = use->attachment, *wide = scope_file_wide(attacher, own->file);
	struct traceprobe_error ignored;
	size_t links = 0;

	if (!wide || wide == own || !wide->users)
		return;
	ARRAY_EACH(made, use->runtime)
		links += made->link != NULL;
	wide->forbids_clock |= own->forbids_clock;
	if (attachment_extend(attacher, wide, &ignored) < 0 ||
	    (links && attachment_open_pool(attacher, wide, &ignored) < 0))
		return;
	own->runtime_links -= links;
	wide->runtime_links += links;
	wide->users++;
	use->attachment = wide;
	scope_drop(own);
}
