/* The URL of an output. It may hold credentials, in its user part or its query. */
#pragma once

#include <stdbool.h>

#include "support/array.h"
#include "write/libcurl.h"

/* The target that stands for the endpoint in OTEL_EXPORTER_OTLP_ENDPOINT. */
#define URL_FROM_ENVIRONMENT "otlp:"

bool url_is_named_by(const char *target);

/* Without its user part and its query. */
void url_show(const char *target, char *shown, size_t size);

/* Decodes each %XX in place. False if one is malformed, or stands for NUL. */
bool url_unescape(char *text);

/* Texts that must not be shown. A zeroed list is empty. */
struct secrets {
	ARRAY(char *) texts;
};

bool secrets_add(struct secrets *secrets, const char *text);
void secrets_mask(const struct secrets *secrets, char *message);
void secrets_free(struct secrets *secrets);

struct url {
	CURLU *parsed;
	bool is_loopback;
};

/* A URL with no path gets `path`, and `query` unless it has that key. Either may be NULL. */
bool url_parse(struct url *url, const struct libcurl *curl, const char *text, const char *path,
	       const char *query, struct secrets *secrets);
