#include "engine/agent/keys.h"

#include "engine/agent/block.h"
#include "support/cleanup.h"

/* Indexes of a group's scopes, hashed by their pair. */
struct begins {
	const struct site *sites;
	size_t *places; /* 1 + the index, or 0 */
	size_t size;
};

static size_t *begin_find(const struct begins *begins, const struct site *site)
{
	size_t at = site->pair % begins->size;

	for (; begins->places[at]; at = (at + 1) % begins->size) {
		const struct site *begin = &begins->sites[begins->places[at] - 1];

		if (begin->pair == site->pair &&
		    !((begin->flags ^ site->flags) & TRACEPROBE_SITE_SCOPE_ID))
			break;
	}
	return &begins->places[at];
}

static uint32_t key_define(struct catalog *catalog, uint32_t pool, const struct object *object,
			   struct site site, struct traceprobe_error *error)
{
	struct site_value values[TRACEPROBE_MAX_VALUES];

	if (site.flags & TRACEPROBE_SITE_SCOPE_ID) {
		site.values = memcpy(values, site.values, site.value_count * sizeof(*values));
		values[0].operand.type = TRACEPROBE_VALUE_UNSIGNED + 2;
	}
	site.key = catalog->sites_defined + 1;
	return catalog_define(catalog, &site, object->path, pool, 0, error);
}

int group_define_keys(struct catalog *catalog, uint32_t pool, struct file *file,
		      const struct file_group *group, struct traceprobe_error *error)
{
	AUTO_FREE size_t *places = calloc(2 * group->count, sizeof(*places));
	const struct site *sites = file->object->sites.items + group->first;
	const struct begins begins = { sites, places, 2 * group->count };
	uint32_t *keys = file->site_ids + group->first;

	if (!places)
		return error_no_memory(error);
	/* Ends come in the second pass, and take the nearest begin before them if there is one. */
	for (size_t step = 0; step < 2 * group->count; step++) {
		const size_t i = step < group->count ? step : step - group->count;
		const bool is_end = sites[i].kind == TRACEPROBE_KIND_SCOPE_END;
		size_t begin;

		if (!site_is_patched(&sites[i]))
			continue;
		if (sites[i].kind == TRACEPROBE_KIND_SCOPE)
			*begin_find(&begins, &sites[i]) = i + 1;
		if (keys[i] || (is_end && step < group->count))
			continue;
		begin = is_end ? *begin_find(&begins, &sites[i]) : 0;
		keys[i] = begin ? keys[begin - 1] | TRACEPROBE_EVENT_SCOPE_END
				: key_define(catalog, pool, file->object, sites[i], error);
		if (!keys[i])
			return -error->errnum;
	}
	return 0;
}
