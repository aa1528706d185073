// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * The kernel.* categories. They are an object of their own, so that a session without them does not
 * wait for the verifier to check them. It uses the main object's rings, tables and control memory.
 */
#include "context_program.h"
#include "context_sample.h"
#include "context_sched.h"
#include "context_syscall.h"
#include "context_wait.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";
