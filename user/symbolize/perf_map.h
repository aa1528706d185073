/*
 * /tmp/perf-PID.map, in which a runtime names the code that it makes: "START SIZE NAME" on each
 * line, in hexadecimal. The file grows while we read it, and a later line replaces what it
 * overlaps. Anyone can write in /tmp, and we run as root, so nothing about the file is trusted.
 */
#pragma once

#include <stdbool.h>

#include "symbolize/process_view.h"

#define PERF_MAP_MAX_FILE (512U << 20)
#define PERF_MAP_MAX_NAME 511

/* A zeroed one is empty. */
struct perf_map {
	void *ranges; /* a tree */
	size_t memory;
	ino_t inode;
	uint64_t position;
	bool is_in_line; /* `position` is within one that is too long */
};

/* Reads what is new, as long as `memory` stays below `room`. Returns why it is refused, or NULL. */
const char *perf_map_update(struct perf_map *map, struct process_view owner, size_t room);
const char *perf_map_read(struct perf_map *map, int fd, size_t room);

/* NULL if there is none. It lives until the next update. */
const char *perf_map_name(const struct perf_map *map, uint64_t address);

void perf_map_clear(struct perf_map *map);
