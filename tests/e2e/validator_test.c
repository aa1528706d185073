/* The harness's validator passes a good trace, and catches each small departure from it. */
#include "harness/internal.h"
#include "support/array.h"

static const char good[] =
	"{'displayTimeUnit':'ns','traceEvents':[\n"
	"{'ph':'M','name':'process_name','pid':1,'tid':1,'args':{'name':'p'}},\n"
	"{'ph':'M','name':'thread_name','pid':1,'tid':2,'args':{'name':'t'}},\n"
	"{'ph':'X','cat':'c','name':'in','pid':1,'tid':2,'ts':2.000,'dur':1.000},\n"
	"{'ph':'I','cat':'c','name':'hop','pid':1,'tid':2,'ts':4.000,'s':'t'},\n"
	"{'ph':'s','cat':'c','name':'hop','pid':1,'tid':2,'ts':4.000,'id':'0x1'},\n"
	"{'ph':'I','cat':'c','name':'hop','pid':1,'tid':2,'ts':5.000,'s':'t'},\n"
	"{'ph':'f','cat':'c','name':'hop','pid':1,'tid':2,'ts':5.000,'id':'0x1','bp':'e'},\n"
	"{'ph':'C','cat':'c','name':'n','pid':1,'tid':2,'ts':6.000,'args':{'value':7}},\n"
	"{'ph':'b','cat':'c','name':'a','pid':1,'tid':2,'ts':7.000,'id2':{'local':'0xa'}},\n"
	"{'ph':'e','cat':'c','name':'a','pid':1,'tid':2,'ts':8.000,'id2':{'local':'0xa'}},\n"
	"{'ph':'X','cat':'c','name':'out','pid':1,'tid':2,'ts':1.000,'dur':9.000}\n"
	"],'metadata':{'traceprobe':{'version':'1','clock':'monotonic','clock_origin_ns':'5',"
	"'events':9,'lost':0}}}\n";

static const struct {
	const char *from, *to, *rule;
} departures[] = {
	{ "'ns'", "'us'", "displayTimeUnit" },
	{ "'5'", "5", "origin" },
	{ "},\n{'ph':'b'", "},{'ph':'b'", "one event a line" },
	{ "2.000", "2.0", "three decimals" },
	{ "'in'", "'\\u00e9'", "only controls" },
	{ "process_name", "other", "process is named" },
	{ "thread_name", "other", "thread is named" },
	{ "'ph':'C'", "'ph':'B'", "phase" },
	{ "'dur':1.000", "'dur':0.000", "length" },
	{ "2.000", "1.000", "strictly increase" },
	{ "'dur':1.000", "'dur':2.000", "strictly increase" },
	{ "'dur':9.000", "'dur':1.500", "nest" },
	{ "'s':'t'", "'s':'g'", "scope" },
	{ "'value':7", "'value':'NaN'", "counter" },
	{ "'value':7", "'value':9007199254740993", "2^53" },
	{ "'ph':'e'", "'ph':'n'", "closed" },
	{ "'ph':'b'", "'ph':'n'", "follows its begin" },
	{ "'0xa'", "'10'", "async id" },
	{ "'0x1'", "'1'", "flow id" },
	{ "4.000,'id'", "4.001,'id'", "just after" },
	{ ",'bp':'e'", "", "bp e" },
	{ "'ph':'f'", "'ph':'s'", "share an id" },
};

static const char *verdict_after(const char *from, const char *to)
{
	const char *at = strstr(good, from);

	cr_assert_not_null(at, "%s", from);
	char *text = (char *)format("%.*s%s%s", (int)(at - good), good, to, at + strlen(from));

	for (char *quote = text; (quote = strchr(quote, '\''));)
		*quote = '"';
	const char *rule = trace_broken_rule(trace_parse_unchecked(text), text);

	return rule ? rule : "valid";
}

TEST(validator, catches_each_departure)
{
	assert_text(verdict_after("", ""), "valid");
	for (size_t i = 0; i < COUNT_OF(departures); i++)
		assert_contains(verdict_after(departures[i].from, departures[i].to),
				departures[i].rule);
}
