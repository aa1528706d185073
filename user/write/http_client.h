/* One POST at a time to a URL, which never blocks for longer than the caller says. */
#pragma once

#include "support/array.h"
#include "write/format.h"

struct http_settings {
	char *url;
	ARRAY(char *) headers;					  /* "Name: value" */
	const char *authority_file, *certificate_file, *key_file; /* or NULL */
	long timeout_ms;
	bool gzip;
	bool is_url_whole; /* even if it has no path */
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

enum http_outcome {
	HTTP_UNDER_WAY,
	HTTP_TAKEN,
	HTTP_RETRY,
	HTTP_REFUSED,  /* this batch */
	HTTP_HOPELESS, /* and all others, if none has yet been taken */
	HTTP_INSECURE, /* as hopeless, but the receiver has not seen the batch */
};

struct http_try {
	enum http_outcome outcome;
	uint64_t retry_after_ns;
	struct http_answer answer; /* valid until the next try */
};

/* Checks the URL and the settings, and sends nothing. */
struct http_client *http_client_open(const char *target, const struct http_protocol *protocol,
				     struct traceprobe_error *error);
void http_client_close(struct http_client *client);

/* The URL, and what the latest try came to. Neither has credentials. */
const char *http_client_name(const struct http_client *client);
const char *http_client_cause(const struct http_client *client);

uint64_t http_client_timeout_ns(const struct http_client *client);

/* Keeps a copy for the tries that follow. None may be under way. False if memory ran out. */
bool http_client_load(struct http_client *client, struct traceprobe_text body);

/* Begins a try, or goes on with the one that is under way. */
struct http_try http_client_try(struct http_client *client, int wait_ms);
