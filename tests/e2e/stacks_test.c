/* Stacks are whole with no frame pointers, or say that they are not, and have names from anywhere.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

#include "../unit/random.h"
#include "stack_text.h"
#include "support/cleanup.h"
#include "symbolize/module_image.h"

#define STACKS(more) \
	FIXTURE("stacks.c", DIRECT, .name = "stacks", \
		.flags = "-fomit-frame-pointer -fno-stack-clash-protection -Wl,--build-id " more)
#define WAITS(...) RECORD("-c", "kernel.wait", "--", __VA_ARGS__)
#define WHOLE_NAP " nap roomy outer main "
#define INLINED_NAP " nap folded_in roomy outer main "

static const char *nap_through(const struct trace *trace, const char *frames)
{
	return stack_text(wait_through(trace, "Sleeping", frames), "stack");
}

static void assert_ends(const char *text, const char *end)
{
	assert_text(text + (strlen(text) > strlen(end) ? strlen(text) - strlen(end) : 0), end);
}

TEST(stacks, go_from_the_kernel_to_the_first_function_of_any_thread_and_through_signals)
{
	struct trace *trace = WAITS(STACKS(""), "nap", "thread", "signal");
	const char *stack = nap_through(trace, WHOLE_NAP);

	assert_contains(stack, "nanosleep_[k] ");
	assert_ends(stack, " _start ");
	cr_assert_eq(
		text_count(nap_through(trace, " nap roomy outer start_thread "), "[truncated]"), 0);
	assert_ends(nap_through(trace, " nap handler [signal] await_signal main "), " _start ");
}

TEST(stacks, samples_go_through_the_vdso_and_no_stack_memory_is_stored)
{
	const char *program = STACKS("");
	size_t size, all, whole;
	struct trace *trace;
	const char *capture;

	require_bpf();
	process_expect(CLI("record", "-c", "kernel.cpu", "--stack-rate", "999", "-o", "t.tpr", "--",
			   program, "burn"),
		       0);
	capture = file_read("t.tpr", &size);
	cr_assert_null(memmem(capture, size, "secret52", 8));
	process_expect(CLI("convert", "t.tpr", "-o", "t.json"), 0);
	trace = trace_load("t.json");
	all = json_array_size(events_through(trace, "kernel.cpu", " clock_gettime "));
	whole = json_array_size(events_through(trace, "kernel.cpu", " burn roomy outer main "));
	cr_assert_geq(all, 10);
	cr_assert_geq(whole, all);
	cr_assert_gt(json_array_size(events_through(
			     trace, "kernel.cpu", " [vdso] clock_gettime burn roomy outer main ")),
		     0);
}

TEST(stacks, one_that_is_too_deep_or_too_large_is_marked)
{
	struct trace *trace = WAITS(STACKS(""), "deep", "huge");
	const json_t *deep = wait_through(trace, "Sleeping", " nap descend ");

	cr_assert_eq(json_array_size(event_arg(deep, "stack")), 256);
	assert_ends(stack_text(deep, "stack"), " descend [truncated] ");
	assert_ends(nap_through(trace, " nap roomy "), " nap roomy [truncated] ");
}

TEST(stacks, debug_information_gives_inlined_functions_and_rules)
{
	nap_through(WAITS(STACKS("-g -fno-asynchronous-unwind-tables -fno-unwind-tables"), "nap"),
		    INLINED_NAP);
}

/* The names are read while it stays, so that a namespace of its own is still there. */
static struct trace *record_contained(const char *script, const char *warning)
{
	struct process *recorder;

	require_program("unshare");
	remove("t.json");
	recorder = RECORD_START("-c", "kernel.wait", "-o", "t.json", "--", "unshare", "--mount",
				"--pid", "--fork", "sh", "-ec", format("%s stay", script));
	record_await_events("t.json", "wait", 1);
	for (uint64_t deadline = 0; !strstr(file_read("t.json", NULL), "\"nap\"");)
		test_retry(&deadline, "the nap");
	process_finish(recorder);
	if (warning)
		assert_contains(recorder->err.text, warning);
	return record_finish(recorder, "t.json");
}

/* Leaves ./stacks bare, and gives its build id. */
static const char *debug_file_split(void)
{
	const char *script = "objcopy --only-keep-debug --compress-debug-sections \"$0\" debug\n"
			     "strip \"$0\"\n"
			     "readelf -n \"$0\" | sed -n 's/.*Build ID: //p'";
	const char *program = STACKS("-g");

	require_compiler("objcopy");
	return process_read_line(RUN("sh", "-ec", script, program));
}

TEST(stacks, a_debug_file_is_found_in_the_targets_container)
{
	const char *id = debug_file_split();

	require_program("mount");
	if (!file_exists("/usr/lib/debug"))
		test_skip("there is no /usr/lib/debug to mount over");
	nap_through(
		record_contained(format("mount -t tmpfs none /usr/lib/debug\n"
					"install -D debug /usr/lib/debug/.build-id/%.2s/%s.debug\n"
					"exec ./stacks nap",
					id, id + 2),
				 NULL),
		INLINED_NAP);
}

TEST(stacks, a_debug_link_or_compressed_symbols_name_a_stripped_file)
{
	debug_file_split();
	require_program("xz");
	process_expect(RUN("sh", "-ec",
			   "objcopy --add-gnu-debuglink=debug stacks linked\n"
			   "strip --strip-debug debug -o mini; xz -0 mini\n"
			   "objcopy --add-section .gnu_debugdata=mini.xz stacks packed"),
		       0);
	struct trace *trace = WAITS("sh", "-c", "./linked nap; ./packed nap");

	nap_through(trace, INLINED_NAP);
	nap_through(trace, WHOLE_NAP);
}

TEST(stacks, a_damaged_file_gives_names_that_fit_or_none)
{
	static char names[CODE_POINT_NAMES_SIZE];
	struct image_sources sources = { .warnings = &(struct warnings){ 0 } };
	const char *program = STACKS("-g");
	struct random random = { 13 };
	size_t size, inlined = 0;
	const char *whole = file_read(program, &size);

#ifdef __SANITIZE_ADDRESS__
	__lsan_disable(); /* libelf leaks the section names of some damaged files */
#endif
	unsetenv("DEBUGINFOD_URLS");
	for (int round = 0; round < test_rounds(200); round++) {
		AUTO_CLOSE int fd = memfd_create("damaged", 0);
		struct module_image image = { 0 };

		cr_assert_eq(write(fd, whole, size), (ssize_t)size);
		for (int i = 0; i < round % 40; i++)
			cr_assert_eq(pwrite(fd, &round, 1, (off_t)random_below(&random, size)), 1);
		image_read(&image, fd, "damaged", -1, &sources);
		for (uint64_t offset = 0; offset < 8192; offset += 7) {
			struct code_point point = image_point(&image, "damaged", offset, names);

			if (!point.names_size || point.names_size > sizeof(names) ||
			    names[point.names_size - 1])
				cr_assert_fail("round %d, offset %lu", round, offset);
			inlined += strlen(names) + 1 < point.names_size;
			free(point.rules);
		}
		image_free(&image, &sources);
	}
	cr_assert_gt(inlined, 0);
	cr_assert_eq(sources.symbol_bytes + sources.dwarf_bytes, 0);
}

TEST(stacks, debuginfod_is_asked_only_if_it_is_set)
{
	const char *id = debug_file_split();

	process_expect(RUN("install", "-D", "debug", format("server/buildid/%s/debuginfo", id)), 0);
	setenv("DEBUGINFOD_CACHE_PATH", scratch_path("cache"), 1);
	unsetenv("DEBUGINFOD_URLS");
	nap_through(WAITS("./stacks", "nap"), " [stacks] [stacks] [stacks] [stacks] ");
	cr_assert_not(file_exists("cache"));
	setenv("DEBUGINFOD_URLS", format("file://%s", scratch_path("server")), 1);
	nap_through(WAITS("./stacks", "nap"), INLINED_NAP);
}

/* The fixture writes jit.map. Its own /tmp hides the test's folder, but for relative paths. */
static struct trace *record_made_code(const char *planting, const char *warning)
{
	if (!file_exists("stacks"))
		STACKS("-fno-omit-frame-pointer");
	require_program("mount");
	return record_contained(format("rm -f jit.map; : >jit.map; mount -t tmpfs none /tmp\n"
				       "%s\nexec ./stacks 'JS:*made \"code\"'",
				       planting),
				warning);
}

#define MOUNT_MAP ": >/tmp/perf-1.map; mount --no-canonicalize --bind jit.map /tmp/perf-1.map"

TEST(stacks, a_perf_map_in_the_targets_container_names_made_code)
{
	assert_ends(nap_through(record_made_code(MOUNT_MAP, NULL),
				" nap JS:*made \"code\" run_made_code main "),
		    " _start ");
}

TEST(stacks, a_perf_map_that_another_could_have_planted_is_refused)
{
	static const char *const plantings[][2] = {
		{ "chown 65534 jit.map; " MOUNT_MAP, "belongs to another user" },
		{ "ln -s /etc/passwd /tmp/perf-1.map", "is a link or no regular file" },
		{ "mkfifo /tmp/perf-1.map", "is a link or no regular file" },
	};

	for (size_t i = 0; i < sizeof(plantings) / sizeof(*plantings); i++)
		nap_through(record_made_code(plantings[i][0], plantings[i][1]),
			    " nap [unknown] run_made_code main ");
}

TEST(stacks, stripped_go_has_its_own_names_and_loses_no_caller)
{
	const char *program = FIXTURE("stacks.go", DIRECT, .flags = "-ldflags=-s");
	struct trace *trace = RECORD("-c", "kernel.cpu", "--stack-rate", "999", "--", program);
	json_t *samples = events_through(trace, "kernel.cpu",
					 " main.leaf main.middle main.main runtime.main ");

	cr_assert_geq(json_array_size(samples), 10);
	assert_ends(stack_text(json_array_get(samples, 0), "stack"),
		    " runtime.main runtime.goexit ");
	assert_count(events_through(trace, "kernel.cpu", " main.leaf main.main "), 0);
}

TEST(stacks, rust_functions_have_their_paths)
{
	require_compiler("rustc");
	process_expect(
		RUN("rustc", "-g", "--crate-name=app", source_path("tests/fixtures/stacks.rs")), 0);
	nap_through(WAITS("./app"), " app::shop::doze app::shop::rest app::main ");
}
