/*
 * An unnamed file with a stretch of the record stream, for readers that have fallen behind. Places
 * in it are given as positions in the stream. One thread writes, and any may read.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct spill;

/* The caller holds it once. NULL if no file can be made. */
struct spill *spill_open(uint64_t position);

/* The file goes when its last holder lets go. Dropping NULL does nothing. */
struct spill *spill_hold(struct spill *spill);
void spill_drop(struct spill *spill);

/* Whether it could take little more after `position`. For NULL, whether a new one could. */
bool spill_is_nearly_full(const struct spill *spill, uint64_t position);

/* False if there is no room. */
bool spill_write(struct spill *spill, uint64_t position, const void *data, size_t size);
long spill_read(const struct spill *spill, uint64_t position, void *to, size_t size);

/* Gives back the space of what lies before `position`. */
void spill_trim(struct spill *spill, uint64_t position);
