/* Builds record streams by hand, and describes what the decoder makes of them. */
#pragma once

#include <stdint.h>

#include <record.h>

#include "decode/decoder.h"

#define RECORDS_ORIGIN 1000000
#define RECORDS_POOL 1

struct records {
	uint8_t bytes[1 << 20];
	size_t size;
	uint32_t sites;
	bool shows_ids; /* its descriptions have ids, depths and self times */
};

/* Starts a stream in which categories 0 ("a") and 1 ("b") are on. Times count from its origin. */
struct records *records_new(uint64_t min_duration_ns, uint64_t sample);
void records_add(struct records *records, const struct record *record);

/* Returns the site's id, which is also its key. `types` is a string of TRACEPROBE_VALUE_* codes. */
uint32_t records_site(struct records *records, unsigned category, const char *name, uint8_t kind,
		      uint8_t flags, const char *types);

/* A hit of thread `tid`, of which the site reads as many values as it has: `value`, and zeroes. */
void records_hit(struct records *records, uint32_t tid, uint64_t time, uint32_t site,
		 uint64_t value);
/* A hit of a new site in category 0, whose one argument is a string. */
void records_text(struct records *records, uint32_t tid, uint64_t time, const char *name,
		  uint8_t kind, const char *key, const char *text);
void records_stamp(struct records *records, enum record_type type, uint32_t tid, uint64_t time,
		   uint32_t id, uint16_t flags, uint32_t lost);
void records_batch(struct records *records, uint32_t tid, uint64_t base_cycles, uint32_t events,
		   const void *bytes, size_t size);
void records_clock(struct records *records, uint64_t time, uint64_t cycles);

/*
 * Decodes `piece` bytes at a time, and gives a line for each event: "tid name time[+duration][!]",
 * where ! is unfinished, and then "#id" and the integer arguments. The caller frees it.
 */
char *records_describe(const struct records *records, size_t piece, struct trace_summary *summary);

/* The same through a sink that takes bundles of `largest` bytes and opens them, and counts them. */
char *records_describe_bundled(const struct records *records, size_t largest,
			       struct trace_summary *summary, size_t *bundles);
