/* SPDX-License-Identifier: MIT */
/* The agent: the library by which a process is recorded without privileges. */
#ifndef TRACEPROBE_AGENT_H
#define TRACEPROBE_AGENT_H

#include <stddef.h>

#include <traceprobe/error.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Its path, for LD_PRELOAD. If it is not installed, a copy is first written to a cache folder.
 */
int traceprobe_agent_path(char *path, size_t size, struct traceprobe_error *error);

#ifdef __cplusplus
}
#endif

#endif
