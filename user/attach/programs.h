/* The BPF programs, loaded for one session, and what this kernel lets us do with them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include <control.h>

#include "support/error.h"

#define PROGRAMS_SMALLEST_RING (64U << 10)
#define PROGRAMS_LARGEST_RING (UINT64_C(2) << 30)

struct features {
	bool has_multi;	    /* uprobe_multi, with a pid filter that covers all threads */
	bool has_long_nop;  /* a probe on the 10-byte nop becomes a call */
	bool trusts_cycles; /* the kernel keeps time by the counter that batches are stamped with */
};

void features_probe(struct features *features);

/* Fills in why BPF or uprobes were refused, as far as we can tell, and returns -errnum. */
int features_explain(const char *action, int errnum, struct traceprobe_error *error);

enum probe_program {
	PROBE_SITE,
	PROBE_HANDOVER,
	PROBE_GATE
};

struct ring_map {
	int fd;
	uint32_t size;
};

struct programs {
	struct skeleton *skeleton;
	struct control_state *control; /* shared with BPF */
	struct features features;
	struct ring_map rings[CONTROL_MAX_SHARDS + 1]; /* the shards, and then the side ring */
	size_t ring_count;
	struct ring_map requests;
	bool watches_tails;
};

/* `settings` gets its ring fields from `buffer_size`. */
int programs_load(struct programs *programs, struct control_settings settings, uint64_t buffer_size,
		  struct traceprobe_error *error);
void programs_unload(struct programs *programs);

int programs_probe_fd(const struct programs *programs, enum probe_program program);

/* Hooks the ways in which a thread can leave a batch behind. Older kernels need costly ones. */
int programs_watch_tails(struct programs *programs, struct traceprobe_error *error);

/* Runs the sweep over every task. May be called from any thread. */
void programs_sweep(const struct programs *programs);

int programs_add_spec(struct programs *programs, uint32_t site, const struct site_spec *spec);

/* The traced processes. BPF adds descendants, and removes those that exit. */
int programs_add_process(struct programs *programs, pid_t pid);
void programs_remove_process(struct programs *programs, pid_t pid);
bool programs_has_process(const struct programs *programs, pid_t pid);
/* Begin with 0. Returns 0 after the last. */
pid_t programs_next_process(const struct programs *programs, pid_t pid);
