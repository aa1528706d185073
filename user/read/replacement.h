/* An output that is written beside its path, and replaces what is there only once it is whole. */
#pragma once

#include <sys/types.h>

#include "write/format.h"

/* A zeroed one holds nothing. A pipe, a device or "-" is written directly. */
struct replacement {
	struct destination destination;
	char *path;
	char *draft;   /* NULL if it is written directly */
	mode_t denied; /* permissions that it must not have */
	bool is_open, is_folder;
};

/* After a failure it must still be closed. */
int replacement_open(struct replacement *output, const char *path, bool is_folder,
		     struct traceprobe_error *error);
int replacement_commit(struct replacement *output, struct traceprobe_error *error);

/* Removes whatever was not committed. */
void replacement_close(struct replacement *output);
