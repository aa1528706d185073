/* The functions that the user wants traced: one wish for each [FILE:]GLOB. */
#pragma once

#include <sys/stat.h>

#include "support/array.h"
#include "support/error.h"

#define WISH_MAX_COUNT 256
#define WISH_MAX_SIZE 4096

struct wish {
	char *text;
	char *file; /* NULL for every file */
	const char *glob;
	dev_t device; /* of a file that is given by a path that exists */
	ino_t inode;
	/* What has come of it so far. */
	bool has_met_file, has_matched;
	char stripped[256]; /* the first file searched that had only its exported names */
};

typedef ARRAY(struct wish) wish_list;

int wishes_add(wish_list *wishes, const char *text, struct traceprobe_error *error);
void wishes_free(wish_list *wishes);

bool wish_covers_file(const struct wish *wish, const char *path, const struct stat *status);

/* A compiler's copies of a function, such as "f.constprop.0", go by its name too. */
bool wish_covers_name(const struct wish *wish, const char *name);

/* Warns, with the likely cause, if it has matched nothing. */
void wish_check(const struct wish *wish, const struct warnings *warnings);
