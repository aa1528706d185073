/* A trace that a test writes through a format, and reads back with tools that are not ours. */
#pragma once

#include <jansson.h>

#include "support/text.h"
#include "write/format.h"

#define WRITTEN_ORIGIN_NS UINT64_C(5000000000)

struct written {
	char folder[32], path[64];
	struct destination destination;
	struct trace_summary summary;
	struct sink *sink;
};

/* `name` chooses the format. `fd` is where to write, or -1 for a new file of that name. */
void written_open(struct written *trace, const char *name, int fd);

/* The event is one hit. Its time is from the origin; its thread and category have defaults. */
void written_add(struct written *trace, struct traceprobe_event event);

/* Adds instants named "tick", whose argument "n" counts from 0. */
void written_add_ticks(struct written *trace, int count);

int written_close(struct written *trace);

/* What the program prints on both outputs, given the trace's path. It must succeed. */
char *written_through(const struct written *trace, const char *program);

/* The file as it is now, which must be strict JSON, perhaps gzipped. */
json_t *written_json(const struct written *trace);

void written_remove(struct written *trace);
