/* SPDX-License-Identifier: MIT */
/* libtraceprobe: what an output's name and format stand for. */
#ifndef TRACEPROBE_FORMAT_H
#define TRACEPROBE_FORMAT_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

struct traceprobe_format {
	const char *name;
	const char *extension; /* with its dot */
	const char *hint;      /* how to open such a file, for whose path "FILE" stands; or NULL */
	const char *default_target; /* NULL if that is a file */
};

/* By `name`, or if that is NULL by the path's extension, in any letter case. NULL if unknown. */
const struct traceprobe_format *traceprobe_format_find(const char *name, const char *path);

enum traceprobe_endpoint {
	TRACEPROBE_ENDPOINT_FILE,
	TRACEPROBE_ENDPOINT_SERIES, /* a path with {rotation} */
	TRACEPROBE_ENDPOINT_STDOUT,
	TRACEPROBE_ENDPOINT_SOCKET,
	TRACEPROBE_ENDPOINT_URL,
};

enum traceprobe_endpoint traceprobe_endpoint_kind(const char *target);

/* The target as it may be shown, which for a URL is without its user, password and query. */
void traceprobe_endpoint_show(const char *target, char *shown, size_t size);

#ifdef __cplusplus
}
#endif

#endif
