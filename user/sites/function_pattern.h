/* The functions that the user wants traced, as [FILE:]GLOB. */
#pragma once

#include <sys/stat.h>

#include "support/array.h"
#include "support/error.h"

#define FUNCTION_PATTERN_MAX_COUNT 256
#define FUNCTION_PATTERN_MAX_SIZE 4096

struct function_pattern {
	char *text;
	char *file; /* NULL for every file */
	const char *glob;
	dev_t device; /* of a file that is given by a path that exists */
	ino_t inode;
	/* What has come of it so far. */
	bool has_met_file, has_matched;
	char stripped[256]; /* the first file searched that had only its exported names */
};

typedef ARRAY(struct function_pattern) function_pattern_list;

int function_patterns_add(function_pattern_list *patterns, const char *text,
			  struct traceprobe_error *error);
void function_patterns_free(function_pattern_list *patterns);

bool function_pattern_covers_file(const struct function_pattern *pattern, const char *path,
				  const struct stat *status);

/* A compiler's copies of a function, such as "f.constprop.0", go by its name too. */
bool function_pattern_covers_name(const struct function_pattern *pattern, const char *name);

/* Warns, with the likely cause, if it has matched nothing. */
void function_pattern_check(const struct function_pattern *pattern,
			    const struct warnings *warnings);
