/* kernel.cpu: stacks are named whatever has become of their process and its files. */
#include <unistd.h>

#include "harness.h"

#define HOT(function, file, more) \
	FIXTURE("hot.c", DIRECT, .name = (file), \
		.flags = "-fno-omit-frame-pointer -fno-optimize-sibling-calls -DHOT=" function \
			more)
#define SAMPLE(...) RECORD("-c", "kernel.cpu", "--stack-rate", "999", "--", __VA_ARGS__)

/* The samples whose innermost function is that one. It ran for 50 ms. */
static json_t *samples_in(const struct trace *trace, const char *function)
{
	json_t *samples = trace_select(trace, "I", function);

	if (json_array_size(samples) < 10)
		cr_assert_fail("too few of %s in: %.999s", function,
			       events_join(trace_select(trace, "I", NULL), "name"));
	return samples;
}

static void assert_before(const json_t *earlier, const json_t *later)
{
	cr_assert_lt(event_start(json_array_get(earlier, json_array_size(earlier) - 1)),
		     event_start(json_array_get(later, 0)));
}

TEST(samples, a_capture_has_whole_stacks_after_the_program_is_gone)
{
	const char *program = HOT("first", "hot", "");
	struct trace *trace;
	json_t *samples, *sample;

	require_privileges();
	process_expect(CLI("record", "-c", "kernel.cpu", "--stack-rate", "999", "-o", "t.tpr", "--",
			   program),
		       0);
	unlink(program);
	process_expect(CLI("convert", "t.tpr", "-o", "t.json"), 0);
	trace = trace_load("t.json");
	samples = samples_in(trace, "first");
	sample = json_array_get(samples, json_array_size(samples) / 2);
	assert_contains(json_show(event_arg(sample, "stack")), "[\"first\",\"heat\",\"main\"");
	assert_text(trace_process_name(trace, sample), "hot");
	assert_totals(trace, (int64_t)text_count(file_read("t.json", NULL), "\"stack\":"), 0);
}

TEST(samples, libraries_that_take_turns_at_one_address_are_told_apart)
{
	const char *one = HOT("in_one", "one.so", ""), *two = HOT("in_two", "two.so", "");
	struct trace *trace = SAMPLE(HOT("first", "hot", ""), one, two);

	assert_before(samples_in(trace, "in_one"), samples_in(trace, "in_two"));
}

TEST(samples, programs_that_take_turns_at_one_address_are_told_apart)
{
	const char *next = HOT("second", "next", " -static -DSTATIC");
	struct trace *trace = SAMPLE(HOT("first", "hot", " -static -DSTATIC"), next);

	assert_before(samples_in(trace, "first"), samples_in(trace, "second"));
}

TEST(samples, a_program_that_is_overwritten_in_place_gets_its_new_names)
{
	const char *program = HOT("first", "hot", ""), *next = HOT("second", "next", "");
	const char *script = "\"$0\" && " SH_OVERWRITE " && \"$0\"";
	struct trace *trace = SAMPLE("sh", "-c", script, program, next);

	assert_before(samples_in(trace, "first"), samples_in(trace, "second"));
}

TEST(samples, a_child_has_the_names_of_its_parent)
{
	json_t *samples = samples_in(SAMPLE(HOT("first", "hot", ""), "fork"), "first");
	int64_t parent = event_int(json_array_get(samples, 0), "pid");

	cr_assert_geq(json_array_size(samples) -
			      json_array_size(events_with(samples, "pid", parent)),
		      10);
}

TEST(samples, a_program_in_other_namespaces_is_named)
{
	const char *program = HOT("first", "hot", "");

	require_program("unshare");
	samples_in(SAMPLE("unshare", "--mount", "--pid", "--fork", "sh", "-c",
			  "mkdir in && mount -t tmpfs none in && cp \"$0\" in/own && in/own",
			  program),
		   "first");
}

TEST(samples, cxx_names_are_demangled)
{
	samples_in(SAMPLE(HOT("_ZN4Loop3RunEv", "hot", "")), "Loop::Run");
}

TEST(samples, a_stripped_function_is_named_for_its_file)
{
	samples_in(SAMPLE(HOT("first", "bare", " -s")), "[bare]");
}

TEST(samples, too_high_a_rate_is_refused)
{
	assert_refused(CLI("record", "--stack-rate", "10001", "--", "true"), 2, "10000 at most");
}
