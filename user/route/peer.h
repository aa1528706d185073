/* Outputs that are sockets: unix:PATH and tcp:HOST:PORT. */
#pragma once

#include <stdbool.h>

#include <traceprobe/error.h>

bool peer_is_named_by(const char *target);

/* Returns a connected socket, or a negative errno. Waits a few seconds at most for each address. */
int peer_connect(const char *target, struct traceprobe_error *error);
