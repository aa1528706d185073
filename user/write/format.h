/* The formats that events can be written in. */
#pragma once

#include <traceprobe/format.h>

#include "collect/urgency.h"
#include "decode/sink.h"
#include "support/error.h"

/* Where a format writes, and how far it has got. It outlives the sink, which leaves `fd` open. */
struct destination {
	int fd;		     /* an empty file, a pipe, a socket, a terminal, or a format's folder */
	const char *name;    /* for messages */
	const char *service; /* or NULL */
	struct http *http;   /* in place of `fd`, if it is not NULL */
	bool ends_at_hangup; /* a socket whose peer has shut its side is not written to */
	bool gzip;
	const _Atomic enum urgency *urgency; /* NULL if nothing waits for this writer */

	uint64_t size;	     /* bytes taken so far, buffered ones included */
	uint64_t saved_hits; /* the sum of `hits` over the events that have really been written */
	uint64_t left_out_hits; /* and over those for which the format has no place */
	uint64_t dropped_hits;	/* and over those that a receiver did not take */
};

struct format {
	struct traceprobe_format about;
	const char *holds_only; /* NULL if it has a place for every kind of event */
	bool is_folder;
	bool can_gzip;
	bool is_gzipped;		  /* whatever its name */
	bool is_text;			  /* fit for a terminal */
	bool is_lines;			  /* read as it grows */
	bool shows_ids;			  /* every span has its trace id */
	bool takes_records;		  /* can hold the record stream as it is */
	const struct http_protocol *http; /* NULL if it cannot go to a URL */
	struct sink *(*open)(struct destination *destination, const struct trace_summary *summary,
			     struct traceprobe_error *error);
};

/* By `name` if there is one, or else by the path's extension in any letter case, or else JSON; for
 * a URL, OTLP. */
const struct format *format_choose(const char *name, const char *path, bool *gzip,
				   struct traceprobe_error *error);

/* For a path whose format was not named: warns if it has an extension that is none of ours. */
void format_check_extension(const char *path, const struct warnings *warnings);

/* Says that the format had no place for those hits, if there are any. */
void format_tell_left_out(const struct format *format, const char *name, uint64_t hits,
			  const struct warnings *warnings);

/* The name that was given, or else OTEL_SERVICE_NAME. If NULL, each process's name serves. */
const char *destination_service(const struct destination *destination);

/*
 * Writes bytes that are already encoded, with the destination's rules about stalled readers. It
 * raises no signal, and adds to `size` what was written, also when it fails.
 */
int destination_write(struct destination *destination, const void *data, size_t size,
		      struct traceprobe_error *error);

/* Whether it ends at a hang-up, and one has come. */
bool destination_is_hung_up(const struct destination *destination);

/* Fills in the error for a write that failed, with the remedy, and returns -errnum. */
int destination_fail(const struct destination *destination, int errnum,
		     struct traceprobe_error *error);
