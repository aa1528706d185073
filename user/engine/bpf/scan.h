/* Finds out which files a target has, and attaches to them. */
#pragma once

#include "engine/bpf/target.h"

/* All that it has loaded. */
int scan_process(struct targets *targets, struct target *target, struct traceprobe_error *error);

/* The one mapping that thread `tid` has just made. */
int scan_mapping(struct targets *targets, struct target *target, pid_t tid,
		 struct request_range range, struct traceprobe_error *error);

/* The categories that it has made at run time. */
int scan_registries(struct targets *targets, struct target *target, pid_t tid,
		    struct traceprobe_error *error);

/* A program, and its loader or interpreter, before thread `tid` runs it. */
int scan_program(struct targets *targets, struct target *target, pid_t tid, const char *path,
		 struct traceprobe_error *error);
