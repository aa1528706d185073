/* Lists the sites of a file or a process. */
#include <fcntl.h>
#include <search.h>

#include <traceprobe/session.h>

#include "decode/site_table.h"
#include "sites/function_sites.h"
#include "sites/mappings.h"
#include "sites/site.h"
#include "sites/sources.h"
#include "support/cleanup.h"
#include "support/options.h"
#include "support/text.h"

struct listing {
	struct traceprobe_list_options options;
	struct filter *filter; /* or NULL */
	struct site_sources *sources;
	struct warnings warnings;
	struct traceprobe_error *error;
	int count;
};

static bool is_shown(const struct listing *listing, const struct site *site)
{
	bool is_function = !strcmp(site->category, FUNCTION_CATEGORY) &&
			   site->access == FILTER_UNLESS_EXCLUDED;

	if (site->kind == TRACEPROBE_KIND_ANCHOR ||
	    is_function != (listing->sources->patterns.list.count > 0))
		return false;
	/* A scope is shown once, as it was written. A stock probe that ends one is a site of its
	 * own. */
	if (site->kind == TRACEPROBE_KIND_SCOPE_END && (!*site->name || is_function))
		return false;
	return !listing->filter ||
	       filter_selects(listing->filter, text_of(site->category), site->access);
}

static int site_show(struct listing *listing, const struct site *site, const struct object *object)
{
	const struct declared_category *declared =
		site->kind == RECORD_KIND_DYNAMIC ? object_declared(object, text_of(site->category))
						  : NULL;
	AUTO_FREE struct record_site *record = NULL;
	AUTO_FREE struct known_site *known = NULL;

	if (!is_shown(listing, site))
		return 0;
	if (site->warning)
		warnings_add(&listing->warnings, "%s", site->warning);
	record = site_record(site, object->path);
	known = record ? known_site_new(record) : NULL;
	if (!known)
		return error_no_memory(listing->error);
	if (declared) {
		known->shown.description = declared->description;
		known->shown.tags = declared->tags;
	}
	if (listing->options.on_site)
		listing->options.on_site(listing->options.context, &known->shown);
	listing->count++;
	return 0;
}

/* A function's exits follow its entry, and what its returns record is shown with that. */
static struct site with_results(const struct site *entry, const struct site *end,
				struct site_value values[static 2 * RECORD_MAX_VALUES])
{
	struct site joined = *entry;

	if (entry->kind != TRACEPROBE_KIND_SCOPE || entry->access != FILTER_UNLESS_EXCLUDED)
		return joined;
	joined.values = memcpy(values, entry->values, entry->value_count * sizeof(*values));
	for (const struct site *way = entry + 1;
	     way < end && way->kind == TRACEPROBE_KIND_SCOPE_END &&
	     joined.value_count == entry->value_count;
	     way++)
		for (size_t i = 1; i < way->value_count; i++)
			if (strcmp(way->values[i].key, FUNCTION_TAIL_CALL_KEY) != 0)
				values[joined.value_count++] = way->values[i];
	return joined;
}

static int sites_show(struct listing *listing, const struct object *object)
{
	struct site_value values[2 * RECORD_MAX_VALUES];
	int result = 0;

	ARRAY_EACH(site, object->sites) {
		struct site shown =
			with_results(site, object->sites.items + object->sites.count, values);

		result = result ?: site_show(listing, &shown, object);
	}
	ARRAY_EACH(declared, object->declared) {
		struct site site = site_of_registry(object, 0, declared->name);

		if (result == 0 && object_declared(object, text_of(declared->name)) == declared)
			result = site_show(listing, &site, object);
	}
	return result;
}

static int registry_show(struct listing *listing, const struct object *object,
			 const struct mappings *mappings, const struct mapping *mapping)
{
	AUTO_FREE struct traceprobe_registry *registry =
		mapping_registry(mappings, mapping, object->registry.table_from_code);
	int result = 0;

	for (size_t i = 0; result == 0 && registry && i < registry->count; i++) {
		struct site site = site_of_registry(object, i, registry->names[i]);

		if (category_is_valid(text_of(site.category)) &&
		    !object_declared(object, text_of(site.category)))
			result = site_show(listing, &site, object);
	}
	return result;
}

static int file_list(struct listing *listing, const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	struct object *object;
	int result;

	if (fd < 0)
		return error_system(listing->error, errno, "cannot open %s (%s): check the path",
				    path, strerror(errno));
	object = object_read(fd, path, listing->sources, &listing->warnings, listing->error);
	result = object ? sites_show(listing, object) : -listing->error->errnum;
	object_free(object);
	return result;
}

static int compare_files(const void *left, const void *right)
{
	const struct mapping *a = left, *b = right;

	if (a->device != b->device)
		return a->device < b->device ? -1 : 1;
	return (a->inode > b->inode) - (a->inode < b->inode);
}

static int mapping_list(struct listing *listing, const struct mappings *mappings,
			const struct mapping *mapping)
{
	AUTO_CLOSE int path_fd = mapping_path_fd(mappings, mapping);
	AUTO_CLOSE int fd = path_fd < 0 ? path_fd : path_fd_reopen(path_fd);
	struct traceprobe_error cause = { 0 };
	struct object *object = fd < 0 ? NULL
				       : object_read(fd, mapping->path, listing->sources,
						     &listing->warnings, &cause);
	int result = object ? sites_show(listing, object) : 0;

	if (fd < 0 && fd != -ENOEXEC)
		warnings_add(&listing->warnings,
			     "cannot open %s (%s), so its probes are left out: run with sudo",
			     mapping->path, strerror(-fd));
	else if (cause.errnum && cause.errnum != ENOEXEC)
		warnings_add(&listing->warnings, "%s", cause.message);
	for (size_t i = 0; object && object->registry.semaphores && i < mappings->list.count; i++) {
		const struct mapping *part = &mappings->list.items[i];

		if (!compare_files(part, mapping) && mapping_has(part, object->registry.anchors))
			result = result ?: registry_show(listing, object, mappings, part);
	}
	object_free(object);
	return result;
}

static void keep(void *mapping)
{
	(void)mapping;
}

static int process_list(struct listing *listing, pid_t id)
{
	pid_t pid = process_find(id, listing->error);
	struct mappings mappings;
	int result = pid < 0 ? pid : mappings_read(&mappings, pid, listing->error);
	void *files = NULL;

	if (result < 0)
		return result;
	for (size_t i = 0; result == 0 && i < mappings.list.count; i++) {
		struct mapping *mapping = &mappings.list.items[i],
			       **first = tsearch(mapping, &files, compare_files);

		if (!first)
			result = error_no_memory(listing->error);
		else if (*first == mapping)
			result = mapping_list(listing, &mappings, mapping);
	}
	tdestroy(files, keep);
	mappings_free(&mappings);
	return result;
}

static int target_list(struct listing *listing)
{
	int result;

	listing->sources->patterns.shows_all_refusals = true;
	result = listing->options.path ? file_list(listing, listing->options.path)
				       : process_list(listing, listing->options.pid);
	result = result ?: sources_verify(listing->sources, listing->error);
	if (result == 0)
		sources_check(listing->sources, &listing->warnings);
	return result;
}

int traceprobe_list_sites(const struct traceprobe_list_options *options,
			  struct traceprobe_error *error)
{
	struct listing listing = { .error = ERROR_OR_SCRATCH(error) };
	const struct traceprobe_list_options *taken = &listing.options;
	int result =
		options_import(&listing.options, sizeof(listing.options), options, listing.error);

	if (result < 0)
		return result;
	listing.warnings = (struct warnings){ taken->on_warning, taken->context };
	if (taken->filter && !(listing.filter = filter_parse(taken->filter, listing.error)))
		return -listing.error->errnum;
	listing.sources = sources_parse(taken->functions, taken->function_args, taken->descriptions,
					listing.error);
	result = listing.sources ? target_list(&listing) : -listing.error->errnum;
	sources_free(listing.sources);
	filter_free(listing.filter);
	return result < 0 ? result : listing.count;
}
