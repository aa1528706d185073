/* The macros of Chromium, V8 and Perfetto, from <traceprobe/trace_event.h>. */
#include <string.h>

#include "harness.h"

static void assert_spans(const struct trace *trace)
{
	assert_args(trace_only(trace, "X", "one"), "{'a':1}");
	assert_args(trace_only(trace, "X", "pointer"), "{'a':1.5,'b':'copied1'}");
	assert_args(trace_only(trace, "X", "pair"), "{'a':1,'b':2,'c':'three'}");
	assert_args(trace_only(trace, "X", "frame"), "{'a':1,'b':'two','c':3}");
	assert_args(trace_only(trace, "X", "draw"), "{'b':2}");
	cr_assert_lt(event_end(trace_only(trace, "X", "copied1")),
		     event_end(trace_only(trace, "X", "pair")));
	cr_assert_lt(event_end(trace_only(trace, "X", "pair")),
		     event_end(trace_only(trace, "X", "spans")));
}

static void assert_points(const struct trace *trace)
{
	cr_assert_null(event_arg(trace_only(trace, "I", "thread"), "scope"));
	assert_args(trace_only(trace, "I", "process"), "{'scope':'process','a':1}");
	assert_args(trace_only(trace, "I", "global"), "{'scope':'global','a':1,'b':2}");
	assert_args(trace_only(trace, "I", "dynamic"), "{'a':1}");
	cr_assert_eq(trace_count(trace, "I", "copied1"), 1);
	cr_assert_eq(trace_count(trace, "I", "local"), 1);
	assert_args(trace_only(trace, "C", "depth"), "{'value':7}");
	assert_args(trace_only(trace, "C", "heap.used"), "{'value':3}");
	assert_args(trace_only(trace, "C", "heap.free"), "{'value':4}");
	assert_args(trace_only(trace, "C", "fps"), "{'value':59.5}");
}

static void assert_async_spans(const struct trace *trace)
{
	assert_args(trace_only(trace, "b", "load"), "{'a':1}");
	assert_json(json_object_get(trace_only(trace, "e", "load"), "id2"), "{'local':'0x5'}");
	assert_args(trace_only(trace, "n", "load"), "{'step':'parse'}");
	assert_args(trace_only(trace, "n", "mark"), "{'a':1}");
	assert_args(trace_only(trace, "e", "outer"), "{'b':2}");
	cr_assert_lt(event_start(trace_only(trace, "e", "inner")),
		     event_start(trace_only(trace, "e", "outer")));
}

static void assert_flow(const struct trace *trace, const char *name)
{
	const char *id = event_text(trace_only(trace, "s", name), "id");

	cr_assert_str_eq(event_text(trace_only(trace, "t", name), "id"), id);
	cr_assert_str_eq(event_text(trace_only(trace, "f", name), "id"), id);
}

static void assert_every_family(const char *program)
{
	struct process *recorder = CLI_START("record", "-o", "t.json", "--", program);
	struct trace *trace = record_finish(recorder, "t.json");

	cr_assert_str_eq(recorder->out.text, "evaluated 12, group 1, category 1\n");
	assert_spans(trace);
	assert_points(trace);
	assert_async_spans(trace);
	assert_flow(trace, "job");
	assert_flow(trace, "flow");
	assert_args(json_array_get(trace_select(trace, "I", "job"), 0), "{'a':1}");
	assert_args(json_array_get(trace_select(trace, "I", "job"), 1), "{'step':'queued'}");
	assert_totals(trace, 44, 0);
}

LANE_TEST(trace_event, every_family_is_recorded_from_c)
{
	assert_every_family(FIXTURE("trace_event.c", lane));
}

LANE_TEST(trace_event, every_family_is_recorded_from_unoptimised_c)
{
	assert_every_family(FIXTURE("trace_event.c", lane, .compiler = "clang", .flags = "-O0"));
}

LANE_TEST(trace_event, every_family_is_recorded_from_cxx)
{
	assert_every_family(FIXTURE("trace_event.c", lane, .compiler = "g++",
				    .flags = "-std=c++14 -Wpedantic -Wshadow -Wconversion"));
}

TEST(trace_event, every_family_is_recorded_from_unoptimised_cxx)
{
	assert_every_family(FIXTURE("trace_event.c", DIRECT, .compiler = "g++", .flags = "-O0"));
}

LANE_TEST(trace_event, no_argument_is_evaluated_while_its_category_is_off)
{
	const char *program = FIXTURE("trace_event.c", lane);
	const char *expected = "evaluated 0, group 0, category 0\n";

	cr_assert_str_eq(process_expect(RUN(program), 0)->out.text, expected);
	struct process *recorder =
		CLI_START("record", "-c", "disabled-by-default-te", "-o", "t.json", "--", program);
	struct trace *trace = record_finish(recorder, "t.json");

	cr_assert_str_eq(recorder->out.text, expected);
	cr_assert_str_eq(event_text(trace_only(trace, "I", NULL), "name"), "hidden");
}

LANE_TEST(trace_event, a_literal_name_is_listed)
{
	struct process *list = CLI("list", "--json", FIXTURE("trace_event.c", lane));

	cr_assert_eq(text_count(process_expect(list, 0)->out.text, "\"heap.used\""), 1);
	cr_assert_eq(text_count(list->out.text, "\"spans\""), 1);
}

TEST(trace_event, the_disabled_build_runs_nothing)
{
	const char *program = FIXTURE("trace_event.c", DIRECT, .flags = "-DTRACEPROBE_DISABLE");

	cr_assert_str_eq(process_expect(RUN(program), 0)->out.text,
			 "evaluated 0, group 0, category 0\n");
}

static struct process *compile(const char *language, const char *statement)
{
	const char *source = format(
		"#include <traceprobe/trace_event.h>\nvoid f(const char *s) { %s; }\n", statement);

	file_write("case", source, strlen(source));
	return RUN("gcc", "-x", language, "-fsyntax-only", "-I", source_path("usdt"), "case");
}

TEST(trace_event, a_form_that_cannot_be_honoured_does_not_compile)
{
	static const struct {
		const char *statement, *message;
	} cases[] = {
		{ "TRACE_EVENT_OBJECT_CREATED_WITH_ID(\"c\", \"n\", s)", "no such event" },
		{ "TRACE_EVENT(\"c\", \"n\", 123456)", "pairs of a key and a value" },
		{ "TRACE_EVENT_END(\"c\", 123456)", "pairs of a key and a value" },
		{ "TRACE_EVENT1(\"c\", \"n\", s, 1)", "error" },
		{ "TRACE_EVENT0(s, \"n\")", "error" },
	};
	const char *const languages[] = { "c", "c++" };

	require_compiler("g++");
	for (size_t i = 0; i < 2; i++) {
		process_expect(compile(languages[i], "TRACE_EVENT0(\"c\", s)"), 0);
		for (size_t j = 0; j < sizeof(cases) / sizeof(*cases); j++) {
			struct process *compiler = compile(languages[i], cases[j].statement);

			assert_contains(process_expect(compiler, 1)->err.text, cases[j].message);
		}
	}
}
