/* Stacks of functions or of spans, as a flame graph has them. A zeroed tree is empty. */
#pragma once

#include "analysis/table.h"

struct function {
	const char *name;
	uint64_t self, total; /* samples in it, as stack_function has it, and under it too */
	uint64_t counted_at;  /* the latest sample in `total`, as recursion repeats a function */
};

/* A path from an outermost span or function inward. Equal stacks are one. */
struct stack {
	struct stack *outer;
	const char *name;
	struct function *function; /* NULL for a span */
	bool unfinished;
	uint32_t number;
	uint64_t weight; /* samples or nanoseconds, without those of the stacks inside it */
};

struct call_tree {
	struct table stacks; /* each comes after its `outer` */
	struct table functions;
};

struct stack *call_tree_step(struct arena *arena, struct call_tree *tree, struct stack *outer,
			     const char *name, bool unfinished);

/* `frames` are as an event has them. With none, the stack is "[unknown]". */
struct stack *call_tree_add(struct arena *arena, struct call_tree *tree,
			    const struct traceprobe_text *frames, size_t count);

bool frame_is_kernel(const char *name);

/* The innermost one that is not the kernel's, since time there counts for whoever entered it. */
struct function *stack_function(const struct stack *stack);
