/* report's --by, --where, --tree, --outliers and --fail-if, and that its figures are true. */
#include <stdio.h>
#include <stdlib.h>

#include "report_rig.h"

#define ARGS(json) ",'args':{" json "}"
#define ON(tid, name, ts, dur) \
	"{'ph':'X','name':'" name "','pid':1,'tid':" tid ",'ts':" ts ",'dur':" dur "},"
#define ASYNC(phase, id, ts) \
	"{'ph':'" phase "','cat':'c','name':'Source','id':" id ",'pid':1,'tid':1,'ts':" ts "},"
#define FLOW(phase, tid, ts) \
	"{'ph':'" phase "','cat':'c','name':'job','id':1,'bp':'e','pid':1,'tid':" tid ",'ts':" ts \
	"},"

// clang-format off
#define PATHS \
	SPAN("http", "handle", "0", "100" ARGS("'path':'/users/12','status':200")) \
	SPAN("db", "query", "10", "30") \
	SPAN("http", "handle", "200", "300" ARGS("'path':'/users/7','status':500")) \
	SPAN("db", "query", "210", "250") \
	SPAN("kernel.syscall", "read", "220", "200") \
	SPAN("http", "handle", "600", "20" ARGS("'path':'/users/7','status':200")) \
	ON("2", "other", "250", "10")
// clang-format on

static int64_t first_int(const json_t *list, const char *key)
{
	return event_int(json_array_get(list, 0), key);
}

static const char *column(const json_t *list, const char *key)
{
	json_t *values = json_array();
	const json_t *item;
	const char *text;
	size_t i;

	json_array_foreach(list, i, item)
		json_array_append(values, json_object_get(item, key) ?: json_null());
	text = json_show(values);
	json_decref(values);
	return text;
}

#define assert_column(list, key, expected) assert_json(json_parse(column(list, key)), expected)

TEST(answers, a_recursive_total_counts_each_moment_once)
{
	write_trace("t", ON("1", "walk", "0", "100") ON("1", "step", "5", "90")
				 ON("1", "walk", "10", "80") ON("1", "walk", "20", "60")
					 ON("2", "walk", "30", "7") ON("1", "walk", "200", "3"));
	assert_column(REPORT_PART("spans", "t"), "total_ns", "[110000,90000]");
	write_trace("t", ON("1", "walk", "0", "100" ARGS("'unfinished':true"))
				 ON("1", "walk", "10", "80") ON("1", "walk", "20", "60"));
	cr_assert_eq(first_int(REPORT_PART("spans", "t"), "total_ns"), 80000);
}

TEST(answers, async_spans_recurse_only_under_one_id)
{
	write_trace("t", ASYNC("b", "1", "0") ASYNC("b", "1", "10") ASYNC("e", "1", "20")
				 ASYNC("e", "1", "100"));
	cr_assert_eq(first_int(REPORT_PART("spans", "t"), "total_ns"), 100000);
	write_trace("t", ASYNC("b", "1", "0") ASYNC("b", "2", "10") ASYNC("e", "2", "20")
				 ASYNC("e", "1", "100"));
	cr_assert_eq(first_int(REPORT_PART("spans", "t"), "total_ns"), 110000);
}

TEST(answers, the_slowest_list_has_a_request_once)
{
	write_trace("t", PATHS);
	assert_text(events_join(REPORT_PART("slowest", "t"), "name"), "handle handle handle other");
	assert_contains(REPORT("t"), "spans inside  query 250us\n");
}

TEST(answers, a_request_that_takes_most_of_the_trace_is_no_loop)
{
	const char *events = ON("1", "handle", "0", "1000") ON("1", "handle", "1100", "1")
		ON("1", "handle", "1200", "1");

	for (int i = 1; i <= 40; i++)
		events = format("%s" ON("1", "query", "%d", "10"), events, i * 20);
	write_trace("t", events);
	assert_text(events_join(REPORT_PART("slowest", "t"), "name"), "handle handle handle");
}

TEST(answers, idle_waits_come_last_and_a_wait_has_one_name)
{
	const char *text;

	write_trace("t",
		    SPAN("kernel.syscall", "epoll_wait", "0", "900") SPAN("", "save", "1000", "50")
			    SPAN("kernel.syscall", "fsync", "1010", "30")
				    STATE("Blocked", "1011", "19.999"));
	text = REPORT("t");
	cr_assert(strstr(text, "save") < strstr(text, "fsync") &&
			  strstr(text, "fsync") < strstr(text, "epoll_wait (idle)"),
		  "%s", text);
	assert_contains(text, "fsync 30.0us (blocked 20.0us)");
	cr_assert_null(strstr(text, "asleep"), "%s", text);
}

TEST(answers, the_heading_covers_every_moment)
{
	write_trace("t", SPAN("", "late", "1413290", "1"));
	assert_contains(REPORT("t"), "2 events in 1.42s");
	assert_contains(REPORT("t"), "at 1.413290s");
	assert_contains(REPORT("--from", "1s", "t"), "2 events from 1.413290s to 1.42s");
	write_trace("t", "{'ph':'i','name':'only','pid':1,'tid':1,'ts':0},");
	assert_contains(REPORT("t"), "1 event in 0ns");
}

TEST(answers, by_gives_a_row_for_each_value)
{
	write_trace("t", PATHS);
	assert_column(REPORT_PART("spans", "-c", "http", "--by", "path, status", "t"), "by",
		      "[{'path':'/users/7','status':500},{'path':'/users/12','status':200},"
		      "{'path':'/users/7','status':200}]");
	assert_column(REPORT_PART("spans", "-c", "http,db", "--by", "path", "--normalize", "t"),
		      "by", "[{'path':'/users/?'},{'path':null}]");
	assert_column(REPORT_PART("spans", "--by", "thread", "--sort", "name", "t"), "by",
		      "[{'thread':2},{'thread':1},{'thread':1},{'thread':1}]");
	assert_contains(REPORT("--by", "path", "t"), "handle  /users/7 ");
	assert_contains(CLI("report", "--by", "pth", "t")->err.text,
			"no span has an argument \"pth\"");
	assert_column(REPORT_PART("changes", "-c", "http", "--by", "status", "--compare", "t", "t"),
		      "by", "[{'status':200},{'status':500}]");
}

TEST(answers, names_made_at_run_time_can_be_normalized)
{
	write_trace("t", SPAN("", "GET /a/1", "0", "1") SPAN("", "GET /a/22", "5", "1"));
	assert_column(REPORT_PART("spans", "--by", "name", "--normalize", "t"), "name",
		      "['GET /a/?']");
}

TEST(answers, groups_past_the_limit_share_a_row)
{
	FILE *file = fopen("t", "w");
	json_t *spans;

	for (int i = 0; i < 20500; i++)
		fprintf(file, "{\"ph\":\"X\",\"name\":\"n%d\",\"ts\":%d,\"dur\":1}\n", i, 2 * i);
	fclose(file);
	spans = REPORT_PART("spans", "t");
	cr_assert_eq(json_array_size(spans), 20001);
	cr_assert_eq(first_int(spans, "count"), 500);
	cr_assert(json_is_true(json_object_get(json_array_get(spans, 0), "other")));
	assert_contains(REPORT("t"), "! 500 spans past the limit on groups");
	assert_contains(
		process_expect(CLI("report", "--fail-if", "n*: max > 1s", "t"), 3)->err.text,
		"(other)");
}

#define NAMES_WHERE(...) \
	events_join(REPORT_PART("spans", "--sort", "name", __VA_ARGS__, "t"), "name")

TEST(answers, where_keeps_a_span_with_all_inside_it)
{
	write_trace("t", PATHS LOST);
	assert_column(REPORT_PART("spans", "--where", "status >= 500", "t"), "total_ns",
		      "[300000,250000,200000]");
	cr_assert_eq(json_integer_value(REPORT_PART("events", "--where", "status=500", "t")), 6);
	cr_assert_eq(json_array_size(REPORT_PART("notices", "--where", "status=500", "t")), 1);
	assert_text(NAMES_WHERE("--where", "path ~ '/users/1*'"), "query handle");
	assert_text(NAMES_WHERE("--where", "name=handle", "--where", " duration < 50us "),
		    "handle");
	assert_text(NAMES_WHERE("--where", "status != 200"), "query handle read");
	assert_text(NAMES_WHERE("--where", "thread=2"), "other");
	assert_contains(CLI("report", "--where", "stats=1", "t")->err.text,
			"none has an argument \"stats\"");
	process_expect(CLI("convert", "--where", "path=/users/12", "t", "-o", "t.json"), 0);
	assert_text(events_join(trace_select(trace_load("t.json"), "X", NULL), "name"),
		    "query handle");
}

// clang-format off
#define HANDED_ON \
	ON("1", "accept", "0", "100" ARGS("'user':'ann'")) FLOW("s", "1", "50") \
	ON("1", "log", "60", "5") ON("1", "log", "70", "10" ARGS("'line':2")) \
	ON("2", "work", "200", "500") FLOW("f", "2", "210") ON("2", "query", "300", "300") \
	ON("2", "work", "1000", "40")
// clang-format on

TEST(answers, where_follows_a_request_to_another_thread)
{
	write_trace("t", HANDED_ON);
	assert_column(REPORT_PART("spans", "--where", "user=ann", "t"), "total_ns",
		      "[500000,300000,100000,15000]");
}

/* Each hop hands the request on from a span inside its own. */
TEST(answers, where_follows_a_request_through_many_hops)
{
	FILE *file = fopen("t", "w");

	for (int hop = 0; hop < 3000; hop++)
		fprintf(file,
			"{\"ph\":\"X\",\"name\":\"hop\",\"tid\":%1$d,\"ts\":%2$d0,\"dur\":9,"
			"\"args\":{\"hop\":%2$d}}\n"
			"{\"ph\":\"f\",\"bp\":\"e\",\"name\":\"f\",\"id\":%2$d,\"tid\":%1$d,\"ts\":%2$d1}\n"
			"{\"ph\":\"X\",\"name\":\"send\",\"tid\":%1$d,\"ts\":%2$d3,\"dur\":4}\n"
			"{\"ph\":\"s\",\"name\":\"f\",\"id\":%3$d,\"tid\":%1$d,\"ts\":%2$d5}\n",
			1 + hop % 2, hop + 1, hop + 2);
	fclose(file);
	assert_column(REPORT_PART("spans", "--where", "hop=1001", "t"), "count", "[2000,2000]");
	assert_contains(REPORT("--tree", "t"), "└ and 1 more\n");
}

TEST(answers, a_tree_crosses_threads_and_has_a_critical_path)
{
	json_t *requests, *children;

	write_trace("t", HANDED_ON);
	requests = REPORT_PART("requests", "--tree", "t");
	assert_column(requests, "name", "['accept','work']");
	assert_column(requests, "end_to_end_ns", "[700000,40000]");
	children = json_object_get(json_array_get(requests, 0), "children");
	assert_column(children, "name", "['log','work']");
	assert_column(children, "count", "[2,1]");
	assert_column(children, "duration_ns", "[15000,500000]");
	assert_column(children, "args", "[{'line':2},{}]");
	assert_column(children, "critical_ns", "[15000,200000]");
	assert_column(json_object_get(json_array_get(children, 1), "children"), "critical_ns",
		      "[300000]");
	assert_contains(REPORT("--tree", "t"), "├ log ×2, longest 10.0us  line=2\n");
}

TEST(answers, a_caller_that_awaits_the_answer_does_not_take_the_critical_path)
{
	json_t *children;

	// clang-format off
	write_trace("t", ON("1", "fetch", "0", "1000") FLOW("f", "1", "990")
		    ON("2", "handle", "100", "800") FLOW("s", "2", "110") ON("2", "query", "200", "600"));
	// clang-format on
	children = json_object_get(json_array_get(REPORT_PART("requests", "--tree", "t"), 0),
				   "children");
	assert_column(children, "name", "['fetch','query']");
	assert_column(children, "critical_ns", "[100000,600000]");
}

#define TRACE_ID "4bf92f3577b34da6a3ce929d0e0e4736"
#define CALL(span) "'00-" TRACE_ID "-00000000000000" span "-01'"

TEST(answers, a_tree_joins_merged_traces_and_the_last_child_is_critical)
{
	json_t *children;

	write_trace("front", "{'ph':'X','name':'page','pid':1,'tid':1,'ts':100000000,'dur':900,"
			     "'args':{'traceparent_out':" CALL("a1") "}}");
	write_trace(
		"back",
		"{'ph':'X','name':'ads','pid':2,'tid':2,'ts':100000100,'dur':300,"
		"'args':{'traceparent':" CALL(
			"a1") "}},"
			      "{'ph':'X','name':'cart','pid':2,'tid':3,'ts':100000110,'dur':700,"
			      "'args':{'traceparent':" CALL("a1") ",'error':'full'}}");
	children = REPORT_PART("requests", "--tree", "front", "back");
	assert_column(children, "trace_id", "['" TRACE_ID "']");
	children = json_object_get(json_array_get(children, 0), "children");
	assert_column(children, "name", "['ads','cart']");
	assert_column(children, "critical", "[false,true]");
	assert_column(children, "failed", "[0,1]");
}

TEST(answers, a_huge_tree_loses_its_shortest_spans_and_says_so)
{
	FILE *file = fopen("t", "w");
	json_t *report, *children;

	fputs("{\"ph\":\"X\",\"name\":\"main\",\"ts\":0,\"dur\":3000000}\n", file);
	for (int i = 1; i <= 201000; i++)
		fprintf(file, "{\"ph\":\"X\",\"name\":\"%s\",\"ts\":%d0,\"dur\":%d}\n",
			i % 1000 ? "short" : "long", i, i % 1000 ? 1 : 8);
	fclose(file);
	report = json_parse(REPORT("--json", "--tree", "t"));
	children =
		json_object_get(json_array_get(json_object_get(report, "requests"), 0), "children");
	assert_column(children, "count", "[201]");
	cr_assert_eq(event_int(report, "tree_min_duration_ns"), 1024);
}

TEST(answers, a_tree_carries_its_spans_waits)
{
	write_trace("t",
		    PATHS STATE("Running", "200", "29.999") STATE("Sleeping", "230", "179.999"));
	cr_assert_eq(first_int(REPORT_PART("requests", "--tree", "t"), "sleeping_ns"), 180000);
	assert_contains(REPORT("--tree", "t"), "kernel.syscall read  asleep 180us");
}

enum plant {
	PLANT_NOTHING,
	PLANT_VALUE,
	PLANT_SIZE,
	PLANT_CHILD,
};

/* The decoys: arguments of few and of many values, and children with long tails. */
static void write_requests(enum plant plant, unsigned short seed)
{
	static const char *const children[] = { "parse", "cache", "render" };
	unsigned short state[3] = { seed, 7, 7 };
	FILE *file = fopen("t", "w");
	long at = 0;

	for (int i = 0; i < 2000; i++) {
		long tenant = nrand48(state) % 40, size = nrand48(state) % 10000, begin = at++;

		for (int child = 0; child < 3; child++) {
			long duration = 100 + nrand48(state) % 100 * (nrand48(state) % 4);

			duration += plant == PLANT_CHILD && child == 1 && i % 97 == 5 ? 3000 : 0;
			fprintf(file, "{\"ph\":\"X\",\"name\":\"%s\",\"ts\":%ld,\"dur\":%ld}\n",
				children[child], at, duration);
			at += duration + 1;
		}
		at += (plant == PLANT_VALUE && tenant == 13) || (plant == PLANT_SIZE && size > 9800)
			      ? 3000
			      : 0;
		fprintf(file,
			"{\"ph\":\"X\",\"name\":\"handle\",\"ts\":%ld,\"dur\":%ld,\"args\":{\"tenant\":"
			"\"t%ld\",\"size\":%ld,\"retry\":%ld,\"host\":\"same\",\"shard\":%ld}}\n",
			begin, at - begin, tenant, size, nrand48(state) % 2, nrand48(state) % 300);
		at++;
	}
	fclose(file);
}

static json_t *findings_with(enum plant plant, unsigned short seed)
{
	write_requests(plant, seed);
	return json_object_get(REPORT_PART("outliers", "--outliers", "handle", "t"), "findings");
}

TEST(answers, outliers_find_the_planted_cause_and_no_decoy)
{
	for (unsigned short seed = 1; seed <= 4; seed++) {
		assert_column(findings_with(PLANT_VALUE, seed), "value", "['t13']");
		assert_column(findings_with(PLANT_SIZE, seed), "name", "['size']");
		assert_column(findings_with(PLANT_CHILD, seed), "name", "['cache']");
		assert_column(findings_with(PLANT_NOTHING, seed), "name", "[]");
	}
	assert_contains(REPORT("--outliers", "handle", "t"), "nothing stands out");
	write_requests(PLANT_VALUE, 1);
	assert_contains(REPORT("--outliers", "hand*", "t"), "have tenant=\"t13\"");
}

#define assert_gate(status, message, ...) \
	assert_contains(process_expect(CLI("report", "--fail-if", __VA_ARGS__), status)->err.text, \
			message)

TEST(answers, fail_if_exits_with_3_when_a_rule_holds)
{
	write_trace("t", PATHS SPAN("", "ns::call", "900", "1"));
	assert_gate(3, "p99 of handle is 300us", "handle: p99 > 0.2ms", "t");
	assert_gate(0, "", "handle: p99 > 300us", "t");
	assert_gate(3, "is 300us", " h*:P99.9>=300us ", "t");
	assert_gate(0, "", "ns::call: count != 1", "t");
	assert_gate(3, "mean of handle status=500 is 300us", "handle: mean > 200us", "--by",
		    "status", "t");
	assert_gate(3, "no finished span of that name", "handel: p99 > 1s", "t");
	write_trace("slower", SPAN("http", "handle", "0", "111") SPAN("", "new", "200", "1"));
	assert_gate(3, "is 111us, and was 100us", "handle: p50 > +10%", "--compare", "t", "slower");
	assert_gate(0, "", "handle: p50 > +11%", "--compare", "t", "slower");
	assert_gate(3, "is 111us", "handle: p50 > +10us", "--compare", "t", "slower");
	assert_gate(3, "the baseline has no such span", "new: p50 > +1%", "--compare", "t",
		    "slower");
	write_trace("lossy", PATHS LOST);
	assert_gate(3, "lossy lost 7 events", "handle: p99 > 1s", "lossy");
	assert_gate(3, "lossy lost 7 events", "handle: p99 > +1%", "--compare", "lossy", "t");
}

TEST(answers, bad_questions_name_their_cause)
{
	write_trace("t", PATHS);
	assert_refused(CLI("report", "--by", "path,", "t"), 2, "has an empty key");
	assert_refused(CLI("report", "--by", "a,b,c,d,e,f,g,h,i", "t"), 2, "at most 8 keys");
	assert_refused(CLI("report", "-o", "t", "t"), 2, "does not end in .html");
	assert_refused(CLI("report", "-o", "t.HTML", "--json", "t"), 2, "-o writes a page");
	assert_refused(CLI("report", "-o", "no/t.html", "t"), 1, "no/t.html");
	assert_refused(CLI("report", "--normalize", "t"), 2, "values of --by");
	assert_refused(CLI("report", "--where", "status", "t"), 2, "is not 'KEY OP VALUE'");
	assert_refused(CLI("report", "--where", "status => 5", "t"), 2, "is not 'KEY OP VALUE'");
	assert_refused(CLI("report", "--where", "duration > long", "t"), 2, "duration > 10ms");
	assert_refused(CLI("report", "--outliers", "handel", "t"), 1, "no finished span is named");
	assert_refused(CLI("report", "--fail-if", "p99 > 1ms", "t"), 2, "NAME: STAT OP LIMIT");
	assert_refused(CLI("report", "--fail-if", "a: p999 > 1ms", "t"), 2, "a percentile such as");
	assert_refused(CLI("report", "--fail-if", "a: p99 > 20", "t"), 2, "with its unit");
	assert_refused(CLI("report", "--fail-if", "a: p99 > 10%", "t"), 2, "needs a sign");
	assert_refused(CLI("report", "--fail-if", "a: p99 > +10%", "t"), 2, "add --compare");
}
