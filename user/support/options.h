/* Structs that cross the public API with their size in front, so that either side may be newer. */
#pragma once

#include <stddef.h>

#include <traceprobe/error.h>

/* Copies the caller's options into ours, with zeroes for those that it does not know. */
int options_import(void *ours, size_t size, const void *theirs, struct traceprobe_error *error);

/* Copies as much of our status as the caller has room for. */
int options_export(void *theirs, const void *ours, size_t size);
