#include "symbolize/symbolizer.h"

#include <control_context.h>

#include "support/cleanup.h"

static const char unknown_kernel[] = "[kernel]" KERNEL_FRAME_SUFFIX;
static const char vdso_name[] = "[vdso]";

void symbolizer_init(struct symbolizer *symbolizer, const struct warnings *warnings)
{
	*symbolizer = (struct symbolizer){ .spaces.modules.sources.warnings = warnings };
	pthread_mutex_init(&symbolizer->spaces.lock, NULL);
}

void symbolizer_free(struct symbolizer *symbolizer)
{
	address_spaces_free(&symbolizer->spaces);
	kallsyms_free(&symbolizer->kallsyms);
}

/* False if only the place of the mark is left. */
static bool frame_add(struct named_stack *stack, const char *name)
{
	if (stack->count + 1 >= RECORD_STACK_MAX_FRAMES)
		return false;
	stack->frames[stack->count++] = name;
	return true;
}

void named_stack_cut(struct named_stack *stack)
{
	stack->frames[stack->count++] = "[truncated]";
	stack->is_cut = true;
}

static bool begins_with(const char *name, const char *prefix)
{
	return !strncmp(name, prefix, strlen(prefix));
}

static bool is_tracing(const char *name)
{
	return !name || begins_with(name, "bpf_") || begins_with(name, "__bpf_") ||
	       begins_with(name, "__traceiter_");
}

static bool is_interrupt_entry(const char *name)
{
	return begins_with(name, "asm_sysvec_") || begins_with(name, "asm_common_interrupt") ||
	       begins_with(name, "el1h_64_irq") || begins_with(name, "el0t_64_irq");
}

static void kallsyms_load(struct symbolizer *symbolizer)
{
	AUTO_FCLOSE FILE *file = fopen("/proc/kallsyms", "re");

	symbolizer->has_read_kallsyms = true;
	if (file)
		kallsyms_read(&symbolizer->kallsyms, file);
}

void symbolize_kernel(struct symbolizer *symbolizer, const uint64_t *addresses, size_t count,
		      enum kernel_stack_source source, struct named_stack *stack)
{
	if (count && !symbolizer->has_read_kallsyms)
		kallsyms_load(symbolizer);
	for (size_t i = 0; i < count; i++) {
		/* A return address is just past its call, which may be the end of the function. */
		const char *name = kallsyms_name(&symbolizer->kallsyms, addresses[i] - (i > 0));

		if (source != KERNEL_STACK_PLAIN && !stack->count && i + 1 < count &&
		    is_tracing(name))
			continue;
		if (name || !stack->count || stack->frames[stack->count - 1] != unknown_kernel)
			frame_add(stack, name ?: unknown_kernel);
		if (source == KERNEL_STACK_INTERRUPT && name && is_interrupt_entry(name))
			return;
	}
	if (count == SNAPSHOT_KERNEL_FRAMES) {
		frame_add(stack, "[truncated]" KERNEL_FRAME_SUFFIX);
		stack->is_cut = true;
	}
}

/* False if it is in no code that we know of. */
static bool point_find(struct symbolizer *symbolizer, const struct user_stack *user,
		       uint64_t address, struct code_point *point)
{
	struct modules *modules = &symbolizer->spaces.modules;
	struct code_location at = { modules_vdso(modules, address - user->vdso),
				    .offset = address - user->vdso };
	const struct code_point *found;

	if (!at.module)
		at = address_spaces_locate(&symbolizer->spaces, &user->origin, address);
	found = at.module ? module_point(modules, at.module, at.offset) : NULL;
	*point =
		found ? *found
		      : (struct code_point){ .names = at.jit_name ?: "[unknown]", .names_size = 1 };
	/* Its few symbols have the names of their callers in libc. */
	if (found && at.module == modules->vdso) {
		point->names = vdso_name;
		point->names_size = 1;
	}
	return found || at.jit_name;
}

static bool point_add(struct named_stack *stack, const struct code_point *point)
{
	for (const char *name = point->names; name < point->names + point->names_size;
	     name += strlen(name) + 1)
		if (!frame_add(stack, name))
			return false;
	return true;
}

static enum unwind_result step(struct unwinder *unwinder, const struct code_point *point,
			       const struct user_stack *user)
{
	/* The loader's entry has no rules that would say so. */
	if (unwinder->registers[UNWIND_SP] == user->origin.start_stack)
		return UNWIND_OUTERMOST;
	if (point->rules)
		return unwind_by_cfi(unwinder, point->rules);
	if (point->names == vdso_name)
		return unwind_vdso(unwinder, user->vdso);
	if (point->is_go && point->go_frame_size == GO_FRAME_OUTERMOST)
		return UNWIND_OUTERMOST;
	if (point->is_go && point->go_frame_size != GO_FRAME_UNKNOWN)
		return unwind_go(unwinder, (uint64_t)point->go_frame_size);
	if (begins_with(point->names, "py::") && !unwinder->is_interrupted)
		return unwind_python_stub(unwinder);
	return unwind_by_frame_pointer(unwinder);
}

/*
 * Code that keeps no frame pointer leaves any number in its place. So addresses that are in no
 * known code count only if one that is comes after them: they are then code made at run time.
 */
void symbolize_user(struct symbolizer *symbolizer, const struct user_stack *user,
		    struct named_stack *stack)
{
	enum unwind_result result = UNWIND_STEPPED;
	size_t trusted = stack->count + 1;
	struct unwinder unwinder;

	unwinder_begin(&unwinder, user->registers, user->memory);
	while (result == UNWIND_STEPPED) {
		struct code_point point;
		bool is_known = point_find(symbolizer, user, unwinder.pc - !unwinder.is_interrupted,
					   &point);
		bool is_signal = point.is_sigreturn && !unwinder.is_interrupted;
		bool fits = is_signal ? frame_add(stack, "[signal]") : point_add(stack, &point);

		trusted = is_known ? stack->count : trusted;
		if (!fits || !user->memory.size)
			result = UNWIND_LOST;
		else if (is_signal)
			result = unwind_signal(&unwinder);
		else
			result = step(&unwinder, &point, user);
	}
	if (result == UNWIND_LOST || trusted < stack->count) {
		stack->count = trusted < stack->count ? trusted : stack->count;
		named_stack_cut(stack);
	}
}
