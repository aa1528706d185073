/* The system calls that the build's kernel headers know, and what their arguments are. */
#pragma once

#include <stddef.h>

#include <control_context.h>

/* NULL if there is none. */
const char *call_name(size_t number);

/* Tells BPF how to read each call's arguments. */
void calls_describe(struct control_call calls[static CONTROL_MAX_CALLS]);
