/* Makes a list of function names of a thread's registers and a copy of its stack. */
#pragma once

#include <record_context.h>

#include "symbolize/address_space.h"
#include "symbolize/kallsyms.h"
#include "symbolize/unwinder.h"

struct symbolizer {
	struct address_spaces spaces;
	struct kallsyms kallsyms;
	bool has_read_kallsyms;
};

/* Innermost first. The names live until the symbolizer is next given a stack, or is trimmed. */
struct named_stack {
	size_t count;
	bool is_cut;
	const char *frames[RECORD_STACK_MAX_FRAMES];
};

struct user_stack {
	struct stack_origin origin;
	uint64_t vdso;
	const uint64_t *registers;  /* the kernel's pt_regs */
	struct stack_memory memory; /* if it is empty, only the pc is true */
};

/* How a kernel stack came to be taken, which decides what of it is left out. */
enum kernel_stack_source {
	KERNEL_STACK_PLAIN,
	KERNEL_STACK_HOOK,	/* it begins with our own hook */
	KERNEL_STACK_INTERRUPT, /* likewise, and it may end with whatever an interrupt has stopped
				 */
};

void symbolizer_init(struct symbolizer *symbolizer, const struct warnings *warnings);
void symbolizer_free(struct symbolizer *symbolizer);

/* Each of these adds its frames at the outer end. */
void symbolize_kernel(struct symbolizer *symbolizer, const uint64_t *addresses, size_t count,
		      enum kernel_stack_source source, struct named_stack *stack);
void symbolize_user(struct symbolizer *symbolizer, const struct user_stack *user,
		    struct named_stack *stack);

/* Ends the stack with a frame that says that there were more. */
void named_stack_cut(struct named_stack *stack);
