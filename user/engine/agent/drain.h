/* Turns what the families have written into records. It runs on the collector's thread. */
#pragma once

#include "collect/spool.h"
#include "engine/agent/family.h"

/* A program has ended: its process has exited, or runs another. */
struct program_end {
	pid_t pid;
	int signal; /* that killed it, or 0 */
	uint64_t time_ns;
};

struct drain {
	struct families *families;
	struct spool *spool;
	uint32_t direct_pool; /* under which direct sites are defined */
	uint64_t lost;	      /* any thread may read it */
	uint64_t moved;
	uint64_t last_ns;		/* the last round's time, once that has come */
	ARRAY(struct program_end) ends; /* under the families' lock */
	struct known_process *processes;
	size_t thread_count;
	uint8_t tail[TRACEPROBE_BATCH_SIZE];
};

/*
 * Takes the chunks that are full; or with `takes_all` every event so far, and then frees what has
 * ended. False if some were on the move. The caller holds the families' lock.
 */
bool drain_run(struct drain *drain, bool takes_all);

/* One family's part of that, between spool_begin and spool_end. */
bool drain_family(struct drain *drain, struct family *family, bool takes_all);

void drain_free(struct drain *drain);
