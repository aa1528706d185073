/* What the user has said about sites that are not ours: functions, and descriptions of probes. */
#pragma once

#include "sites/descriptions.h"
#include "sites/wishes.h"

struct site_sources {
	wish_list wishes;
	struct descriptions descriptions;
};

/* The lists end with NULL, and may be NULL. */
struct site_sources *sources_parse(const char *const *functions, const char *const *function_args,
				   const char *const *descriptions, struct traceprobe_error *error);

/* Warns of each function pattern that has matched nothing in the files read so far. */
void sources_check(const struct site_sources *sources, const struct warnings *warnings);

void sources_free(struct site_sources *sources);
