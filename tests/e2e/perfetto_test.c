/* Code that was written for Perfetto's SDK, with our <perfetto.h> on the include path. */
#include <dlfcn.h>
#include <libgen.h>

#include "harness.h"

#define INCLUDE "-I../../usdt/perfetto"

static const char *game(void)
{
	return FIXTURE("perfetto.cc", DIRECT, .flags = INCLUDE " -std=c++17 -Wpedantic -Wshadow");
}

static void assert_arguments(const struct trace *trace)
{
	assert_args(trace_only(trace, "X", "plain"),
		    "{'int':-1,'float':0.5,'text':'name','bool':true}");
	assert_args(trace_only(trace, "I", "name"), "{'name':1}");
	assert_text(event_text(trace_only(trace, "I", "name"), "cat"), "net/io");
	assert_text(event_text(trace_only(trace, "I", "static"), "cat"), "gfx,net/io");
	assert_text(event_text(trace_only(trace, "I", "dynamic category"), "cat"), "made name");
	assert_args(trace_only(trace, "I", "trees"),
		    "{'point':{'x':1,'y':[-2]},'pointer':{'x':1,'y':[-2]},'null':null,"
		    "'list':['a\\\"\\n'],'lambda':0.1}");
	assert_args(trace_only(trace, "I", "named late"), "{'a':1,'b':'two','c':3}");
	cr_assert_eq(event_arg_int(trace_only(trace, "I", "crowded"), "arguments_left_out"), 14);
	assert_args(trace_only(trace, "X", "pair"), "{'a':1,'b':2}");
}

static void assert_tracks(const struct trace *trace)
{
	const json_t *run = trace_only(trace, "X", "run");

	assert_text(event_text(trace_only(trace, "b", "request"), "track"), "requests");
	cr_assert_not(event_unfinished(trace_only(trace, "e", "request")));
	assert_text(event_text(trace_only(trace, "b", "on a track"), "track"), "GPU");
	cr_assert_eq(event_start(trace_only(trace, "e", "timed")) -
			     event_start(trace_only(trace, "b", "timed")),
		     500);
	assert_inside(trace_only(trace, "s", "flow"), trace_only(trace, "X", "post"));
	assert_inside(trace_only(trace, "f", "flow"), run);
	assert_text(trace_thread_name(trace, run), "worker");
}

static void assert_game(const char *program)
{
	struct trace *trace = RECORD("--", program);
	const json_t *counters = trace_select(trace, "C", NULL);

	assert_arguments(trace);
	assert_tracks(trace);
	assert_text(events_join(counters, "name"), "fps memory queue[3] steps steps");
	for (size_t i = 0; i < 5; i++)
		assert_json(event_arg(json_array_get(counters, i), "value"),
			    ARGV("59.5", "4096", "1", "2", "4")[i]);
	cr_assert_eq(trace->lost, 0);
}

TEST(perfetto, every_form_is_recorded)
{
	assert_game(game());
}

TEST(perfetto, so_it_is_from_clang_and_cxx14)
{
	assert_game(FIXTURE("perfetto.cc", BUFFERED, .compiler = "clang++",
			    .flags = INCLUDE " -std=c++14 -O0"));
}

TEST(perfetto, a_slow_category_is_off_until_it_is_named)
{
	const char *program = game();

	assert_text(process_expect(RUN(program), 0)->out.text, "0 0\n");
	assert_text(CLI("record", "-o", "t.json", "-c", "gfx", "--", program)->out.text, "0 1\n");
	struct process *named = CLI("record", "-o", "t.json", "-c", "gfx.shaders", "--", program);

	assert_text(events_join(trace_select(record_finish(named, "t.json"), NULL, NULL), "name"),
		    "compile");
	assert_text(named->out.text, "1 0\n");
}

TEST(perfetto, categories_are_listed_with_their_descriptions_and_tags)
{
	const json_t *sites =
		json_parse(process_expect(CLI("list", "--json", game()), 0)->out.text);

	assert_contains(events_join(sites, "description"), "Drawing");
	assert_contains(json_show(sites), "[\"gpu\",\"slow\"]");
}

static bool has_text(const char *path, const char *text)
{
	size_t size;
	const char *bytes = file_read(path, &size);

	return memmem(bytes, size, text, strlen(text));
}

TEST(perfetto, a_program_records_itself_with_no_privileges)
{
	if (dlsym(RTLD_DEFAULT, "__sanitizer_set_report_path"))
		test_skip("the fixture cannot link a library that has a sanitizer");
	const char *libraries = format("%s/../user", dirname((char *)format("%s", cli_path())));
	const char *program =
		FIXTURE("perfetto_session.cc", DIRECT, .flags = INCLUDE " -O0 -I../../include",
			.library = format("%s/libtraceprobe.so", libraries));

	process_expect(RUN("env", "TRACEPROBE_AVOID=bpf", format("TMPDIR=%s", scratch_path(".")),
			   format("LD_LIBRARY_PATH=%s", libraries), program),
		       0);
	cr_assert(has_text("first", "by its name") && !has_text("first", "too early"));
	cr_assert(has_text("rest", "by its tag") && has_text("rest", "the observer's farewell"));
	cr_assert(!has_text("rest", "by its name") && !has_text("rest", "not asked for"));
	cr_assert(has_text("file", "into a file"));
	assert_text(RUN("sh", "-c", "echo traceprobe-*")->out.text, "traceprobe-*\n");
}

TEST(perfetto, what_is_not_modelled_is_named_by_the_compiler)
{
	require_compiler("g++");
	file_write_text(
		"case.cc",
		"#include <perfetto.h>\n"
		"struct Source : perfetto::DataSource<Source> {};\n"
		"struct Field {};\n"
		"void f() {\n"
		"TRACE_EVENT(\"c\", \"n\", Field(), 1);\n"
		"TRACE_EVENT(\"c\", \"n\", \"key\", Field());\n"
		"TRACE_EVENT(\"c\", \"n\", [](perfetto::EventContext c) { c.event<Field>(); });\n"
		"}\n");
	const char *said = process_expect(RUN("g++", "-fsyntax-only", "-DTRACEPROBE_DISABLE", "-I",
					      source_path("usdt/perfetto"), "case.cc"),
					  1)
				   ->err.text;

	assert_contains(said, "does not model custom data sources");
	assert_contains(said, "flows and lambdas: it does not model typed protobuf fields");
	assert_contains(said, "typed protobuf fields: use debug annotations");
	assert_contains(said, "give it a WriteIntoTrace");
}
