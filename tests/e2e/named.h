/* A session with a name that no other test has, and `traceprobe ctl` on it. */
#pragma once

#include "harness.h"

const char *session_name(void);

#define NAMED_START(...) RECORD_START("--name", session_name(), __VA_ARGS__)
#define CTL_TRY(...) CLI("ctl", session_name(), __VA_ARGS__)

/* Expects success, and gives stdout. */
#define CTL(...) output_of(CTL_TRY(__VA_ARGS__))
const char *output_of(struct process *process);
