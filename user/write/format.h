/* The formats that events can be written in. */
#pragma once

#include <traceprobe/format.h>

#include "collect/urgency.h"
#include "decode/sink.h"

/* Where a format writes, and how far it has got. It outlives the sink, which leaves `fd` open. */
struct destination {
	int fd;		  /* an empty file, a pipe, a socket, a terminal, or a format's folder */
	const char *name; /* for messages */
	bool gzip;
	const _Atomic enum urgency *urgency; /* NULL if nothing waits for this writer */

	uint64_t size;	     /* bytes taken so far, buffered ones included */
	uint64_t saved_hits; /* the sum of `hits` over the events that have really been written */
};

struct format {
	struct traceprobe_format about;
	bool is_folder;
	bool can_gzip;
	bool is_text;	    /* fit for a terminal */
	bool is_lines;	    /* read as it grows */
	bool takes_records; /* can hold the record stream as it is */
	struct sink *(*open)(struct destination *destination, const struct trace_summary *summary,
			     struct traceprobe_error *error);
};

/* By `name` if there is one, or else by the path's extension in any letter case, or else JSON. */
const struct format *format_choose(const char *name, const char *path, bool *gzip,
				   struct traceprobe_error *error);

/*
 * Writes bytes that are already encoded, with the destination's rules about stalled readers. It
 * raises no signal, and adds to `size` what was written, also when it fails.
 */
int destination_write(struct destination *destination, const void *data, size_t size,
		      struct traceprobe_error *error);

/* Fills in the error for a write that failed, with the remedy, and returns -errnum. */
int destination_fail(const struct destination *destination, int errnum,
		     struct traceprobe_error *error);
