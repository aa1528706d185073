#include "report/folded.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "must.h"
#include "quote.h"

/* A semicolon would split the frame in two, and the format has no escape for it. */
static void print_frame(const struct stack *stack)
{
	const char *text = *stack->name ? stack->name : "[unnamed]";

	for (;;) {
		size_t size = strcspn(text, ";");

		quote_for_terminal(stdout, text, size);
		if (!text[size])
			break;
		putchar(':');
		text += size + 1;
	}
	if (stack->unfinished)
		fputs(" (unfinished)", stdout);
}

static void print_stack(const struct stack *stack, const void **path)
{
	uint64_t weight = stack->weight;
	size_t depth = 0;

	for (const struct stack *frame = stack; frame; frame = frame->outer)
		path[depth++] = frame;
	while (depth--) {
		print_frame(path[depth]);
		putchar(depth ? ';' : ' ');
	}
	printf("%" PRIu64 "\n", weight);
}

void report_print_folded(const struct call_tree *tree)
{
	const void **path = must_have(calloc(tree->stacks.count + 1, sizeof(*path)));

	TABLE_EACH(const struct stack *, stack, tree->stacks)
		if (stack->weight)
			print_stack(stack, path);
	free(path);
}
