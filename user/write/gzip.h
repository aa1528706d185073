/*
 * One gzip member that can be ended after any piece, and yet go on: pieces stop at a byte boundary,
 * and the ending is a stored block that leaves the compressor's state alone.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/uio.h>

#define GZIP_ENDING_OVERHEAD 13

struct gzip;

struct gzip *gzip_open(void);
void gzip_close(struct gzip *gzip);

/* Replaces the piece by its compressed form, which lasts until the next call. */
bool gzip_compress(struct gzip *gzip, struct iovec *piece);

/* The latest piece was not written: endings leave it out, and no other may follow. */
void gzip_retract(struct gzip *gzip);

/* Turns the member's last bytes, under 64 KiB, into its ending, in place. Returns the new size. */
size_t gzip_end(const struct gzip *gzip, char *bytes, size_t size);
