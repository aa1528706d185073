#include "engine/bpf/uprobe.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/mount.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/syscall.h>

#include <control.h>

#include "support/cleanup.h"
#include "support/clock.h"

#define GROUP "traceprobe"
/* A live session's definition is in use by then, and so cannot be removed. */
#define STALE_NS (10 * NS_PER_S)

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

static int perf_link(int program, int event, const struct probe *probe, uint32_t slot)
{
	LIBBPF_OPTS(bpf_link_create_opts, options,
		    .perf_event.bpf_cookie = COOKIE(probe->id, probe->category, slot));

	return bpf_link_create(program, event, BPF_PERF_EVENT, &options);
}

static int perf_uprobe_type(void)
{
	AUTO_FCLOSE FILE *file = fopen("/sys/bus/event_source/devices/uprobe/type", "re");
	char line[16];

	return file && fgets(line, sizeof(line), file) ? (int)strtol(line, NULL, 10) : -1;
}

/* The program runs for every thread and CPU, whichever one the event is bound to. */
int link_create_perf(int program, const char *path, pid_t pid, const struct probe *probe,
		     uint32_t slot)
{
	struct perf_event_attr attributes = {
		.type = (uint32_t)perf_uprobe_type(),
		.size = sizeof(attributes),
		.config = probe->semaphore << 32,
		.uprobe_path = (uintptr_t)path,
		.probe_offset = probe->offset,
	};
	AUTO_CLOSE int event = (int)syscall(SYS_perf_event_open, &attributes, pid ? pid : -1,
					    pid ? -1 : 0, -1, PERF_FLAG_FD_CLOEXEC);

	return event < 0 ? -errno : perf_link(program, event, probe, slot);
}

/* A mount of our own needs CAP_SYS_ADMIN, and leaves nothing behind. */
static int tracefs_open(const char *name, int flags)
{
	AUTO_CLOSE int system = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
	bool is_made = system >= 0 &&
		       syscall(SYS_fsconfig, system, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0;
	AUTO_CLOSE int root = is_made ? (int)syscall(SYS_fsmount, system, FSMOUNT_CLOEXEC, 0)
				      : open("/sys/kernel/tracing", O_PATH | O_CLOEXEC);

	return openat(root, name, flags | O_CLOEXEC);
}

static int definitions_open(void)
{
	return tracefs_open("uprobe_events", O_WRONLY | O_APPEND);
}

bool uprobe_events_tidy(void)
{
	AUTO_CLOSE int definitions = definitions_open();
	AUTO_FCLOSE FILE *listing =
		definitions < 0 ? NULL : fdopen(tracefs_open("uprobe_events", O_RDONLY), "r");
	const char prefix[] = "p:" GROUP "/at";
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;

	while (listing && getline(&line, &capacity, listing) > 0)
		if (!strncmp(line, prefix, strlen(prefix)) &&
		    strtoull(line + strlen(prefix), NULL, 10) + STALE_NS < clock_now())
			dprintf(definitions, "-%.*s\n", (int)strcspn(line + 1, " "), line + 1);
	return listing;
}

static int event_define(struct uprobe_event *event, const char *path, const struct probe *probes,
			size_t count)
{
	AUTO_CLOSE int definitions = definitions_open();
	AUTO_FCLOSE FILE *id = NULL;
	char text[96];

	snprintf(event->name, sizeof(event->name), "at%" PRIu64, clock_now());
	for (size_t i = 0; i < count; i++)
		if (probes[i].id == probes[0].id &&
		    dprintf(definitions, "p:" GROUP "/%s %s:0x%" PRIx64 "\n", event->name, path,
			    probes[i].offset) < 0)
			return -errno;
	snprintf(text, sizeof(text), "events/" GROUP "/%s/id", event->name);
	id = fdopen(tracefs_open(text, O_RDONLY), "r");
	if (!id || !fgets(text, sizeof(text), id))
		return -ENOENT;
	event->id = strtoull(text, NULL, 10);
	return 0;
}

static int event_open(const struct uprobe_event *event, struct perf_event_attr attributes,
		      pid_t tid)
{
	long fd;

	attributes.type = PERF_TYPE_TRACEPOINT;
	attributes.size = sizeof(attributes);
	attributes.config = event->id;
	fd = syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
	return fd < 0 ? -errno : (int)fd;
}

int uprobe_event_open(const struct uprobe_event *event, pid_t tid, bool with_children)
{
	return event_open(
		event, (struct perf_event_attr){ .inherit = 1, .inherit_thread = !with_children },
		tid);
}

/* The program goes with its event's task, so that is our own, where waiting for an exec places
 * nothing. */
int uprobe_event_create(struct uprobe_event *event, int program, const char *path,
			const struct probe *probes, size_t count, uint32_t slot)
{
	AUTO_CLOSE int carrier = event_define(event, path, probes, count)
					 ?: event_open(event,
						       (struct perf_event_attr){
							       .disabled = 1, .enable_on_exec = 1 },
						       getpid());

	return carrier < 0 ? carrier : perf_link(program, carrier, probes, slot);
}

void uprobe_event_remove(const struct uprobe_event *event)
{
	AUTO_CLOSE int definitions = definitions_open();

	dprintf(definitions, "-:" GROUP "/%s\n", event->name);
}
