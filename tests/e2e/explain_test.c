/* What report makes of kernel events: waits and their wakers, calls, commands and idle threads. */
#include "report_rig.h"

// clang-format off
#define WAIT(tid, ts, dur, state, stack, waker, more) \
	"{'ph':'X','cat':'kernel.wait','name':'wait','pid':1,'tid':150000000" tid ",'ts':" ts \
	",'dur':" dur ",'args':{'tid':" tid ",'cpu':0,'state':'" state "','waker_tid':" waker \
	",'waker_pid':1,'waker_name':'w" waker "','stack':[" stack "],'waker_stack':['unlock']" \
	more "}},"
#define TIMER(tid, ts, dur, state, stack, more) \
	"{'ph':'X','cat':'kernel.wait','name':'wait','pid':1,'tid':150000000" tid ",'ts':" ts \
	",'dur':" dur ",'args':{'tid':" tid ",'cpu':0,'state':'" state "','waker_tid':0," \
	"'waker_pid':0,'waker_name':'','stack':[" stack "],'waker_stack':[]" more "}},"
#define ON(tid, name, ts, dur) \
	"{'ph':'X','name':'" name "','pid':1,'tid':" tid ",'ts':" ts ",'dur':" dur "},"
#define CALL(name, ts, dur, args) SPAN("kernel.syscall", name, ts, dur ",'args':{" args "}")
// clang-format on

static json_t *at(const json_t *list, size_t index, const char *key)
{
	return json_object_get(json_array_get(list, index), key);
}

static json_t *wakers_of(const char *name, const char *path)
{
	const json_t *span;
	size_t i;

	json_array_foreach(REPORT_PART("slowest", path), i, span)
		if (!strcmp(event_text(span, "name"), name))
			return at(json_object_get(span, "waits"), 0, "wakers");
	return NULL;
}

TEST(explain, a_real_convoy_leads_back_to_the_holder)
{
	json_t *wakers;

	process_expect(CLI("record", "-c", "*,kernel", "-o", "t.tpr", "--",
			   FIXTURE("convoy.c", DIRECT, .flags = "-pthread")),
		       0);
	wakers = wakers_of("request", "t.tpr");
	assert_text(events_join(wakers, "thread"), "second first holder");
	assert_json(at(at(wakers, 2, "spans"), 0, "args"), "{'table':'orders'}");
	assert_text(json_string_value(at(at(wakers, 2, "syscalls"), 0, "name")), "clock_nanosleep");
	assert_contains(REPORT("t.tpr"), "← take_turn ← wait_in_line\n");
	assert_contains(REPORT("--tree", "t.tpr"), "in span flush");
	assert_contains(REPORT("--folded=waits", "t.tpr"), ";wait_in_line;take_turn;");
}

/* Thread 3 had itself waited for 4, but only briefly: it was the busy one. */
TEST(explain, a_chain_ends_at_the_thread_that_was_busy)
{
	json_t *wakers;

	write_trace("t", ON("1", "request", "10000", "91000")
				 WAIT("1", "10010", "90000", "Sleeping", "'lock','main'", "2",
				      "") WAIT("2", "70000", "29000", "Sleeping", "'lock'", "3", "")
					 WAIT("3", "96000", "2000", "Sleeping", "'read'", "4", "")
						 ON("3", "rehash", "5000", "93900")
							 ON("4", "bystander", "0", "200"));
	wakers = wakers_of("request", "t");
	cr_assert_eq(json_array_size(wakers), 2);
	cr_assert_eq(json_integer_value(at(wakers, 0, "duration_ns")), 1010000);
	cr_assert_eq(json_integer_value(at(wakers, 1, "tid")), 3);
	assert_text(events_join(at(wakers, 1, "spans"), "name"), "rehash");
	assert_contains(REPORT("--folded=waits", "t"), "main;lock 90000001\n");
}

TEST(explain, a_wait_for_a_cpu_names_who_had_it)
{
	write_trace("t", ON("1", "request", "0", "9000")
				 WAIT("1", "1000", "3000", "Runnable", "'a'", "7", "")
					 WAIT("1", "5000", "2000", "Runnable", "'b'", "7", ""));
	assert_contains(REPORT("t"),
			"waiting for a CPU ×2 5.00ms, longest 3.00ms, which was held by w7/7\n");
}

// clang-format off
#define SERVING(ts, peer) \
	CALL("recvfrom", ts "0", "2", "'target':'tcp " peer "'") \
	CALL("openat", ts "3", "2", "'path':'/www/gone','errno':'ENOENT'") \
	CALL("recvfrom", ts "6", "2", "'target':'tcp " peer "','errno':'EAGAIN'")
// clang-format on

TEST(explain, failed_and_slow_calls_have_their_file_and_peer)
{
	json_t *failed;

	// clang-format off
	write_trace("t", SERVING("1", "10.0.0.1:501") SERVING("2", "10.0.0.1:502")
		    SERVING("3", "10.0.0.2:503") CALL("read", "50", "7000", "'target':'/www/big'")
		    CALL("epoll_wait", "8000", "9000", "'target':'eventpoll'")
		    CALL("access", "20000", "1", "'path':'/etc/x','errno':'ENOENT'"));
	// clang-format on
	failed = REPORT_PART("failed_syscalls", "t");
	assert_text(events_join(failed, "name"), "openat openat access");
	cr_assert_eq(json_integer_value(at(failed, 0, "count")), 2);
	assert_json(at(failed, 1, "args"),
		    "{'path':'/www/gone','errno':'ENOENT','peer':'tcp 10.0.0.2:503'}");
	assert_json(at(failed, 2, "args"), "{'path':'/etc/x','errno':'ENOENT'}");
	assert_json(at(REPORT_PART("slowest_syscalls", "t"), 0, "args"),
		    "{'target':'/www/big','peer':'tcp 10.0.0.2:503'}");
}

TEST(explain, with_no_spans_a_stall_is_named_by_its_stack)
{
	json_t *stretches;

	// clang-format off
	write_trace("t", STATE("Sleeping", "0", "999.999") STATE("Running", "1000", "99.999")
		    STATE("Sleeping", "1100", "899.999") STATE("Running", "2000", "9999.999")
		    CALL("epoll_wait", "2500", "500", "")
		    SAMPLE("4000", "'next','keys','loop'") SAMPLE("5000", "'match','keys','loop'")
		    SAMPLE("6000", "'[unknown]','v8::run','keys','loop'") SAMPLE("7000", "'reply','loop'")
		    TIMER("2", "0", "12000", "Sleeping", "'read','await_config'",
			  ",'before_attach':true,'target':'pipe','unfinished':true"));
	// clang-format on
	stretches = REPORT_PART("stretches", "t");
	cr_assert_eq(json_array_size(stretches), 3);
	cr_assert_eq(json_integer_value(at(stretches, 0, "duration_ns")), 9000000);
	assert_json(at(stretches, 0, "stack"), "['keys','loop']");
	assert_contains(REPORT("t"), "on CPU 10.1ms  asleep 1.90ms\n");
	assert_contains(REPORT("t"), "thread 2  asleep since before the attach  target=\"pipe\"\n"
				     "  in read ← await_config\n");
	assert_contains(REPORT("t"), "start node with --perf-basic-prof");
}

TEST(explain, with_spans_only_a_thread_inside_one_is_stuck)
{
	// clang-format off
	write_trace("t", ON("1", "request", "0", "10")
		    ON("1", "request", "100", "9000,'args':{'unfinished':true}")
		    TIMER("1", "110", "8990", "Sleeping", "'lock'", ",'unfinished':true")
		    TIMER("2", "0", "9100", "Sleeping", "'await_job'", ",'unfinished':true"));
	// clang-format on
	cr_assert_eq(json_array_size(REPORT_PART("stuck", "t")), 1);
	assert_contains(REPORT("t"), "thread 1  asleep since 0.000110s\n  in lock\n");
}

TEST(explain, commands_form_a_tree_and_are_not_folded)
{
	json_t *children;

	process_expect(CLI("record", "-c", "kernel.process", "-o", "t.tpr", "--", "sh", "-c",
			   "sleep 0; sh -c 'sleep 0.01; exit 3'; sleep 0; exit 0"),
		       0);
	children = at(REPORT_PART("commands", "t.tpr"), 0, "children");
	assert_text(events_join(children, "name"), "sleep sh sleep");
	cr_assert_eq(event_arg_int(json_array_get(children, 1), "status"), 3);
	assert_contains(REPORT("t.tpr"), "│ └ sleep  argv=\"sleep 0.01\" status=0");
	assert_json(at(REPORT_PART("requests", "--tree", "t.tpr"), 0, "name"), "'sh'");
}
