/* Several inputs on one timeline, and the choice of events from it. */
#include <criterion/criterion.h>

#include "reader.h"

#define OURS(events, boot, origin, wall) \
	"{'traceEvents':[" events "],'metadata':{'traceprobe':{'clock_origin_ns':'" origin \
	"','clock_origin_wall_ns':'" wall "','host':'host-" boot "','boot_id':'" boot \
	"','events':1,'lost':2}}}"
#define AT(phase, name, ts) \
	"{'ph':'" phase "','name':'" name "','pid':7,'tid':8,'id':5,'ts':" ts "}"
#define SPAN(name, ts, rest) "{'ph':'X','cat':'" name "','ts':" ts ",'dur':" rest "}"

Test(merge, one_boot_lines_up_by_the_monotonic_clock_even_if_the_wall_clock_was_set)
{
	READER(reader);

	READ(&reader, OURS(SPAN("a", "0", "1"), "x", "90000005000", "9000000"),
	     OURS(SPAN("b", "0", "1"), "x", "90000001000", "1"),
	     "[" SPAN("node", "90000003", "1") "]");
	assert_lines(reader, "X b/ 0:0 90000001000+1000\nX node/ 0:0 90000003000+1000\n"
			     "X a/ 0:0 90000005000+1000\n");
	cr_assert_eq(reader.status.origin_ns, 90000001000);
	cr_assert_eq(reader.status.lost, 4);
	cr_assert_str_empty(reader.warnings);
}

Test(merge, hosts_line_up_by_the_wall_clock_with_their_pids_apart)
{
	READER(reader);

	READ(&reader, OURS(AT("s", "a", "1"), "x", "5000", "1000000"),
	     OURS(AT("s", "b", "1"), "y", "777000", "1000500"));
	assert_lines(reader, "s /a 7:8 6000 #1\ns /b 10000007:10000008 6500 #2 [host-y/]\n");
}

Test(merge, a_host_that_began_before_the_first_booted_moves_the_clock)
{
	READER(reader);

	READ(&reader, OURS(SPAN("a", "0", "1"), "x", "5000", "1000000"),
	     OURS(SPAN("b", "0", "1"), "y", "1", "900000"));
	assert_lines(reader, "X b/ 10000000:10000000 0+1000 [host-y/]\nX a/ 0:0 100000+1000\n");
}

Test(merge, a_trace_with_no_clock_gets_a_warning)
{
	READER(reader);

	READ(&reader, OURS("", "x", "5000", "1000000"), "[" SPAN("a", "0", "1") "]");
	assert_warned(reader, "may not line up");
}

Test(merge, parts_join_up_in_any_order)
{
	READER(reader);

	READ(&reader,
	     OURS(AT("s", "w", "4") "," AT("f", "w", "5") "," SPAN("long", "1", "9"), "x", "0",
		  "1"),
	     OURS(AT("s", "w", "2") "," SPAN("long", "1", "2,'args':{'unfinished':true}"), "x", "0",
		  "1"));
	assert_lines(
		reader,
		"s /w 7:8 2000 #1\nt /w 7:8 4000 #1\nf /w 7:8 5000 #1\nX long/ 0:0 1000+9000\n");
}

Test(merge, what_two_snapshots_share_appears_once)
{
	READER(reader);

	READ(&reader,
	     OURS(AT("s", "w", "2") "," AT("C", "n", "3,'args':{'value':1}"), "x", "0", "1"),
	     OURS(AT("s", "w", "1") "," AT("t", "w", "2") "," AT("C", "n", "3,'args':{'value':1}"),
		  "x", "0", "1"),
	     OURS(AT("C", "n", "2,'args':{'value':2}"), "x", "1000", "1"));
	assert_lines(
		reader,
		"s /w 7:8 1000 #1\nt /w 7:8 2000 #1\nC /n[5] 7:8 3000 value=1\nC /n[5] 7:8 3000 value=2\n");
}

// clang-format off
#define SPANS \
	SPAN("early", "0", "1") "," SPAN("in", "2", "3") "," SPAN("out", "7", "3") "," \
	SPAN("late", "11", "1")
#define FLOW AT("s", "w", "1") "," AT("t", "w", "6")
// clang-format on

Test(selection, spans_at_the_edges_of_a_window_stay_whole)
{
	READER(reader);

	reader.options.from_ns = 4000;
	reader.options.to_ns = 8000;
	READ(&reader, OURS(SPANS "," FLOW, "x", "100", "1"));
	assert_lines(reader, "X in/ 0:0 2100+3000\ns /w 7:8 6100 #5\nX out/ 0:0 7100+3000\n");
	cr_assert_eq(reader.status.events, 5);
}

Test(selection, a_window_past_the_end_says_where_the_end_is)
{
	READER(reader);

	reader.options.from_ns = 4000000;
	READ(&reader, "[" SPAN("a", "0", "1500") "]");
	assert_lines(reader, "");
	assert_warned(reader, "last event is at 0.001500s");
}

Test(selection, a_filter_keeps_notices_and_warns_of_a_pattern_that_matches_nothing)
{
	READER(reader);

	reader.options.filter = "-db,-htpp";
	READ(&reader, "[" SPAN("db.pg", "0", "1") "," SPAN("kernel.syscall", "2", "1") "]");
	assert_lines(reader, "X kernel.syscall/ 0:0 2000+1000\n");
	assert_warned(reader, "htpp\" (it has: db.pg, kernel.syscall)");
	reader.options.filter = "db";
	READ(&reader, "[{'ph':'I','cat':'traceprobe','name':'lost','ts':0,'args':{'events':3}}]");
	assert_lines(reader, "I traceprobe/lost 0:0 0 events=3 notice\n");
	cr_assert_eq(reader.status.lost, 3);
}
