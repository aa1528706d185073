/* record --function. */
#include <stdlib.h>
#include <sys/stat.h>

#include "harness.h"

#define FUNCTIONS(...) FIXTURE("functions.c", DIRECT, __VA_ARGS__)

struct outcome {
	struct trace *trace;
	const char *errors;
};

/* Fails unless the program prints the same as when it is not traced. */
static struct outcome traced(const char *pattern, const char *program, const char *argument)
{
	struct process *recorder = CLI_START("record", "--no-follow", "--function", pattern, "-o",
					     "t.json", "--", program, argument);
	struct trace *trace = record_finish(recorder, "t.json");

	assert_text(recorder->out.text, process_expect(RUN(program, argument), 0)->out.text);
	return (struct outcome){ trace, recorder->err.text };
}

/* In the order of their ends, with a "!" after each one that is unfinished. */
static const char *spans_show(const struct trace *trace)
{
	json_t *spans = trace_select(trace, "X", NULL), *span;
	const char *text = "";
	size_t i;

	json_array_foreach(spans, i, span)
		text = format("%s%s%s%s", text, i ? " " : "", event_text(span, "name"),
			      event_unfinished(span) ? "!" : "");
	return text;
}

TEST(function, recursive_calls_nest)
{
	json_t *spans = trace_select(traced("descend", FUNCTIONS(), "descend").trace, "X", NULL);

	assert_count(spans, 6);
	for (size_t i = 0; i < 6; i++) {
		assert_text(event_text(json_array_get(spans, i), "cat"), "function");
		cr_assert_not(event_unfinished(json_array_get(spans, i)));
		if (i)
			assert_inside(json_array_get(spans, i - 1), json_array_get(spans, i));
	}
}

TEST(function, frames_that_longjmp_leaves_are_marked)
{
	assert_text(spans_show(traced("functions:[dsl]?[arv][efv]*", FUNCTIONS(), "survive").trace),
		    "dive! dive! dive! leaf survive");
}

TEST(function, exceptions_pass_through_and_names_are_demangled)
{
	const char *program = FIXTURE("functions_throw.cc", DIRECT);

	assert_text(
		spans_show(traced("shop::Till::*", program, NULL).trace),
		"shop::Till::ring shop::Till::serve shop::Till::ring! shop::Till::serve shop::Till::ring shop::Till::serve");
	cr_assert_eq(
		trace_count(traced("functions_throw:shop::Till::serve(int)", program, NULL).trace,
			    "X", "shop::Till::serve(int)"),
		3);
}

TEST(function, tail_calls_switches_and_cold_parts_all_end_their_spans)
{
	const char *programs[] = {
		FUNCTIONS(),
		FUNCTIONS(.name = "fixed", .flags = "-fno-pie -no-pie"),
		FUNCTIONS(.name = "stripped", .flags = "-rdynamic -s"),
		FUNCTIONS(.name = "by_clang", .compiler = "clang"),
	};

	for (size_t i = 0; i < sizeof(programs) / sizeof(*programs); i++) {
		struct trace *trace = traced(format("%s:[hcr][ah][nor][deo][_ls]*", programs[i]),
					     programs[i], "exits")
					      .trace;

		assert_text(
			spans_show(trace),
			"hand_on hand_to choose choose choose choose choose choose choose rarely rarely");
		assert_args(trace_only(trace, "X", "hand_on"), "{'tail_call': true}");
		assert_args(trace_only(trace, "X", "hand_to"), "{'tail_call': true}");
		assert_totals(trace, 22, 0);
	}
}

TEST(function, a_span_goes_on_through_a_tail_call_to_a_function_with_no_other_caller)
{
	const char *programs[] = { FUNCTIONS(),
				   FUNCTIONS(.name = "fixed", .flags = "-fno-pie -no-pie"),
				   FUNCTIONS(.name = "stripped", .flags = "-rdynamic -s") };

	for (size_t i = 0; i < sizeof(programs) / sizeof(*programs); i++) {
		struct trace *trace = RECORD("--function", "hand_far", "--function", "leaf", "--",
					     programs[i], "far");

		assert_args(trace_only(trace, "X", "hand_far"), "{}");
		assert_inside(trace_only(trace, "X", "leaf"), trace_only(trace, "X", "hand_far"));
	}
	assert_text(spans_show(RECORD("--function", "hand_far", "--function", "fetch", "--",
				      programs[0], "far")),
		    "hand_far fetch");
}

TEST(function, a_function_that_never_runs_makes_no_trap_in_its_callees)
{
	const char *programs[] = { FUNCTIONS(),
				   FUNCTIONS(.name = "fixed", .flags = "-fno-pie -no-pie") };

	/* Their callees are also called directly, through a table, and through an argument. */
	for (size_t i = 0; i < sizeof(programs) / sizeof(*programs); i++)
		assert_totals(traced("never_*", programs[i], "shared").trace, 0, 0);
}

TEST(function, wrappers_of_one_callee_end_at_their_jumps)
{
	struct trace *trace = traced("functions:pass_*", FUNCTIONS(), "passes").trace;

	assert_text(spans_show(trace), "pass_one pass_two pass_odd pass_odd pass_one");
	assert_args(trace_only(trace, "X", "pass_two"), "{'tail_call': true}");
	assert_totals(trace, 5 * 2, 0);
}

TEST(function, a_cxx_name_may_have_parentheses_of_its_own_and_finds_the_compilers_copies)
{
	const char *program = FIXTURE("functions_throw.cc", DIRECT);

	assert_contains(spans_show(traced("*::Price::operator()", program, NULL).trace),
			"(anonymous namespace)::Price::operator().");
	assert_contains(
		spans_show(traced("(anonymous namespace)::Price::*(int)", program, NULL).trace),
		"(anonymous namespace)::Price::operator()(int).");
}

TEST(function, aliases_make_one_span_and_a_single_instruction_an_instant)
{
	const char *program = FUNCTIONS();

	assert_text(spans_show(traced("leaf*", program, "exits").trace), "leaf leaf leaf");
	assert_text(spans_show(traced("leaf_alias", program, "survive").trace), "leaf_alias");
	trace_only(traced("nothing", program, "exits").trace, "I", "nothing");
}

TEST(function, what_is_not_safe_to_probe_is_refused_with_the_reason)
{
	const char *program = FUNCTIONS();
	struct outcome table = traced("table_sum", program, "table");

	assert_totals(table.trace, 0, 0);
	assert_contains(table.errors, "function table_sum in");
	assert_contains(table.errors, "data among its instructions");
	assert_contains(traced("libc:strlen", program, "exits").errors,
			"the loader picks one of several");
}

TEST(function, spans_are_recorded_unless_the_filter_excludes_them)
{
	const char *program = FUNCTIONS();

	assert_totals(RECORD("-c", "other", "--function", "survive", "--", program, "survive"), 2,
		      0);
	assert_totals(RECORD("-c", "-function", "--function", "survive", "--", program, "survive"),
		      0, 0);
}

TEST(function, a_pattern_that_gives_nothing_says_why)
{
	const char *program = FUNCTIONS(), *stripped = FUNCTIONS(.name = "stripped", .flags = "-s");
	const char *many = FIXTURE("functions_many.c", DIRECT);

	assert_contains(traced("descnd", program, NULL).errors,
			"no function matches \"descnd\": check the name");
	assert_contains(traced("libnone:descend", program, NULL).errors,
			"has loaded no file \"libnone\"");
	assert_contains(traced("descend", stripped, NULL).errors,
			format("%s is stripped", stripped));
	assert_contains(traced("many*", many, NULL).errors,
			format("matches 5001 functions in %s and the limit is 5000", many));
	assert_refused(CLI("record", "--function", "libz:", "--", program), 2,
		       "write GLOB or FILE:GLOB");
}

static void debug_file_is_checked(const char *flags)
{
	const char *program = FUNCTIONS(.flags = flags),
		   *other = FUNCTIONS(.name = "other", .flags = format("%s -O1", flags));

	require_program("objcopy");
	cr_assert_eq(mkdir(".debug", 0755), 0);
	process_expect(RUN("objcopy", "--only-keep-debug", program, ".debug/f.debug"), 0);
	process_expect(RUN("objcopy", "--strip-all", "--add-gnu-debuglink=.debug/f.debug", program),
		       0);
	assert_totals(traced("descend", program, "descend").trace, 12, 0);
	process_expect(RUN("objcopy", "--only-keep-debug", other, ".debug/f.debug"), 0);
	assert_contains(traced("descend", program, "descend").errors, "is stripped");
}

TEST(function, a_linked_debug_file_counts_if_its_build_id_is_right)
{
	debug_file_is_checked("-Wl,--build-id");
}

TEST(function, a_linked_debug_file_counts_if_its_checksum_is_right)
{
	debug_file_is_checked("-Wl,--build-id=none");
}

TEST(function, a_debug_package_names_the_inside_of_the_c_library)
{
	const char *program = FUNCTIONS();

	/* It stands for the system's packages, of which libc6-dbg is one. */
	require_program("sqlite3");
	cr_assert_gt(trace_count(traced("libc.so.6:_int_malloc", program, "exits").trace, "X",
				 "_int_malloc"),
		     0);
}

TEST(function, all_of_sqlite_runs_unharmed_and_every_span_ends)
{
	struct process *sqlite, *recorder;
	struct trace *trace;

	require_program("sqlite3");
	require_fast_detach();
	sqlite = START("sqlite3", "-batch", "-init", "/dev/null", ":memory:");
	assert_text(process_ask(sqlite, "create table t(a); select 1;"), "1");
	recorder = RECORD_START("--function", "libsqlite3:*", "-p", sqlite->id, "-o", "t.json");
	assert_text(process_ask(sqlite, "insert into t values (6), (7); select sum(a) from t;"),
		    "13");
	process_expect(process_finish(sqlite), 0);
	trace = record_finish(recorder, "t.json");
	trace_only(trace, "X", "sqlite3_close");
	cr_assert_eq(trace_count(trace, "X", "sqlite3VdbeExec"), 3);
	cr_assert_not(strchr(spans_show(trace), '!'));
}

TEST(function, zlib_is_traced_in_a_stock_program)
{
	static const char script[] =
		"import zlib\nfor n in range(5): print(zlib.compress(b'a' * n).hex())";
	struct trace *trace;

	require_program("/usr/bin/python3");
	file_write_text("squeeze.py", script);
	trace = traced("libz:deflate", "/usr/bin/python3", "squeeze.py").trace;
	assert_text(spans_show(trace), "deflate deflate deflate deflate deflate");
}

TEST(function, a_go_call_keeps_its_span_when_its_stack_moves)
{
	struct outcome outcome = traced("main.descend", FIXTURE("growing.go", DIRECT), NULL);

	/* A call that ends on another thread is async. */
	cr_assert_eq(trace_count(outcome.trace, "X", "main.descend") +
			     trace_count(outcome.trace, "e", "main.descend"),
		     501);
	assert_totals(outcome.trace, 1002, 0);
	cr_assert_not(strchr(spans_show(outcome.trace), '!'));
}

TEST(function, rust_names_are_those_of_nm_in_both_manglings)
{
	static const char *const manglings[] = { "-Copt-level=0", "-Csymbol-mangling-version=v0" };

	require_compiler("rustc");
	for (size_t i = 0; i < sizeof(manglings) / sizeof(*manglings); i++) {
		struct trace *trace;

		process_expect(RUN("rustc", "-g", manglings[i], "--crate-name=app",
				   source_path("tests/fixtures/functions.rs")),
			       0);
		trace = RECORD("--function", "app::shop::price", "--args", "*,total=ret",
			       "--function", "<app::shop::Till as app::shop::Ring>::ring", "--args",
			       "sum=self->sum", "--", "./app");
		assert_args(trace_only(trace, "X", "app::shop::price"),
			    "{'item': 'pear', 'count': -3, 'total': -12}");
		assert_args(trace_only(trace, "X", "<app::shop::Till as app::shop::Ring>::ring"),
			    "{'sum': -12}");
	}
}

TEST(function, list_shows_what_would_be_traced_and_why_the_rest_would_not)
{
	const char *program = FUNCTIONS();
	struct process *list = CLI("list", "--json", "--function", "pass_*", "--function",
				   "table_sum", "--function", "descnd", program);
	json_t *sites = json_parse(process_expect(list, 0)->out.text);

	assert_count(sites, 3);
	assert_contains(events_join(sites, "name"), "pass_odd");
	assert_contains(list->err.text, "function table_sum in");
	assert_contains(list->err.text, "data among its instructions");
	assert_contains(list->err.text, "no function matches \"descnd\"");
	assert_contains(
		process_expect(CLI("list", "--function", "table_sum", program), 1)->err.text,
		"would be traced");
}
