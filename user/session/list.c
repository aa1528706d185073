/* Lists the sites of a file or a process. */
#include <fcntl.h>

#include <traceprobe/session.h>

#include "decode/site_table.h"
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

/* A scope is shown once, as it was written. A stock probe that ends a span is a site of its own. */
static int site_show(struct listing *listing, const struct site *site, const char *path)
{
	AUTO_FREE struct record_site *record = NULL;
	AUTO_FREE struct known_site *known = NULL;

	if (site->kind == TRACEPROBE_KIND_ANCHOR ||
	    (site->kind == TRACEPROBE_KIND_SCOPE_END && !*site->name) ||
	    (listing->filter &&
	     !filter_selects(listing->filter, text_of(site->category), site->access)))
		return 0;
	if (site->warning)
		warnings_add(&listing->warnings, "%s", site->warning);
	record = site_record(site, path);
	known = record ? known_site_new(record) : NULL;
	if (!known)
		return error_no_memory(listing->error);
	if (listing->options.on_site)
		listing->options.on_site(listing->options.context, &known->shown);
	listing->count++;
	return 0;
}

static int sites_show(struct listing *listing, const struct object *object)
{
	int result = 0;

	for (size_t i = 0; result == 0 && i < object->sites.count; i++)
		result = site_show(listing, &object->sites.items[i], object->path);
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

		if (category_is_valid(text_of(site.category)))
			result = site_show(listing, &site, object->path);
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

static bool is_same_file(const struct mapping *a, const struct mapping *b)
{
	return a->device == b->device && a->inode == b->inode;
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
	ARRAY_EACH(part, mappings->list)
		if (result == 0 && object && object->registry.semaphores &&
		    is_same_file(part, mapping) && mapping_has(part, object->registry.anchors))
			result = registry_show(listing, object, mappings, part);
	object_free(object);
	return result;
}

static int process_list(struct listing *listing, pid_t id)
{
	pid_t pid = process_find(id, listing->error);
	struct mappings mappings;
	int result = pid < 0 ? pid : mappings_read(&mappings, pid, listing->error);

	if (result < 0)
		return result;
	for (size_t i = 0; result == 0 && i < mappings.list.count; i++) {
		const struct mapping *mapping = &mappings.list.items[i],
				     *first = mappings.list.items;

		while (!is_same_file(first, mapping))
			first++;
		if (first == mapping)
			result = mapping_list(listing, &mappings, mapping);
	}
	mappings_free(&mappings);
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
	listing.sources = sources_parse(NULL, NULL, taken->descriptions, listing.error);
	if (!listing.sources)
		result = -listing.error->errnum;
	else
		result = taken->path ? file_list(&listing, taken->path)
				     : process_list(&listing, taken->pid);
	sources_free(listing.sources);
	filter_free(listing.filter);
	return result < 0 ? result : listing.count;
}
