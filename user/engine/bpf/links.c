#include "engine/bpf/links.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/syscall.h>

#include "support/cleanup.h"

/* The part of bpf_attr for a uprobe_multi link. */
struct multi_request {
	uint32_t program, target, attach_type, link_flags;
	uint64_t path, offsets, semaphores, cookies;
	uint32_t count, flags, pid, padding;
};

int link_create_multi(int program, const char *path, pid_t pid, const struct probe *probes,
		      size_t count, uint32_t slot)
{
	AUTO_FREE uint64_t *columns = calloc(3 * count, sizeof(*columns));
	struct multi_request request = {
		.program = (uint32_t)program,
		.attach_type = LINK_UPROBE_MULTI,
		.path = (uintptr_t)path,
		.offsets = (uintptr_t)columns,
		.semaphores = (uintptr_t)columns + count * sizeof(*columns),
		.cookies = (uintptr_t)columns + 2 * count * sizeof(*columns),
		.count = (uint32_t)count,
		.pid = (uint32_t)pid,
	};
	long fd;

	if (!columns)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++) {
		columns[i] = probes[i].offset;
		columns[count + i] = probes[i].semaphore;
		columns[2 * count + i] = COOKIE(probes[i].id, probes[i].category, slot);
	}
	fd = syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof(request));
	return fd < 0 ? -errno : (int)fd;
}

static int perf_uprobe_type(void)
{
	AUTO_FCLOSE FILE *file = fopen("/sys/bus/event_source/devices/uprobe/type", "re");
	char line[16];

	return file && fgets(line, sizeof(line), file) ? (int)strtol(line, NULL, 10) : -1;
}

/* The program runs for every thread and CPU, whichever one the event is bound to. */
static int link_create_perf(int program, const char *path, pid_t pid, const struct probe *probe,
			    uint32_t slot)
{
	struct perf_event_attr attributes = {
		.type = (uint32_t)perf_uprobe_type(),
		.size = sizeof(attributes),
		.config = probe->semaphore << 32,
		.uprobe_path = (uintptr_t)path,
		.probe_offset = probe->offset,
	};
	LIBBPF_OPTS(bpf_link_create_opts, options,
		    .perf_event.bpf_cookie = COOKIE(probe->id, probe->category, slot));
	AUTO_CLOSE int event = (int)syscall(SYS_perf_event_open, &attributes, pid ? pid : -1,
					    pid ? -1 : 0, -1, PERF_FLAG_FD_CLOEXEC);

	return event < 0 ? -errno : bpf_link_create(program, event, BPF_PERF_EVENT, &options);
}

static int link_attach(struct link *link, pid_t pid)
{
	int program = programs_probe_fd(link->pool->programs, link->program);
	const struct probe *probes = link->probes.items;
	size_t count = link->probes.count;
	bool has_multi = link->pool->programs->features.has_multi;
	size_t needed = has_multi && count ? 1 : count;
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", link->file_fd);
	if (!ARRAY_RESERVE(link->fds, needed))
		return -ENOMEM;
	while (link->fds.count < needed) {
		int fd = has_multi
				 ? link_create_multi(program, path, pid, probes, count, link->slot)
				 : link_create_perf(program, path, pid, &probes[link->fds.count],
						    link->slot);

		if (fd < 0)
			return fd;
		link->fds.items[link->fds.count++] = fd;
	}
	return 0;
}

static void link_explain(const struct link_place *place, int errnum, struct traceprobe_error *error)
{
	char action[512];

	snprintf(action, sizeof(action), "attach to %s", place->path);
	features_explain(action, errnum, error);
}

/* `old` is the link to replace, or NULL. */
static struct link *link_make(struct link_pool *pool, enum probe_program program,
			      const struct link_place *place, const struct probe *probes,
			      size_t count, const struct link *old, struct traceprobe_error *error)
{
	struct control_state *control = pool->programs->control;
	struct link *link = calloc(1, sizeof(*link));
	int result = link ? link_pool_take_slot(pool, &link->slot) : -ENOMEM;

	if (result < 0) {
		free(link);
		link_explain(place, -result, error);
		return NULL;
	}
	link->pool = pool;
	link->program = program;
	link->is_unfiltered = place->is_leaderless || !place->pid;
	control->replaces[link->slot] = old ? (uint16_t)(old->slot + 1) : 0;
	control->links[link->slot] = place->pid ? (uint32_t)place->pid : CONTROL_ANY_PID;
	/* A lease on the file lasts until the last copy of its descriptor is closed. */
	link->file_fd = fcntl(place->file_fd, F_DUPFD_CLOEXEC, 0);
	result = link->file_fd < 0 ? -errno : 0;
	for (size_t i = 0; result == 0 && i < count; i++)
		result = ARRAY_PUSH(link->probes, probes[i]) ? 0 : -ENOMEM;
	if (result == 0)
		result = link_attach(link, link->is_unfiltered ? 0 : place->pid);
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
	return link_make(pool, program, place, probes, count, NULL, error);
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
		if (!wanted_only || control->wanted[probe->category])
			probes[kept++] = *probe;
	fresh = link_make(old->pool, old->program, place, probes, kept, old, error);
	if (!fresh)
		return -error->errnum;
	control->links[old->slot] = 0;
	/* With the same probes it can stay. Closing it now would hold up the thread's next gate. */
	if (wanted_only)
		link_release(old);
	else
		fresh->forerunner = old;
	control->replaces[fresh->slot] = 0;
	*link = fresh;
	return 0;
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
