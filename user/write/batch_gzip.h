/*
 * Gzips a whole batch at once. Compression is most of what an HTTP output costs, and ISA-L does it
 * several times as fast as zlib. Like libcurl, it is loaded on demand.
 */
#pragma once

#include <stdbool.h>

#include <traceprobe/error.h>
#include <traceprobe/event.h>

struct batch_gzip *batch_gzip_open(struct traceprobe_error *error);

/* Replaces the batch, of under 2 GiB, by what lasts until the next call. False if memory ran out.
 */
bool batch_gzip_compress(struct batch_gzip *gzip, struct traceprobe_text *batch);

/* NULL is fine. */
void batch_gzip_close(struct batch_gzip *gzip);
