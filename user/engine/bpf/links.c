#include "engine/bpf/links.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "sites/process.h"
#include "support/cleanup.h"

static int fd_keep(struct link *link, int fd, pid_t pid)
{
	if (fd < 0 || ARRAY_PUSH(link->fds, (struct link_fd){ fd, pid }))
		return fd < 0 ? fd : 0;
	close(fd);
	return -ENOMEM;
}

static int thread_reach(struct link *link, pid_t pid, pid_t tid)
{
	bool with_children = programs_has_children(link->pool->programs);
	int result = 0;

	for (size_t i = 0; result == 0 && i < link->events.count; i++)
		result = fd_keep(
			link, uprobe_event_open(&link->events.items[i], tid, with_children), pid);
	return result == -ESRCH ? 0 : result;
}

int link_reach(struct link *link, pid_t pid)
{
	id_list threads = { 0 };
	int result =
		link && link->events.count && !process_threads_read(pid, &threads) ? -ENOMEM : 0;

	for (size_t i = 0; result == 0 && i < threads.count; i++)
		result = thread_reach(link, pid, threads.items[i]);
	free(threads.items);
	return result;
}

void link_leave(struct link *link, pid_t pid)
{
	size_t kept = 0;

	if (!link)
		return;
	ARRAY_EACH(each, link->fds)
		if (each->pid == pid)
			close(each->fd);
		else
			link->fds.items[kept++] = *each;
	link->fds.count = kept;
}

static int link_inherit(struct link *link, const char *path, pid_t pid)
{
	int program = programs_probe_fd(link->pool->programs, PROBE_INHERITED_GATE), result = 0;

	for (size_t i = 0; result == 0 && i < link->probes.count; i++) {
		const struct probe *probe = &link->probes.items[i];

		if (i && probe->id == probe[-1].id)
			continue;
		if (!ARRAY_PUSH(link->events, (struct uprobe_event){ 0 }))
			return -ENOMEM;
		result = fd_keep(link,
				 uprobe_event_create(&link->events.items[link->events.count - 1],
						     program, path, probe, link->probes.count - i,
						     link->slot),
				 0);
	}
	if (pid)
		return result ? result : link_reach(link, pid);
	while (result == 0 && (pid = programs_next_process(link->pool->programs, pid)))
		result = link_reach(link, pid);
	return result;
}

static int link_attach(struct link *link, pid_t served)
{
	const struct programs *programs = link->pool->programs;
	int program = programs_probe_fd(programs, link->program), result = 0;
	const struct probe *probes = link->probes.items;
	pid_t pid = link->is_unfiltered ? 0 : served;
	size_t count = link->probes.count;
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", link->file_fd);
	if (link->program == PROBE_LIBRARY_GATE && link->is_unfiltered)
		return link_inherit(link, path, served);
	if (programs->features.has_multi && count)
		return fd_keep(link,
			       link_create_multi(program, path, pid, probes, count, link->slot), 0);
	for (size_t i = 0; result == 0 && i < count; i++)
		result = fd_keep(link, link_create_perf(program, path, pid, &probes[i], link->slot),
				 0);
	return result;
}

static void link_explain(const struct link_place *place, int errnum, struct traceprobe_error *error)
{
	char action[512];

	snprintf(action, sizeof(action), "attach to %s", place->path);
	features_explain(action, errnum, error);
}

/* It serves nobody if it `is_silent`. */
static struct link *link_make(struct link_pool *pool, enum probe_program program,
			      const struct link_place *place, const struct probe *probes,
			      size_t count, bool is_silent, struct traceprobe_error *error)
{
	struct control_state *control = pool->programs->control;
	struct link *link = calloc(1, sizeof(*link));
	int result = link ? link_pool_take_slot(pool, &link->slot) : -ENOMEM;
	struct stat file;

	if (result < 0) {
		free(link);
		link_explain(place, -result, error);
		return NULL;
	}
	link->pool = pool;
	link->program = program;
	link->is_unfiltered = place->is_leaderless || !place->pid;
	control->inodes[link->slot] = fstat(place->file_fd, &file) == 0 ? (uint32_t)file.st_ino : 0;
	control->serials[link->slot] = ++pool->last_serial;
	control->links[link->slot] = is_silent	  ? 0
				     : place->pid ? (uint32_t)place->pid
						  : CONTROL_ANY_PID;
	/* A lease on the file lasts until the last copy of its descriptor is closed. */
	link->file_fd = fcntl(place->file_fd, F_DUPFD_CLOEXEC, 0);
	result = link->file_fd < 0 ? -errno : 0;
	for (size_t i = 0; result == 0 && i < count; i++)
		result = ARRAY_PUSH(link->probes, probes[i]) ? 0 : -ENOMEM;
	if (result == 0)
		result = link_attach(link, place->pid);
	if (result == 0)
		return link;
	link_release(link);
	link_explain(place, -result, error);
	return NULL;
}

struct link *link_open(struct link_pool *pool, enum probe_program program,
		       const struct link_place *place, const struct probe *probes, size_t count,
		       struct traceprobe_error *error)
{
	return link_make(pool, program, place, probes, count, false, error);
}

int link_renew(struct link **link, const struct link_place *place, bool wanted_only,
	       struct traceprobe_error *error)
{
	struct link *old = *link, *fresh;
	struct control_state *control = old->pool->programs->control;
	AUTO_FREE struct probe *probes = calloc(old->probes.count + 1, sizeof(*probes));
	size_t kept = 0;

	if (!probes)
		return error_no_memory(error);
	ARRAY_EACH(probe, old->probes)
		if (!wanted_only || (control->wanted[probe->category] &&
				     !programs_site_is_off(old->pool->programs, probe->id)))
			probes[kept++] = *probe;
	fresh = link_make(old->pool, old->program, place, probes, kept, false, error);
	if (!fresh)
		return -error->errnum;
	control->links[old->slot] = 0;
	/* With the same probes it can stay. Closing it now would hold up the thread's next gate. */
	if (wanted_only)
		link_release(old);
	else
		fresh->forerunner = old;
	*link = fresh;
	return 0;
}

/* Whenever a uprobe loses a user, the kernel removes it from each process that has no other. */
void link_scrub(const struct link *link, const struct link_place *place)
{
	if (link && !link->is_unfiltered)
		link_release(link_make(link->pool, link->program, place, link->probes.items,
				       link->probes.count, true, &(struct traceprobe_error){ 0 }));
}

bool link_has_site_off(const struct link *link)
{
	ARRAY_EACH(probe, link->probes)
		if (programs_site_is_off(link->pool->programs, probe->id))
			return true;
	return false;
}

void link_release(struct link *link)
{
	while (link) {
		struct link *forerunner = link->forerunner;

		link->pool->programs->control->links[link->slot] = 0;
		link_pool_close(link->pool, link);
		link = forerunner;
	}
}
