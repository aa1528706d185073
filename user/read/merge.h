/* Puts several traces on one timeline. */
#pragma once

#include "read/source.h"

/*
 * Opens one source for the paths, which end with NULL. Several are merged into a store, and so is
 * one whose spans have yet to be nested. After a failure the source must still be closed.
 */
int merge_open(struct source *source, const char *const *paths, const struct job *job);
