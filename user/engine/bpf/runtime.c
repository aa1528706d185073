#include "engine/bpf/runtime.h"

#include "support/cleanup.h"
#include "support/text.h"

int runtime_read(struct attacher *attacher, struct use *use, const struct mappings *mappings,
		 const struct mapping *mapping, struct traceprobe_error *error)
{
	const struct file *file = use->attachment->file;
	AUTO_FREE struct traceprobe_registry *registry =
		mapping_registry(mappings, mapping, file->object->registry.table_from_code);

	for (size_t i = use->runtime.count; registry && i < registry->count; i++) {
		struct site site = site_of_registry(file->object, i, registry->names[i]);
		struct runtime_category made = { 0 };

		if (category_is_valid(text_of(site.category)) &&
		    (!catalog_define(&attacher->files.host->catalog, &site, file->object->path,
				     file->pool, mappings->pid, error) ||
		     !(made.category = catalog_category(&attacher->files.host->catalog,
							site.category, site.access, error))))
			return -error->errnum;
		if (!ARRAY_PUSH(use->runtime, made))
			return error_no_memory(error);
	}
	return 0;
}

int runtime_extend(struct attacher *attacher, const struct target *target, struct use *use,
		   struct traceprobe_error *error)
{
	struct link_place place = use->attachment->place;

	place.pid = target->pid;
	place.is_leaderless = target->is_leaderless;
	ARRAY_EACH(made, use->runtime) {
		struct site site;
		int result;

		if (made->link && target->is_leaderless && !made->link->is_unfiltered &&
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

void runtime_trim(struct use *use)
{
	ARRAY_EACH(made, use->runtime)
		if (made->link && !made->category->is_wanted)
			runtime_release(use, made);
}

void runtime_clear(struct use *use)
{
	ARRAY_EACH(made, use->runtime)
		runtime_release(use, made);
	free(use->runtime.items);
	memset(&use->runtime, 0, sizeof(use->runtime));
}
