/* The kernel's three ways to place uprobes. Each gives a descriptor, or a negative errno. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* BPF_TRACE_UPROBE_MULTI, which libbpf 1.1's headers do not have. */
#define LINK_UPROBE_MULTI 48

struct probe {
	uint64_t offset;
	uint64_t semaphore;
	uint32_t id;
	uint32_t category;
};

/* Each cookie gets `slot`. A `pid` of 0 is every process on the machine. */
int link_create_multi(int program, const char *path, pid_t pid, const struct probe *probes,
		      size_t count, uint32_t slot);
int link_create_perf(int program, const char *path, pid_t pid, const struct probe *probe,
		     uint32_t slot);

/*
 * Uprobes that are defined in tracefs, which alone can be inherited: they are then placed in a
 * thread's descendants, and nowhere else. A definition outlives SIGKILL, inert, and the next
 * session removes it.
 */
struct uprobe_event {
	char name[32];
	uint64_t id;
};

/* Whether there is a tracefs that we may write to. It also removes what dead sessions left. */
bool uprobe_events_tidy(void);
/*
 * One event for all of the probes that have the first one's id. While the descriptor is open, the
 * program runs wherever the event is.
 */
int uprobe_event_create(struct uprobe_event *event, int program, const char *path,
			const struct probe *probes, size_t count, uint32_t slot);
int uprobe_event_open(const struct uprobe_event *event, pid_t tid, bool with_children);
/* Once all of its descriptors are closed. */
void uprobe_event_remove(const struct uprobe_event *event);
