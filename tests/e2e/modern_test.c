/* C++'s own types as arguments, and events that say when they happened. */
#include "harness.h"

#define NAME "a name that is made at run time"

static void assert_modern(enum lane lane, const char *compiler, const char *flags)
{
	struct trace *trace =
		RECORD("--", FIXTURE("modern.cc", lane, .compiler = compiler, .flags = flags));

	assert_args(trace_only(trace, "I", "durations"),
		    "{'ms':-3000000,'hours':3600000000000,'float':500000000,"
		    "'thirds':10000000000,'point':7000}");
	assert_args(trace_only(trace, "I", "optionals"),
		    "{'int':-1,'none':null,'double':0.5,'bool':false,'text':'" NAME "',"
		    "'no_text':null,'time':1000000000,'own':'an order whose number is 2'}");
	assert_args(trace_only(trace, "I", "others"),
		    "{'atomic':-3,'path':'/a/b','shared':'0x10','unique':'0x0'}");
	assert_args(trace_only(trace, "I", "own"),
		    "{'order':'an order whose number is 1','deadline':2000000000,'size':'large'}");
	trace_only(trace, "I", NAME " 1");
	trace_only(trace, "I", NAME " 2");
	assert_args(trace_only(trace, "X", NAME), "{'n':1}");
	assert_args(trace_only(trace, "X", "twice"), "{'n':1}");
	assert_inside(trace_only(trace, "X", "lazy"), trace_only(trace, "X", "twice"));
	assert_args(trace_only(trace, "C", "n"), "{'value':1}");
}

LANE_TEST(modern, cxx_from_gcc)
{
	assert_modern(lane, "g++", lane == DIRECT ? "-std=c++17 -Wpedantic" : "-std=c++20 -O0");
}

LANE_TEST(modern, cxx_from_clang)
{
	assert_modern(lane, "clang++", lane == DIRECT ? "-std=c++20" : "-std=c++17 -Wpedantic");
}

/* The times of the events of that name, in microseconds after the one named "origin". */
static const char *times_of(const struct trace *trace, const char *name)
{
	const int64_t origin = event_start(trace_only(trace, "I", "origin"));
	const json_t *events = trace_select(trace, NULL, name);
	const char *times = "";

	for (size_t i = 0; i < json_array_size(events); i++)
		times = format("%s%g ", times,
			       (double)(event_start(json_array_get(events, i)) - origin) / 1000);
	return times;
}

LANE_TEST(modern, events_have_the_times_that_they_are_given)
{
	struct trace *trace = RECORD("--", FIXTURE("timed.c", lane));

	assert_args(trace_only(trace, "I", "origin"), "{'a':1}");
	assert_text(times_of(trace, "draw"), "1 3 ");
	assert_text(event_text(trace_only(trace, "b", "draw"), "track"), "GPU");
	assert_text(times_of(trace, "copied"), "4 9 ");
	assert_args(trace_only(trace, "b", "copied"),
		    "{'1':1,'2':2,'3':3,'4':4,'5':5,'6':6,'7':7,'8':'copied'}");
	assert_text(times_of(trace, "instant"), "10 ");
	assert_text(times_of(trace, "load"), "20 40 30 70 ");
	assert_text(times_of(trace, "then"), "80 ");
	assert_text(
		events_join(trace_select(trace, "C", NULL), "name"),
		"then queue[12] heap.used[0x123456789] heap.free[0x123456789] copied.a copied.b");
}
