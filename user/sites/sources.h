/* Reads a file's sites from every source: our notes, stock probes and functions. */
#pragma once

#include "sites/descriptions.h"
#include "sites/function_pattern.h"
#include "sites/site.h"

/* What the user has said about the sites that are not ours. */
struct site_sources {
	struct function_patterns patterns;
	struct descriptions descriptions;
};

/* The lists end with NULL, and may be NULL. */
struct site_sources *sources_parse(const char *const *functions, const char *const *function_args,
				   const char *const *descriptions, struct traceprobe_error *error);

/* Once the first files have been read: fails if --args names what no function so far has. */
int sources_verify(struct site_sources *sources, struct traceprobe_error *error);

/* Warns of each function pattern that has matched nothing in the files read so far. */
void sources_check(const struct site_sources *sources, const struct warnings *warnings);

void sources_free(struct site_sources *sources);

/* `path` is for messages and records. What is wrong with single sites is a warning. */
struct object *object_read(int fd, const char *path, struct site_sources *sources,
			   const struct warnings *warnings, struct traceprobe_error *error);
