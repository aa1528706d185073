/* One line for each stack, "outer;inner weight", as flame-graph tools read them. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "message.h"
#include "must.h"
#include "quote.h"
#include "report/print.h"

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

void report_print_folded(const struct tally *tally)
{
	const void **path = must_have(calloc((size_t)tally->stacks.count + 1, sizeof(*path)));

	if (tally->status.lost)
		message_print("%" PRIu64 " events were lost, so the weights are too low",
			      tally->status.lost);
	if (!tally->stacks.count)
		message_print("%s has no %s", tally->label,
			      tally->stack_kind == STACKS_OF_SPANS
				      ? "spans on a thread, so there is nothing to fold"
				      : "samples: record with -c '*,kernel.cpu'");
	for (size_t i = 0; i < tally->stacks.count; i++) {
		const struct stack *stack = tally->stacks.records[i];

		if (stack->weight)
			print_stack(stack, path);
	}
	free(path);
}
