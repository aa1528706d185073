/* Other tools' Chrome JSON, case by case. */
#include <criterion/criterion.h>

#include "reader.h"
#include "support/array.h"
#include "support/cleanup.h"

#define SPAN "{'ph':'X','cat':'c','name':'a','pid':1,'tid':2,'ts':1,'dur':2}"
#define SPAN_LINE "X c/a 1:2 1000+2000\n"

static void assert_reads(const char *text, const char *expected)
{
	READER(reader);

	READ(&reader, text);
	assert_lines(reader, expected);
	cr_assert_str_empty(reader.warnings);
}

static void assert_refuses(const char *text, const char *cause)
{
	READER(reader);

	READ(&reader, text);
	cr_assert_lt(reader.result, 0, "took %.80s", text);
	cr_assert(strstr(reader.error.message, cause), "got: %s", reader.error.message);
	cr_assert_str_empty(reader.lines);
}

Test(chrome, every_outer_form_gives_the_same_event)
{
	assert_reads("[" SPAN "]", SPAN_LINE);
	assert_reads("\xef\xbb\xbf\r\n [" SPAN ",{}]\r\n", SPAN_LINE);
	assert_reads("[" SPAN ",\n]", SPAN_LINE);
	assert_reads("{'name':'x','args':{'a':1},'traceEvents':[" SPAN ",],'z':[{'ph':'X'}]}",
		     SPAN_LINE);
	assert_reads(SPAN "\n" SPAN "\n", "X c/a 1:2 1001+1999\nX c/a 1:2 1000+2001\n");
	assert_reads("{'traceEvents':[]}", "");
}

Test(chrome, begins_and_ends_pair_by_time_and_then_by_file_order)
{
	assert_reads("[{'ph':'E','ts':9,'args':{'k':2,'late':true}},"
		     "{'ph':'B','name':'outer','ts':5,'args':{'k':1}},"
		     "{'ph':'B','name':'inner','ts':5},{'ph':'E','ts':5},"
		     "{'ph':'B','name':'open','ts':10},{'ph':'i','name':'last','ts':12},"
		     "{'ph':'M','name':'thread_name','args':{'name':'t'}},"
		     "{'ph':'M','name':'process_name','tid':7,'args':{'name':'p'}}]",
		     "X /inner 0:0 5001+1 [p/t]\n"
		     "X /outer 0:0 5000+4000 k=2 late=true [p/t]\n"
		     "I /last 0:0 12000 [p/t]\n"
		     "X /open 0:0 10000+2001 [p/t] unfinished\n");
}

Test(chrome, equal_spans_nest_as_the_order_of_the_others_suggests)
{
	assert_reads(
		"[{'ph':'X','name':'in','ts':2,'dur':1},{'ph':'X','name':'out','ts':2,'dur':1},"
		"{'ph':'X','name':'all','ts':1,'dur':5}]",
		"X /in 0:0 2001+999\nX /out 0:0 2000+1001\nX /all 0:0 1000+5000\n");
	assert_reads(
		"[{'ph':'X','name':'all','ts':1,'dur':5},"
		"{'ph':'X','name':'out','ts':2,'dur':1},{'ph':'X','name':'in','ts':2,'dur':1}]",
		"X /in 0:0 2001+999\nX /out 0:0 2000+1001\nX /all 0:0 1000+5000\n");
}

Test(chrome, a_partial_overlap_keeps_its_times_and_is_marked)
{
	READER(reader);

	READ(&reader, "[{'ph':'X','name':'a','ts':0,'dur':10},"
		      "{'ph':'X','name':'b','ts':5,'dur':10,'args':{'k':1}}]");
	assert_lines(reader, "X /a 0:0 0+10000\n"
			     "A /b 0:0 5000+10000 #ffffffffffffffff to:0,0 k=1 overlapping=true\n");
	assert_warned(reader, "partly overlap");
}

Test(chrome, async_ids_may_be_numbers_or_strings_and_shared_by_processes)
{
	assert_reads("[{'ph':'b','name':'a','pid':1,'ts':1,'id':31,'args':{'r':1}},"
		     "{'ph':'S','name':'a','pid':2,'ts':2,'id':'31'},"
		     "{'ph':'e','name':'a','pid':1,'tid':9,'ts':3,'id':'0x1F','args':{'r':0}},"
		     "{'ph':'n','name':'mid','pid':2,'ts':4,'id':31},"
		     "{'ph':'F','name':'a','pid':2,'ts':5,'id':31}]",
		     "A /a 1:0 1000+2000 #1f to:9,1 r=1 r=0\n"
		     "n /mid 2:0 4000 #1f\n"
		     "A /a 2:0 2000+3000 #1f to:0,0\n");
}

Test(chrome, a_reused_flow_id_becomes_a_new_one)
{
	assert_reads(
		"[{'ph':'f','ts':0,'id':'w'},{'ph':'s','ts':1,'id':'w'},{'ph':'f','ts':2,'id':'w'},"
		"{'ph':'s','ts':3,'id':'w'},{'ph':'t','pid':5,'ts':4,'id':'w'}]",
		"I / 0:0 0\ns / 0:0 1000 #1\nf / 0:0 2000 #1\ns / 0:0 3000 #2\nt / 5:0 4000 #2\n");
	assert_reads(
		"[{'ph':'X','ts':1,'dur':1,'bind_id':7,'flow_out':true},"
		"{'ph':'X','ts':3,'dur':1,'bind_id':7,'flow_in':true}]",
		"s /flow 0:0 1001 #1\nX / 0:0 1000+1000\nf /flow 0:0 3001 #1\nX / 0:0 3000+1000\n");
}

Test(chrome, each_series_of_a_counter_is_a_counter)
{
	READER(reader);

	READ(&reader, "[{'ph':'C','name':'m','ts':1,'args':{'used':1,'free':'2.5','bad':'x'}},"
		      "{'ph':'C','name':'m','id':3,'ts':2,'args':{'value':4,'big':1e999}},"
		      "{'ph':'C','name':'empty','ts':3,'args':{}}]");
	assert_lines(reader, "C /m.used 0:0 1000 value=1\nC /m.free 0:0 1000 value=2.5d\n"
			     "C /m[3] 0:0 2000 value=4\n");
	cr_assert_eq(reader.status.non_finite, 3);
	assert_warned(reader, "no finite number: 3");
}

Test(chrome, arguments_keep_their_types_and_strings_stay_strings)
{
	assert_reads("[{'args':{'a':-1,'b':18446744073709551615,'c':0.5,'d':null,'e':'0x10',"
		     "'f':{'x':[1.10, null,'\\n'],'y':{}},'g':'\\u00e9\\ud83d\\ude00','a':-2},"
		     "'ph':'I','ts':'1.5'}]",
		     "I / 0:0 1500 a=-2 b=18446744073709551615u c=0.5d d=null e=(0x10) "
		     "f=json({\"x\":[1.10,null,\"\\n\"],\"y\":{}}) g=(é😀)\n");
}

Test(chrome, threads_that_are_words_get_numbers_and_names)
{
	assert_reads("[{'pid':'gpu','tid':140737353971520,'ph':'I','ts':0}]",
		     "I / 140000001:140000002 0 [gpu/140737353971520]\n");
}

Test(chrome, whole_numbers_may_have_a_point_or_quotes)
{
	assert_reads("[{'ph':'n','pid':10.0,'tid':'20','id':16.00,'ts':0}]", "n / 10:20 0 #10\n");
	assert_reads(
		"[{'ph':'X','name':'Blocked','tid':1000000002.0,'ts':0,'dur':1,'args':{'tid':2.0,'cpu':'3'}}]",
		"S /Blocked 0:2 0+1001 state:3,3,0\n");
}

Test(chrome, the_origin_is_guessed_from_the_first_time)
{
	READER(reader);

	READ(&reader, "[{'ph':'I','ts':17280000000000.001}]");
	assert_lines(reader, "I / 0:0 17280000000000001\n");
	cr_assert_eq(reader.status.origin_ns, 17280000000000001);
	assert_reads("[{'ph':'I','ts':1798201258165205.001},{'ph':'I','ts':1798201258165205.003}]",
		     "I / 0:0 0\nI / 0:0 2\n");
	assert_reads("[{'ph':'I','ts':-5},{'ph':'I','ts':5}]", "I / 0:0 0\nI / 0:0 10000\n");
}

Test(chrome, what_is_left_out_is_counted_and_named)
{
	READER(reader);

	READ(&reader, "{'traceEvents':[{'ph':'O','ts':1},{'ph':'O'},{'ph':'X'},7,{'ph':'E','ts':0},"
		      "{'ph':'X','ts':1e30}," SPAN "],'samples':[{}],'systemTraceEvents':'#'}");
	assert_lines(reader, SPAN_LINE);
	cr_assert_eq(reader.status.unknown_events, 6);
	cr_assert_eq(reader.status.unmatched_ends, 1);
	assert_warned(reader, "or \"dur\": 3, at line 1 (byte 45), ");
	assert_warned(reader, "2 with ph \"O\", 1 with ph \"P\"");
	assert_warned(reader, "ends that have no begin: 1");
	assert_warned(reader, "systemTraceEvents");
}

Test(chrome, what_is_no_trace_is_refused)
{
	assert_refuses("", "is empty");
	assert_refuses("hello", "is not a trace");
	assert_refuses("// saved today\n[" SPAN "]", "does not begin with [ or {");
	assert_refuses("{'samples':[] oops,'traceEvents':[" SPAN "]}", "broken before any event");
	assert_refuses("42\n", "is not a trace");
	assert_refuses("[1,2]", "is not a trace");
	assert_refuses("[{'name':'x'}]", "is not a trace");
	assert_refuses("{'name':'package','files':[]}", "it has no events");
	assert_refuses("[" SPAN "][" SPAN "]", "several traces");
}

Test(chrome, a_malformed_event_costs_only_itself)
{
	static const char *const broken[] = {
		"{'ph':'X' 'ts':1},",
		"{'ph':'X','name':'a'b','ts':1},",
		"{'ph':'X','name':'never closed,'ts':1},",
		"{'ph':'X','args':{'a':[{'b':1},{'c':oops}],'d':{}},'ts':1},",
		"{'ph':'X','args':{'a':{},",
		"{'ph':'X','ts':1.2.3},",
		"{'ph':'X','na",
		"warning: text from elsewhere [1]",
	};
	static const char *const forms[][2] = { { "[", "]" },
						{ "", "" },
						{ "{'traceEvents':[",
						  "],'metadata':{'traceprobe':{'lost':5}}}" } };
	READER(reader);

	for (size_t i = 0; i < 2 * COUNT_OF(broken) * COUNT_OF(forms); i++) {
		const char *const *form = forms[i / 2 % COUNT_OF(forms)];
		const char *bad = broken[i / 2 / COUNT_OF(forms)];
		char text[1000];

		snprintf(text, sizeof(text), "%s{'ph':'I','ts':0},\n%s\n%s%s", form[0],
			 i % 2 ? SPAN "," : bad, i % 2 ? bad : SPAN, form[1]);
		if (i % 2 && !*form[1])
			continue;
		READ(&reader, text);
		assert_lines(reader, "I / 0:0 0\n" SPAN_LINE);
		if (i % 2 && reader.status.uncertain_gaps)
			continue;
		cr_assert_eq(reader.status.unknown_events, 1, "%s: %s", text, reader.warnings);
		assert_warned(reader, i % 2 ? "1, at line 3 " : "1, at line 2 ");
		cr_assert_eq(reader.status.lost, *form[0] == '{' ? 5 : 0, "%s", text);
	}
}

Test(chrome, what_producers_really_write_is_no_cause_for_a_warning)
{
	assert_reads("[\n" SPAN ",\n", SPAN_LINE);
	assert_reads("[" SPAN, SPAN_LINE);
	assert_reads("[{'ph':'M','name':'trace_start'}," SPAN ",{'ph':'M','name':'trace_end'}]",
		     SPAN_LINE);
	assert_reads("[{'ph':'I','ts':0,'args':{'a':NaN,'b':-Infinity,'c':[inf,],'d':'C:\\dir',}}]",
		     "I / 0:0 0 a=nand b=-infd c=json([\"inf\"]) d=(C:\\dir)\n");
	assert_reads(
		"[{'ph':'M','name':'version','args':{'node':'20'}},"
		"{'ph':'M','name':'TracingStartedInBrowser'},"
		"{'ph':'X','tid':3,'name':'Total Source','ts':0,'dur':9,'args':{'count':1,'avg ms':0}}," SPAN
		"]",
		SPAN_LINE);
}

Test(chrome, async_events_pair_within_their_scope)
{
	assert_reads("[{'ph':'b','id':1,'scope':'x','ts':0},{'ph':'b','id':1,'scope':'y','ts':4},"
		     "{'ph':'e','id':1,'scope':'x','ts':5},{'ph':'e','id':1,'scope':'y','ts':6}]",
		     "A / 0:0 0+5000 #1 to:0,0\nA / 0:0 4000+2000 #1 to:0,0\n");
}

Test(chrome, stack_samples_are_samples)
{
	assert_reads("{'traceEvents':[{'ph':'P','pid':1,'tid':2,'ts':1,'sf':2},"
		     "{'ph':'P','pid':1,'tid':2,'ts':3,'stack':['a','b']}],"
		     "'samples':[{'tid':2,'ts':2,'sf':'1'}],"
		     "'stackFrames':{'2':{'name':'work','parent':'1'},'1':{'name':'main'}}}",
		     "P / 1:2 1000 <work <main\nP / 1:2 2000 <main\nP / 1:2 3000 <b <a\n");
}

Test(chrome, a_cpu_profile_is_samples)
{
	assert_reads("{'nodes':[{'id':1,'callFrame':{'functionName':'(root)'},'children':[2]},"
		     "{'id':2,'callFrame':{'functionName':''},'children':[3]},"
		     "{'id':3,'callFrame':{'functionName':'fib','url':'a.js'}}],"
		     "'startTime':10,'endTime':20,'samples':[3,2],'timeDeltas':[5,-1]}",
		     "P v8.cpu_profile/ 0:0 14000 <(anonymous)\n"
		     "P v8.cpu_profile/ 0:0 15000 <fib <(anonymous)\n");
}

static char *with_args(const char *head, const char *unit, size_t count, const char *tail)
{
	char *text = NULL;
	size_t size;
	FILE *to = open_memstream(&text, &size);

	fprintf(to, "[{'ph':'I','ts':0,'args':{%s", head);
	for (size_t i = 0; i < count; i++)
		fputs_unlocked(unit, to);
	fputs(tail, to);
	fclose(to);
	return text;
}

Test(chrome, limits_hold_even_where_the_value_never_ends)
{
	AUTO_FREE char *deep = with_args("'a':", "[", 98, "");
	AUTO_FREE char *endless = with_args("'a':'", "0123456789abcdef", 1 << 20 | 1 << 19, "");
	AUTO_FREE char *longest = with_args("'a':'", "0123456789abcdef", 1 << 20, "'}}]");
	READER(reader);

	assert_refuses(deep, "the limit is 100 levels");
	assert_refuses(endless, "the limit is 16 MiB");
	READ(&reader, longest);
	cr_assert_eq(reader.result, 0, "%s", reader.error.message);
	cr_assert_eq(strlen(reader.lines), strlen("I / 0:0 0 a=()\n") + (16 << 20));
}

Test(chrome, too_many_arguments_are_refused)
{
	char text[2000] = "[{'ph':'I','ts':0,'args':{";

	for (int i = 0; i < 128; i++)
		snprintf(text + strlen(text), sizeof(text) - strlen(text), "'%d':0,", i);
	assert_refuses(text, "the limit is 127");
}
