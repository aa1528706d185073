/*
 * Sends batches by POST, one at a time, and tries each again until it is taken or refused. So an
 * outage blocks the output's own thread alone, and its backlog waits in the spool.
 */
#pragma once

#include "support/array.h"
#include "write/format.h"

struct http_settings {
	char *url;
	ARRAY(char *) headers;					  /* "Name: value" */
	const char *authority_file, *certificate_file, *key_file; /* or NULL */
	long timeout_ms;
	bool gzip;
};

struct http_answer {
	uint64_t rejected_hits;
	struct traceprobe_text message;
};

/* How a format travels by HTTP. Pointers other than the first may be NULL. */
struct http_protocol {
	const char *content_type_header;
	const char *default_path, *default_query; /* for a URL with no path */
	size_t batch_size;
	bool retries_internal_errors; /* status 500 */
	/* Changes the defaults. What it adds is freed with them. */
	int (*configure)(struct http_settings *settings, struct traceprobe_error *error);
	/* Without this, a failure's body is its message. */
	struct http_answer (*read_answer)(bool is_success, struct traceprobe_text body);
};

/* Checks the URL and the settings, and sends nothing. The warnings outlive it. */
struct http *http_open(const char *target, const struct http_protocol *protocol,
		       const struct warnings *warnings, struct traceprobe_error *error);

/* The URL, with no credentials. */
const char *http_name(const struct http *http);
size_t http_batch_size(const struct http *http);

/* Adds the hits to the destination's saved or dropped ones. Fails only if no later batch can do
 * better. */
int http_post(struct destination *destination, struct traceprobe_text body, uint64_t hits,
	      struct traceprobe_error *error);

/* Fails if the receiver has refused any batch. NULL is fine. */
int http_close(struct http *http, struct traceprobe_error *error);
