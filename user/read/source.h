/* Where events come from: a capture, which streams, or a store, which is sorted first. */
#pragma once

#include "read/input.h"
#include "read/store.h"

/* A zeroed one is closed. */
struct source {
	struct input *input;
	struct capture *capture;
	struct chrome *chrome;
	struct store *store; /* that one's, or a merge's */
};

/* After a failure the source must still be closed. */
int source_open(struct source *source, const char *path, const struct job *job);

/* Its origin is known from the start, and its counts once it has been played. */
const struct trace_summary *source_summary(const struct source *source);

/* Gives the sink every event, once. Their sites live until the source is closed. */
int source_play(struct source *source, struct sink *sink, const struct job *job);

void source_close(struct source *source);
