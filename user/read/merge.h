/* Puts several traces on one timeline. */
#pragma once

#include "read/source.h"

/*
 * Opens and plays each path into `merged->store`. The sites of its events belong to `parts`, one
 * for each path, so the caller closes those last.
 */
int merge_inputs(const char *const *paths, struct source *parts, struct source *merged,
		 const struct job *job);
