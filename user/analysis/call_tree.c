#include "analysis/call_tree.h"

#include <sys/param.h>

#include "analysis/copy.h"
#include "support/text.h"

struct stack *call_tree_step(struct arena *arena, struct call_tree *tree, struct stack *outer,
			     const char *name, bool unfinished)
{
	const uintptr_t key[] = { (uintptr_t)outer, (uintptr_t)name, unfinished };
	struct stack *stack = table_get(arena, &tree->stacks, TABLE_KEY(key), sizeof(*stack));

	if (stack && !stack->name)
		*stack = (struct stack){ .outer = outer,
					 .name = name,
					 .unfinished = unfinished,
					 .number = (uint32_t)tree->stacks.count - 1 };
	return stack;
}

struct stack *call_tree_add(struct arena *arena, struct call_tree *tree,
			    const struct traceprobe_text *frames, size_t count)
{
	struct stack *stack = NULL;

	for (size_t i = MAX(count, 1); i--;) {
		struct traceprobe_text name =
			count && frames[i].size ? frames[i] : TEXT("[unknown]");
		struct function *function =
			table_get(arena, &tree->functions, name, sizeof(*function));

		if (!function)
			return NULL;
		function->name = function->name ?: copy_text(arena, name);
		stack = call_tree_step(arena, tree, stack, function->name, false);
		if (!stack)
			return NULL;
		stack->function = function;
	}
	return stack;
}

bool frame_is_kernel(const char *name)
{
	size_t size = strlen(name);

	return size >= strlen("_[k]") && !strcmp(name + size - strlen("_[k]"), "_[k]");
}

struct function *stack_function(const struct stack *stack)
{
	const struct stack *frame = stack;

	while (frame->outer && frame_is_kernel(frame->name))
		frame = frame->outer;
	return (frame_is_kernel(frame->name) ? stack : frame)->function;
}
