#include "engine/agent/image.h"

#include <limits.h>
#include <sys/param.h>

#include "engine/agent/janitor.h"
#include "engine/agent/module.h"
#include "sites/mappings.h"
#include "support/cleanup.h"
#include "support/clock.h"

/* The memory map, which is read only if a file cannot be found by its name. */
struct search {
	struct mappings mappings;
	bool has_read;
};

void image_begin(struct switcher *switcher, struct image *image, bool is_inherited)
{
	struct guest *guest = &image->guest;
	AUTO_FREE struct agent_module *modules = NULL;
	struct agent_session *session;

	guest->slot = image->family->slot;
	image->late_loads = guest->state.late_loads;
	if (is_inherited)
		return;
	modules = guest_enter(guest);
	session = &guest->state.sessions[guest->slot];
	if (modules && session->stamp != switcher->settings.stamp) {
		blocks_clear(guest, modules);
		*session = switcher->settings;
		session->stamp = 0;
		GUEST_STORE(guest, sessions[guest->slot]);
		session->stamp = switcher->settings.stamp;
		GUEST_STORE(guest, sessions[guest->slot].stamp);
	}
	guest_leave(guest);
}

/* An O_PATH descriptor, or a negative errno. The map knows a file that has since been replaced. */
static int file_find_mapped(const struct image *image, const struct agent_module *theirs,
			    struct search *search, char path[static PATH_MAX])
{
	const uint64_t end = MAX(theirs->readable[0].end, theirs->readable[1].end);

	if (!TAKE(search->has_read, true))
		mappings_read(&search->mappings, image->pid, NULL);
	ARRAY_EACH(mapping, search->mappings.list)
		if (mapping->end > theirs->readable[0].start && mapping->start < end) {
			snprintf(path, PATH_MAX, "%s", mapping->path);
			return mapping_path_fd(&search->mappings, mapping);
		}
	return -ENOENT;
}

static int file_find_named(const struct image *image, const struct agent_module *theirs,
			   char path[static PATH_MAX])
{
	const ssize_t size = pread(image->guest.fd, path, PATH_MAX - 1, (off_t)theirs->path);
	int fd;

	path[MAX(size, 0)] = '\0';
	/* The vDSO is no file. */
	if (!strchr(path, '/'))
		return -ENOENT;
	fd = path_fd_open_as(image->pid, path);
	if (fd == -EACCES && *path == '/')
		fd = path_fd_open(path);
	if (fd >= 0)
		path_fd_name(fd, path, PATH_MAX);
	return fd;
}

static int module_open(struct switcher *switcher, struct image *image, struct module *module,
		       const struct agent_module *theirs, struct search *search,
		       struct traceprobe_error *error)
{
	char path[PATH_MAX] = "";
	AUTO_CLOSE int fd = search ? file_find_mapped(image, theirs, search, path) : -ENOENT;
	struct file *file;

	if (fd == -ENOENT)
		fd = file_find_named(image, theirs, path);
	module->serial = theirs->serial;
	image->is_translated |= strstr(path, "/vgpreload_core") != NULL;
	if (fd < 0 && strchr(path, '/'))
		warnings_add(
			&switcher->host->warnings,
			"cannot open %s of process %d (%s), so its probes are left out: keep the "
			"file in place, or run with sudo",
			path, image->pid, strerror(-fd));
	if (fd < 0)
		return 0;
	file = files_get(&switcher->files, fd, path, error);
	if (!file)
		return -error->errnum;
	if (!file->object || !(file->groups.count || file->object->registry.semaphores) ||
	    !placement_read(&module->placement, &image->guest, theirs))
		return 0;
	module->file = file;
	file->users++;
	return 0;
}

static void module_close(struct switcher *switcher, struct module *module)
{
	LOCKED(&switcher->families.lock);

	if (module->file)
		module->file->users--;
	if (module->pool)
		module->pool->users--;
	free(module->placement.headers);
	free(module->runtime.items);
	*module = (struct module){ 0 };
}

/* Returns a failure, or else whether any new file has sites. */
static int modules_update(struct switcher *switcher, struct image *image,
			  const struct agent_module *table, bool trusts_names,
			  struct traceprobe_error *error)
{
	const size_t count = image->guest.state.module_count;
	struct search search = { 0 };
	bool found_sites = false;
	int failure = 0;

	if (!ARRAY_RESERVE(image->modules, count))
		return error_no_memory(error);
	image->modules.count = MAX(image->modules.count, count);
	for (size_t i = 0; i < count; i++) {
		struct module *module = &image->modules.items[i];
		int result;

		if (module->serial == table[i].serial)
			continue;
		module_close(switcher, module);
		if (!table[i].serial)
			continue;
		/* The program's name may be a script's. */
		result = module_open(switcher, image, module, &table[i],
				     trusts_names && i ? NULL : &search,
				     failure ? &(struct traceprobe_error){ 0 } : error);
		failure = failure ?: result;
		found_sites |= module->file && file_has_own_sites(module->file);
	}
	mappings_free(&search.mappings);
	return failure ?: found_sites;
}

static void notice_tell(struct switcher *switcher, const struct image *image,
			enum record_notice what)
{
	struct record_stamp notice = { { sizeof(notice), RECORD_NOTICE, 0 },
				       (uint32_t)image->pid,
				       (uint32_t)image->pid,
				       clock_now(),
				       .id = what };

	spool_append(switcher->host->catalog.spool, &notice.head);
}

static int modules_switch(struct switcher *switcher, struct image *image,
			  struct agent_module *table, struct traceprobe_error *error)
{
	int failure = 0;

	for (size_t i = 0; i < image->guest.state.module_count && i < image->modules.count; i++) {
		int result;

		if (!image->modules.items[i].file || table[i].is_closing)
			continue;
		if (file_has_own_sites(image->modules.items[i].file) &&
		    !TAKE(image->is_guarded, true))
			janitor_guard(switcher->janitor, &image->guest, switcher->settings.stamp);
		result = module_switch(switcher, image, table, i,
				       failure ? &(struct traceprobe_error){ 0 } : error);
		failure = failure ?: result;
	}
	return failure;
}

int image_refresh(struct switcher *switcher, struct image *image, bool is_waiting,
		  struct traceprobe_error *error)
{
	struct guest *guest = &image->guest;
	AUTO_FREE struct agent_module *table = guest_enter(guest);
	struct agent_session *session = &guest->state.sessions[guest->slot];
	const bool is_late =
		TAKE(image->late_loads, guest->state.late_loads) != guest->state.late_loads;
	int found = 0, result = 0;

	if (table && session->stamp == switcher->settings.stamp) {
		found = modules_update(switcher, image, table, is_waiting && !is_late, error);
		result = modules_switch(switcher, image, table,
					found < 0 ? &(struct traceprobe_error){ 0 } : error);
		/* A category that is new and wanted is on from here. */
		if (is_waiting)
			catalog_switch(&switcher->host->catalog);
		if (found > 0 && is_late)
			notice_tell(switcher, image, RECORD_NOTICE_ATTACHED_LATE);
		session->answered = guest->state.ticket;
		GUEST_STORE(guest, sessions[guest->slot].answered);
		if (TAKE(session->is_deaf, 0))
			GUEST_STORE(guest, sessions[guest->slot].is_deaf);
	}
	guest_leave(guest);
	return found < 0 ? found : result;
}

void image_check_name(struct switcher *switcher, struct image *image)
{
	AUTO_FCLOSE FILE *file = image->guest.fd >= 0 ? process_open(image->pid, "comm") : NULL;
	struct record_names names = { .stamp = { { sizeof(names), RECORD_NAMES, 0 },
						 (uint32_t)image->pid,
						 (uint32_t)image->pid,
						 .time = clock_now() } };
	const size_t size = file ? fread(names.process, 1, sizeof(names.process), file) : 0;
	struct guest *guest = &image->guest;

	if (!size)
		return;
	names.process[size - 1] = '\0';
	if (!guest_update(guest) ||
	    !strncmp(names.process, guest->state.name, sizeof(names.process)))
		return;
	memcpy(names.thread, names.process, sizeof(names.thread));
	memcpy(guest->state.name, names.process, sizeof(guest->state.name));
	GUEST_STORE(guest, name);
	spool_append(switcher->host->catalog.spool, &names.stamp.head);
}

void image_audit(struct switcher *switcher, struct image *image)
{
	struct guest *guest = &image->guest;
	AUTO_FREE struct agent_module *table = image->is_guarded ? guest_enter(guest) : NULL;

	for (size_t i = 0; table && i < guest->state.module_count && i < image->modules.count;
	     i++) {
		struct module *module = &image->modules.items[i];
		struct block block = { 0 };
		const bool is_disturbed = module->file && module->serial == table[i].serial &&
					  block_read(&block, guest, &table[i]) &&
					  !block_audit(&block, guest, &module->audited) &&
					  guest_update(guest);

		block_free(&block);
		if (TAKE(module->is_disturbed, is_disturbed) || !is_disturbed)
			continue;
		notice_tell(switcher, image, RECORD_NOTICE_DAMAGED_BATCH);
		warnings_add(
			&switcher->host->warnings,
			"another tracer or a debugger has taken sites of %s in process %d, so events are "
			"missing while it has them: end it, or record with --engine bpf",
			module->file->object->path, image->pid);
	}
	if (image->is_guarded)
		guest_leave(guest);
}

bool image_has_file(const struct image *image, const struct file *file)
{
	ARRAY_EACH(module, image->modules)
		if (module->file == file)
			return true;
	return false;
}

void image_close(struct switcher *switcher, struct image *image)
{
	ARRAY_EACH(module, image->modules)
		module_close(switcher, module);
	free(image->modules.items);
	guest_close(&image->guest);
	*image = (struct image){ .pid = image->pid, .guest.fd = -1 };
}
