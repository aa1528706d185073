/* The functions that the user wants traced, as [FILE:]GLOB. */
#pragma once

#include <sys/stat.h>

#include "sites/function_args.h"

#define FUNCTION_PATTERN_MAX_COUNT 256
#define FUNCTION_PATTERN_MAX_SIZE 4096

struct function_pattern {
	char *text;
	char *file; /* NULL for every file */
	const char *glob;
	dev_t device; /* of a file that is given by a path that exists */
	ino_t inode;
	function_arg_list args;
	/* What has come of it so far. */
	bool has_met_file, has_matched;
	char stripped[256]; /* the first file searched that had only its exported names */
};

struct function_patterns {
	ARRAY(struct function_pattern) list;
	bool are_verified;	 /* so a wrong argument is now only a warning */
	bool shows_all_refusals; /* and not just the first few of each file */
};

/* `args` may be NULL. */
int function_patterns_add(struct function_patterns *patterns, const char *text, const char *args,
			  struct traceprobe_error *error);
void function_patterns_free(struct function_patterns *patterns);

/* Fails if functions have matched and none of them has one of the arguments. */
int function_patterns_verify(struct function_patterns *patterns, struct traceprobe_error *error);

/* Warns, once for each, of the arguments that some function lacks. */
void function_patterns_show_faults(struct function_patterns *patterns,
				   const struct warnings *warnings);

bool function_pattern_covers_file(const struct function_pattern *pattern, const char *path,
				  const struct stat *status);

/* A compiler's copies of a function, such as "f.constprop.0", go by its name too. */
bool function_pattern_covers_name(const struct function_pattern *pattern, const char *name);

/* Warns, with the likely cause, if it has matched nothing. */
void function_pattern_check(const struct function_pattern *pattern,
			    const struct warnings *warnings);
