/* traceprobe report, on traces whose right answers are known. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "report_rig.h"

// clang-format off
#define REQUEST \
	SPAN("http", "handle", "10", "100,'args':{'path':'/a','n':[1]}") \
	SPAN("db", "query", "20", "30") \
	SPAN("kernel.syscall", "read", "25", "20") \
	SPAN("db", "query", "60", "10") \
	SPAN("http", "handle", "200", "500,'args':{'unfinished':true}") \
	SPAN("db", "query", "210", "20")
#define KERNEL \
	STATE("Running", "0", "25.999") STATE("Sleeping", "26", "14.999") \
	STATE("Runnable", "41", "2.999") STATE("Running", "44", "99.999") \
	SAMPLE("5", "'boot'") SAMPLE("80", "'hash','hash','main'") SAMPLE("90", "'hash','main'") \
	SAMPLE("95", "'main'")
// clang-format on

TEST(report, figures_are_exact_and_leave_unfinished_spans_out)
{
	write_trace("t", REQUEST);
	assert_json(
		REPORT_PART("spans", "-c", "db,http", "t"),
		"[{'category':'http','name':'handle','async':false,'count':1,'total_ns':100000,"
		"'self_ns':60000,'min_ns':100000,'p50_ns':100000,'p99_ns':100000,'max_ns':100000},"
		"{'category':'db','name':'query','async':false,'count':3,'total_ns':60000,"
		"'self_ns':60000,'min_ns':10000,'p50_ns':20000,'p99_ns':30000,'max_ns':30000}]");
	assert_json(
		REPORT_PART("unfinished", "t"),
		"[{'category':'http','name':'handle','async':false,'count':1,'at_least_ns':500000}]");
	cr_assert_str_eq(
		event_text(json_array_get(REPORT_PART("spans", "--sort", "count", "t"), 0), "name"),
		"query");
}

TEST(report, a_slow_span_says_where_its_time_went)
{
	write_trace("t", REQUEST KERNEL);
	assert_json(REPORT_PART("slowest", "--top", "1", "t"),
		    "[{'category':'http','name':'handle','async':false,'time_ns':10000,"
		    "'duration_ns':100000,'pid':1,'tid':1,'thread':'','args':{'path':'/a','n':[1]},"
		    "'running_ns':82000,'runnable_ns':3000,'sleeping_ns':15000,'blocked_ns':0,"
		    "'syscalls':[{'name':'read','count':1,'total_ns':20000,'asleep_ns':15000}],"
		    "'functions':[{'name':'hash','samples':2},{'name':'main','samples':1}]}]");
	assert_json(json_array_get(REPORT_PART("functions", "t"), 0),
		    "{'name':'hash','samples':2,'samples_with_callees':2}");
	assert_contains(REPORT("t"), "on CPU 82.0us  waiting for a CPU 3.00us  asleep 15.0us\n"
				     "         system calls  read 20.0us (asleep 15.0us)\n"
				     "         hottest  hash 67%  main 33%\n");
}

TEST(report, stacks_fold_by_self_time_or_by_samples)
{
	write_trace("t", REQUEST KERNEL SPAN("", "a;b\\n", "900", "1"));
	cr_assert_str_eq(
		REPORT("--folded", "t"),
		"a:b\\x0a 1000\nhandle (unfinished) 480000\nhandle (unfinished);query 20000\n"
		"handle 60000\nhandle;query 20000\nhandle;query;read 20000\n");
	cr_assert_str_eq(REPORT("--folded=samples", "t"),
			 "boot 1\nmain 1\nmain;hash 1\nmain;hash;hash 1\n");
}

static void assert_within_a_percent(const json_t *row, const char *key, int64_t truth)
{
	cr_assert_leq(llabs(event_int(row, key) - truth), truth / 100, "%s", json_show(row));
}

/* More spans than the journal holds in memory, all inside one. Their durations are 1 to N us. */
TEST(report, percentiles_and_self_time_hold_for_many_spans)
{
	const int64_t count = 140000, total_us = count * (count + 1) / 2;
	FILE *file = fopen("t", "w");
	int64_t time_us = 1;
	json_t *spans, *slowest;

	fputs("[", file);
	for (int64_t i = 0; i < count; i++) {
		int64_t duration_us = i * 7919 % count + 1;

		fprintf(file, "{\"ph\":\"X\",\"name\":\"in\",\"ts\":%ld,\"dur\":%ld},", time_us,
			duration_us);
		time_us += duration_us + 1;
	}
	fprintf(file, "{\"ph\":\"X\",\"name\":\"out\",\"ts\":0,\"dur\":%ld}]", time_us);
	fclose(file);
	spans = REPORT_PART("spans", "t");
	cr_assert_eq(event_int(json_array_get(spans, 0), "self_ns"), (count + 1) * 1000);
	cr_assert_eq(event_int(json_array_get(spans, 1), "total_ns"), total_us * 1000);
	assert_within_a_percent(json_array_get(spans, 1), "p50_ns", count * 500);
	assert_within_a_percent(json_array_get(spans, 1), "p99_ns", count * 990);
	slowest = REPORT_PART("slowest", "t");
	cr_assert_eq(json_array_size(slowest), 6);
	for (int64_t i = 0; i < 5; i++)
		cr_assert_eq(event_int(json_array_get(slowest, (size_t)i + 1), "duration_ns"),
			     (count - i) * 1000);
	assert_refused(RUN("env", "TMPDIR=missing", cli_path(), "report", "t"), 1, "set TMPDIR");
}

TEST(report, counters_keep_their_whole_range)
{
	write_trace("t", "{'ph':'C','name':'c','ts':1,'args':{'value':18446744073709551615}},"
			 "{'ph':'C','name':'c','ts':2,'args':{'value':-0.5}},"
			 "{'ph':'C','name':'c','ts':3,'args':{'value':18446744073709551614}}");
	assert_json(REPORT_PART("counters", "t"),
		    "[{'category':'','name':'c','count':3,'min':-0.5,'max':'18446744073709551615',"
		    "'last':'18446744073709551614'}]");
}

TEST(report, a_float_has_the_digits_that_it_has_in_a_trace)
{
	process_expect(CLI("record", "-o", "t.tpr", "--", FIXTURE("tenth.c", DIRECT)), 0);
	assert_json(json_object_get(json_array_get(REPORT_PART("counters", "t.tpr"), 0), "last"),
		    "0.1");
}

TEST(report, compare_puts_what_got_slower_first)
{
	json_t *changes;

	write_trace("old", SPAN("", "same", "0", "90") SPAN("", "worse", "100", "10")
				   SPAN("", "dropped", "200", "5"));
	write_trace("new", SPAN("", "same", "0", "90") SPAN("", "worse", "100", "15")
				   SPAN("", "added", "200", "1"));
	changes = REPORT_PART("changes", "--compare", "old", "new");
	cr_assert_eq(json_array_size(changes), 4);
	for (size_t i = 0; i < 4; i++) {
		cr_assert_str_eq(event_text(json_array_get(changes, i), "name"),
				 ARGV("worse", "added", "same", "dropped")[i]);
		cr_assert_eq(event_int(json_array_get(changes, i), "added_ns"),
			     ((int[]){ 5000, 1000, 0, -5000 })[i]);
	}
	assert_contains(REPORT("--compare", "old", "new"), "10.0us → 15.0us  +50%");
}

TEST(report, a_loss_comes_first_and_names_stay_text)
{
	const char *text;

	write_trace("t",
		    LOST SPAN("c", "\\u001b[2J\\u0000\xff", "1", "1,'args':{'\\r':'\\u009b'}"));
	text = REPORT("t");
	cr_assert(!strncmp(text, "! 7 events lost", strlen("! 7 events lost")), "%s", text);
	assert_contains(text, "\\x1b[2J\uFFFD\\xff");
	assert_contains(text, "\\x0d=\"\\xc2\\x9b\"");
	cr_assert_null(strchr(text, '\033'));
	cr_assert_str_eq(event_text(json_array_get(REPORT_PART("spans", "t"), 0), "name"),
			 "\033[2J\uFFFD\uFFFD");
}

TEST(report, no_line_is_wider_than_the_terminal)
{
	write_trace(
		"t",
		LOST REQUEST KERNEL SPAN(
			"a.long.category.name", "名前が長い名前が長い名前が長い名前が長い", "900",
			"900,'args':{'k':'a value that is longer than the narrowest of the screens'}"));
	for (int width = 20; width <= 100; width += 16) {
		const char *script = format(
			"export COLUMNS=%d LC_ALL=C.UTF-8; (\"$0\" report t; \"$0\" report --compare t t) | wc -L",
			width);
		long widest = strtol(RUN("sh", "-c", script, cli_path())->out.text, NULL, 10);

		cr_assert(widest <= width && widest > width * 3 / 4, "%ld at %d", widest, width);
	}
}

static const char *report_on_terminal(const char *setting)
{
	require_program("script");
	return process_expect(RUN("env", "TERM=xterm", setting, format("CLI=%s", cli_path()),
				  "script", "-qec", "\"$CLI\" report t 2>/dev/null", "/dev/null"),
			      0)
		->out.text;
}

TEST(report, a_terminal_gets_colour_unless_told_not_to)
{
	write_trace("t", REQUEST);
	assert_contains(report_on_terminal("NO_COLOR="), "\033[1mSpans\033[m");
	cr_assert_null(strchr(report_on_terminal("NO_COLOR=1"), '\033'));
}

TEST(report, bad_requests_name_their_cause)
{
	write_trace("t", REQUEST);
	assert_refused(CLI("report"), 2, "no input");
	assert_refused(CLI("report", "--json", "-top", "5", "t"), 2, "unknown option -t");
	assert_refused(CLI("report", "--json=yes", "t"), 2, "--json takes no value");
	assert_refused(CLI("report", "--from", "1x", "t"), 2, "--from: \"1x\" is not a time");
	assert_refused(CLI("report", "--sort", "size", "t"), 2, "use total, self");
	assert_refused(CLI("report", "--top", "0", "t"), 2, "from 1 to 1000");
	assert_refused(CLI("report", "--folded", "--json", "t"), 2, "does not go with");
	assert_refused(CLI("report", "--compare", "missing", "t"), 1, "cannot open missing");
	assert_refused(RUN("sh", "-c", "\"$0\" report t >/dev/full", cli_path()), 1, "stdout");
}

LANE_TEST(report, a_capture_and_its_json_give_the_same_report)
{
	const char *puppet = FIXTURE("puppet.c", lane);
	json_t *report;

	process_expect(CLI("record", "-o", "t.tpr", "-o", "t.json", "--", puppet, "begin 2",
			   "span 999", "end", "tick 3"),
		       0);
	report = json_parse(REPORT("--json", "t.tpr"));
	cr_assert_eq(event_int(json_array_get(json_object_get(report, "spans"), 1), "count"), 999);
	assert_json(report, json_show(json_parse(REPORT("--json", "t.json"))));
}
