/*
 * The sink behind --where: it keeps the spans that satisfy every condition, with all inside them.
 * That comes before its span does, so events wait on a tape and are passed on at the end.
 */
#pragma once

#include "decode/sink.h"
#include "support/error.h"

struct where;

/* `conditions` ends with NULL. */
struct where *where_new(const char *const *conditions, struct traceprobe_error *error);
void where_free(struct where *where);

/* The sink to give events to. It has no close. */
struct sink *where_start(struct where *where, struct sink *next);

/*
 * Passes on what is kept, while the events' sites still live, and sets `hits` to its probe hits.
 * Warns if no span matched.
 */
int where_finish(struct where *where, uint64_t *hits, const struct warnings *warnings,
		 struct traceprobe_error *error);
