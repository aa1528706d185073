/* The BPF programs, loaded for one session. */
#pragma once

#include <bpf/libbpf.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include <control.h>

#include "collect/catalog.h"
#include "engine/bpf/features.h"

#define PROGRAMS_SMALLEST_RING (2U * TRACEPROBE_BATCH_SIZE)

enum probe_program {
	PROBE_SITE,
	PROBE_HANDOVER,
	PROBE_REGISTRY_GATE,
	PROBE_LIBRARY_GATE,
	PROBE_INHERITED_GATE,
};

struct ring_map {
	int fd;
	uint32_t size;
};

struct programs {
	struct core_bpf *core;
	struct buffered_bpf *_Atomic buffered; /* NULL until it is needed */
	struct control_settings settings;
	struct control_state *control; /* shared with BPF */
	struct features features;
	struct ring_map rings[CONTROL_MAX_SHARDS + 1]; /* the shards, and then the side ring */
	size_t ring_count;
	struct ring_map requests;
	ARRAY(int) * hooks;	 /* the programs at tracepoints whose runs are events */
	ARRAY(bool) is_site_off; /* by id, for its overhead */
};

/* `settings` gets its ring fields from `buffer_size`. */
int programs_load(struct programs *programs, struct control_settings settings, uint64_t buffer_size,
		  bool wants_no_sites, struct traceprobe_error *error);
void programs_unload(struct programs *programs);

/* Whether the program for new code is at the exit of system calls, and putting it there if not. */
bool programs_has_call_hook(const struct programs *programs);
int programs_hook_calls(struct programs *programs, struct traceprobe_error *error);

/* Tells BPF who and where the calling thread is. The last to call it must outlive the session. */
int programs_look_around(const struct programs *programs);

int programs_probe_fd(const struct programs *programs, enum probe_program program);

/* libbpf prints through one global function. Set the result again when done with libbpf. */
libbpf_print_fn_t programs_silence(void);

/* Runs an iterator to its end. */
int programs_iterate(int link_fd);

/* Loads another object, which gets the core's maps wherever it has one of the same name. */
int programs_load_part(const struct programs *programs, struct bpf_object *part);

/* Loads the buffered lane, and hooks each way in which a thread can leave a batch behind. */
int programs_load_buffered(struct programs *programs, struct traceprobe_error *error);

/* Tells BPF how to read a direct site's values. */
int programs_add_site(struct programs *programs, uint32_t id, const struct site *site,
		      struct traceprobe_error *error);

/* Before and after the catalog's switch: lets through the categories that are wanted, or still on.
 */
void programs_admit(struct programs *programs, const struct catalog *catalog);

static inline bool programs_site_is_off(const struct programs *programs, uint32_t id)
{
	return id < programs->is_site_off.capacity && programs->is_site_off.items[id];
}

/* Whether a target's child can be a target. */
static inline bool programs_has_children(const struct programs *programs)
{
	return programs->settings.follow || programs->settings.selects;
}

/*
 * A preemptible kernel skips a program that is already running on that CPU. These count how often:
 * for the programs that make events, and for the one that hears of new code.
 */
uint64_t programs_missed_events(const struct programs *programs);
uint64_t programs_missed_code(const struct programs *programs);

/* The traced processes. BPF adds descendants, and removes those that exit. */
int programs_add_process(struct programs *programs, pid_t pid);
/* Gives BPF all but `is_selected`. */
void programs_update_process(struct programs *programs, pid_t pid, struct control_process *process);
void programs_remove_process(struct programs *programs, pid_t pid);
bool programs_has_process(const struct programs *programs, pid_t pid);
/* Begin with 0. Returns 0 after the last. */
pid_t programs_next_process(const struct programs *programs, pid_t pid);
