/* An event's texts and arguments, copied so that they outlive its delivery. */
#pragma once

#include <traceprobe/event.h>

#include "analysis/arena.h"

/* A C string, in which U+FFFD stands for any NUL. Empty if memory ran out. */
const char *copy_text(struct arena *arena, struct traceprobe_text text);

struct arguments {
	struct traceprobe_arg *items; /* one block; its keys and texts are such strings */
	uint32_t count;
};

struct arguments copy_args(struct arena *arena, const struct traceprobe_arg *args, uint32_t count);

/* Who an event happened to. */
struct thread_name {
	int32_t pid, tid;
	char name[64]; /* its process's, if it has none of its own */
};

struct thread_name copy_thread(const struct traceprobe_thread *thread);

struct thread_label {
	char text[80];
};

/* "worker/42", or "thread 42". */
struct thread_label thread_label(const struct thread_name *thread);
