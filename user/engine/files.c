#include "engine/files.h"

#include "sites/mappings.h"
#include "support/cleanup.h"

/* A build runs ever new programs, so those with no sites are forgotten when there are this many. */
#define MOST_FILES 4096

static void file_free(struct file *file)
{
	object_free(file->object);
	free(file->groups.items);
	free(file->site_ids);
	free(file);
}

static int compare_sites(const void *left, const void *right)
{
	const struct site *a = left, *b = right;
	int order = strcmp(a->category, b->category);

	if (order || a->access != b->access)
		return order ? order : (int)a->access - (int)b->access;
	return (a->offset > b->offset) - (a->offset < b->offset);
}

static int groups_make(struct files *files, struct file *file, struct traceprobe_error *error)
{
	struct site *sites = file->object->sites.items;
	size_t count = file->object->sites.count;

	file->site_ids = calloc(count + 1, sizeof(*file->site_ids));
	if (!file->site_ids)
		return error_no_memory(error);
	if (count)
		qsort(sites, count, sizeof(*sites), compare_sites);
	for (size_t i = 0; i < count; i++) {
		if (!i || sites[i].access != sites[i - 1].access ||
		    strcmp(sites[i].category, sites[i - 1].category) != 0) {
			struct file_group group = { catalog_category(&files->host->catalog,
								     sites[i].category,
								     sites[i].access, error),
						    .first = i };

			if (!group.category)
				return -E2BIG;
			if (!ARRAY_PUSH(file->groups, group))
				return error_no_memory(error);
		}
		file->groups.items[file->groups.count - 1].count++;
		file->groups.items[file->groups.count - 1].anchors +=
			sites[i].kind == TRACEPROBE_KIND_ANCHOR;
		file->groups.items[file->groups.count - 1].has_buffered |=
			sites[i].flags & TRACEPROBE_SITE_BUFFERED;
	}
	file->pool = file->object->pool.handover ? ++files->host->catalog.pools : 0;
	return 0;
}

/* Our own sites come first in an object. */
static void sites_share(struct object *object, unsigned share)
{
	size_t own = object->own_site_count;

	if (!(share & ENGINE_FOREIGN_SITES))
		object->sites.count = own;
	if (share & ENGINE_OWN_SITES)
		return;
	object->sites.count -= own;
	if (own)
		memmove(object->sites.items, object->sites.items + own,
			object->sites.count * sizeof(*object->sites.items));
	memset(&object->pool, 0, sizeof(object->pool));
	memset(&object->registry, 0, sizeof(object->registry));
}

static int file_read(struct files *files, struct file *file, int path_fd, const char *path,
		     struct traceprobe_error *error)
{
	AUTO_CLOSE int fd = path_fd_reopen(path_fd);
	struct traceprobe_error cause;

	if (fd == -ENOEXEC)
		return 0;
	if (fd < 0)
		return error_system(
			error, -fd,
			"cannot read %s (%s): run with sudo, or with CAP_DAC_READ_SEARCH", path,
			strerror(-fd));
	file->object = object_read(fd, path, files->host->sources, &files->host->warnings, &cause);
	if (file->object) {
		sites_share(file->object, files->share);
		return groups_make(files, file, error);
	}
	if (cause.errnum != ENOEXEC)
		warnings_add(&files->host->warnings, "%s", cause.message);
	return 0;
}

static void file_forget(struct files *files, struct file *file)
{
	HASH_DEL(files->table, file);
	file_free(file);
}

static void files_trim(struct files *files)
{
	struct file *file, *next;

	HASH_ITER(hh, files->table, file, next)
		if (!file->users && !file->groups.count)
			file_forget(files, file);
}

struct file *files_get(struct files *files, int path_fd, const char *path,
		       struct traceprobe_error *error)
{
	struct file_key key;
	struct stat status;
	struct file *file;

	if (fstat(path_fd, &status) < 0) {
		error_system(error, errno, "cannot examine %s: %s", path, strerror(errno));
		return NULL;
	}
	memset(&key, 0, sizeof(key));
	key.device = status.st_dev;
	key.inode = status.st_ino;
	HASH_FIND(hh, files->table, &key, sizeof(key), file);
	/* A file in use keeps its inode, and a mere touch must not get it attached to twice. */
	if (file &&
	    (file->users || (file->size == status.st_size &&
			     !memcmp(&file->changed, &status.st_ctim, sizeof(status.st_ctim)))))
		return file;
	if (file)
		file_forget(files, file);
	if (HASH_COUNT(files->table) % MOST_FILES == MOST_FILES - 1)
		files_trim(files);

	file = calloc(1, sizeof(*file));
	if (!file) {
		error_no_memory(error);
		return NULL;
	}
	*file = (struct file){ .key = key, .changed = status.st_ctim, .size = status.st_size };
	if (file_read(files, file, path_fd, path, error) == 0) {
		HASH_ADD(hh, files->table, key, sizeof(key), file);
		if (HASH_ADDED(file))
			return file;
		error_no_memory(error);
	}
	file_free(file);
	return NULL;
}

bool file_matters(const struct file *file)
{
	return file->object && (file->object->sites.count || file->object->gates.count);
}

uint32_t file_site_id(struct files *files, struct file *file, size_t index,
		      struct traceprobe_error *error)
{
	const struct site *site = &file->object->sites.items[index];
	uint32_t pool = site->flags & TRACEPROBE_SITE_BUFFERED ? file->pool : 0;

	if (file->site_ids[index])
		return file->site_ids[index];
	if (site->warning)
		warnings_add(&files->host->warnings, "%s", site->warning);
	file->site_ids[index] =
		catalog_define(&files->host->catalog, site, file->object->path, pool, 0, error);
	return file->site_ids[index];
}

void files_free(struct files *files)
{
	while (files->table)
		file_forget(files, files->table);
}
