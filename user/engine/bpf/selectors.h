/* Turns --comm, --cgroup and --unit into what BPF matches tasks with. */
#pragma once

#include <traceprobe/session.h>

#include "engine/bpf/programs.h"

/* Only as much of a glob counts as a process's name can have. False if it is empty. */
bool selector_glob_compile(const char *text, struct selector_glob *glob);

int selectors_load(struct programs *programs, const struct traceprobe_session_options *options,
		   struct traceprobe_error *error);

/* Makes targets of the processes that match now. BPF finds later ones by itself. */
int selectors_find_running(const struct programs *programs, struct traceprobe_error *error);
