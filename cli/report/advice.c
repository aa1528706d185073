#include "report/advice.h"

#include <string.h>

#include "support/text.h"

struct runtime {
	const char *program; /* how the name of its main thread begins */
	const char *frame;   /* a part of a name in its stacks */
	const char *advice;
};

static const struct runtime runtimes[] = {
	{ "node", "v8::", "start node with --perf-basic-prof --interpreted-frames-native-stack" },
	{ "java", "libjvm",
	  "start java with -XX:+PreserveFramePointer, and run `jcmd PID Compiler.perfmap` first" },
	{ "dotnet", "libcoreclr", "set DOTNET_PerfMapEnabled=1" },
	{ "beam", "erts_", "start erl with +JPperf true" },
};

static bool has_frame(const struct call_tree *tree, const char *part)
{
	TABLE_EACH(const struct function *, function, tree->functions)
		if (strstr(function->name, part))
			return true;
	return false;
}

static bool is_running(const struct tally *tally, const struct runtime *runtime)
{
	TABLE_EACH(const struct thread_row *, row, tally->threads)
		if (text_begins(text_of(row->thread.name), text_of(runtime->program)))
			return true;
	return has_frame(&tally->samples, runtime->frame) ||
	       has_frame(&tally->waits, runtime->frame);
}

static void print_advice(const char *problem, const char *advice, struct screen *screen)
{
	screen_print(screen, YELLOW, "! %s:", problem);
	for (size_t size; *advice; advice += size + (advice[size] != 0)) {
		size = strcspn(advice, " ");
		screen_move_to(screen, screen->column + 1);
		screen_make_room(screen, size, 2);
		screen_print(screen, PLAIN, "%.*s", (int)size, advice);
	}
	screen_end_line(screen);
}

void report_print_stack_advice(const struct tally *tally, struct screen *screen)
{
	const char *unknown = "[unknown] frames are generated code; to name them";
	bool is_advised = false;

	if (tally->cut_stacks > tally->sample_count / 100) {
		screen_print(screen, YELLOW,
			     "! %s of the stacks are cut, and lack their outer callers",
			     word_of_share(tally->cut_stacks, tally->sample_count).text);
		screen_end_line(screen);
	}
	if (has_frame(&tally->samples, "_PyEval_EvalFrame") && !has_frame(&tally->samples, "py::"))
		print_advice("these stacks have the interpreter's functions; for Python's own",
			     "start Python 3.12 or later with -X perf", screen);
	if (!has_frame(&tally->samples, "[unknown]") && !has_frame(&tally->waits, "[unknown]"))
		return;
	for (size_t i = 0; i < COUNT_OF(runtimes); i++) {
		if (is_running(tally, &runtimes[i])) {
			print_advice(unknown, runtimes[i].advice, screen);
			is_advised = true;
		}
	}
	if (!is_advised)
		print_advice("[unknown] frames are in no file",
			     "a JIT compiler can name them in /tmp/perf-PID.map, as with node "
			     "--perf-basic-prof",
			     screen);
}
