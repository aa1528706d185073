/*
 * Sends batches by POST, one at a time, and tries each again until it is taken or refused. So an
 * outage blocks the output's own thread alone, and its backlog waits in the spool. When that has no
 * room, later batches are dropped. The one in hand never is: the receiver may yet take it.
 */
#pragma once

#include "write/http_client.h"

/* Checks the URL and the settings, and sends nothing. The warnings outlive it. */
struct http *http_open(const char *target, const struct http_protocol *protocol,
		       const struct warnings *warnings, struct traceprobe_error *error);

/* The URL, with no credentials. */
const char *http_name(const struct http *http);
size_t http_batch_size(const struct http *http);

/*
 * Adds the hits to the destination's saved or dropped ones, or with no room, leaves that to a later
 * call, whose body may be empty. Fails only if no later batch can do better.
 */
int http_post(struct destination *destination, struct traceprobe_text body, uint64_t hits,
	      struct traceprobe_error *error);

/* Fails if the receiver has refused any batch. NULL is fine. */
int http_close(struct http *http, struct traceprobe_error *error);
