/* OpenTelemetry's environment variables. No message here quotes one, as it may hold a secret. */
#pragma once

#include "write/http_client.h"

#define OTEL_RESOURCE_VARIABLE "OTEL_RESOURCE_ATTRIBUTES"

struct otel_pair {
	const char *key, *value;
};

/* KEY=VALUE,… with percent-encoding. Begins zeroed, and is freed also after a failure. */
struct otel_pairs {
	char *text;
	ARRAY(struct otel_pair) list;
};

int otel_pairs_read(struct otel_pairs *pairs, const char *variable, struct traceprobe_error *error);
void otel_pairs_free(struct otel_pairs *pairs);

/* The last value of the key, or NULL. */
const char *otel_pairs_find(const struct otel_pairs *pairs, const char *key);

/* Takes each OTEL_EXPORTER_OTLP_TRACES_… or else OTEL_EXPORTER_OTLP_… that is set. */
int otel_configure_http(struct http_settings *settings, struct traceprobe_error *error);
