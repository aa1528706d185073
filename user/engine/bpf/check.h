/* Tells what this machine lets the BPF engine do. */
#pragma once

#include <traceprobe/session.h>

void bpf_check(traceprobe_check_fn *on_check, void *context);
