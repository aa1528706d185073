#include "engine/bpf/check.h"

#include "engine/bpf/programs.h"

struct checker {
	traceprobe_check_fn *on_check;
	void *context;
};

static void feature_tell(struct checker checker, const char *subject, bool is_present,
			 const char *if_so, const char *otherwise)
{
	checker.on_check(checker.context, subject,
			 is_present ? TRACEPROBE_VERDICT_GOOD : TRACEPROBE_VERDICT_LIMITED,
			 is_present ? if_so : otherwise);
}

static void features_tell(struct checker checker, const struct programs *programs)
{
	feature_tell(
		checker, "uprobe_multi", programs->features.has_multi,
		"sites attach and detach together",
		"each site takes about 0.1 s to detach: select few, or use Linux 6.10 or later");
	feature_tell(
		checker, "new code", programs->features.can_hold, "is held with no breakpoint",
		"is held at breakpoints in the traced processes' loader and libc: a command under Valgrind needs --engine agent");
#ifdef __x86_64__
	feature_tell(
		checker, "fast probes", programs->features.has_long_nop,
		"a direct site becomes a call",
		"a direct site is a breakpoint, which costs more: use the buffered lane or a newer kernel");
#endif
	feature_tell(
		checker, "exit hook", features_exit_has_memory(), "sees a dying thread's batch",
		"recording the buffered lane adds a tracepoint to every system call: Linux 6.16 needs none");
	feature_tell(
		checker, "clock", programs->features.trusts_cycles,
		"the cycle counter keeps the kernel's time",
		"buffered events use the slower clock_gettime: make the cycle counter the clocksource");
}

void bpf_check(traceprobe_check_fn *on_check, void *context)
{
	struct checker checker = { on_check, context };
	struct programs programs = { 0 };
	struct traceprobe_error error;

	for (const struct requirement *need = requirements; need->subject; need++)
		if (need->is_vital && !need->holds())
			on_check(context, need->subject, TRACEPROBE_VERDICT_BAD, need->otherwise);
		else
			feature_tell(checker, need->subject, need->holds(), need->if_so,
				     need->otherwise);
	if (requirement_unmet())
		return;
	if (programs_load(&programs, (struct control_settings){ .max_string = 1 }, 0, false,
			  &error) == 0) {
		on_check(context, "BPF programs", TRACEPROBE_VERDICT_GOOD, "load");
		features_tell(checker, &programs);
	} else {
		on_check(context, "BPF programs", TRACEPROBE_VERDICT_BAD, error.message);
	}
	programs_unload(&programs);
}
