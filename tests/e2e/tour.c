#include "tour.h"

#include "support/array.h"

static const struct {
	const char *name, *args;
} expected[] = {
	{ "inline", "{'file':1}" },
	{ "inline", "{'file':2}" },
	{ "integers", "{'i8':-128,'i16':-32768,'i32':-2147483648,'i64':'-9223372036854775808',"
		      "'u8':128,'u16':32768,'u32':2147483648,'u64':'9223372036854775808'}" },
	{ "integers", "{'i8':127,'i16':32767,'i32':2147483647,'i64':'9223372036854775807',"
		      "'u8':127,'u16':32767,'u32':2147483647,'u64':'9223372036854775807'}" },
	{ "integers", "{'i8':-1,'i16':-1,'i32':-1,'i64':-1,"
		      "'u8':255,'u16':65535,'u32':4294967295,'u64':'18446744073709551615'}" },
	{ "floats", "{'double':0.1,'float':1.5}" },
	{ "floats", "{'double':-1.7976931348623157e308,'float':-0.25}" },
	{ "floats", "{'double':5e-324,'float':16777216}" },
	{ "floats", "{'double':'NaN','float':'NaN'}" },
	{ "floats", "{'double':'Infinity','float':'-Infinity'}" },
	{ "edges", "{'exact':9007199254740992,'beyond':'9007199254740993',"
		   "'-exact':-9007199254740992,'-beyond':'-9007199254740993',"
		   "'ull':'18446744073709551615','size':8}" },
	{ "operands", "{'indexed':200,'field':-12,'constant':42,'negative':-7,'real':2.5,"
		      "'wide':78187493530}" },
	{ "small", "{'three':5,'five':-9,'flag':true,'bool':false,'enum':-2,'enumerator':7}" },
	{ "pointers", "{'literal':'text','array':'array','field':'label','null':null,"
		      "'void':'0xabc0','int':'0x0','part':'rra'}" },
	{ "GET /u/{id} 100% a|b %0 %%", "{}" },
	{ "same line", "{}" },
	{ "leaf", "{'seed':1}" },
};

void assert_tour(const struct trace *trace)
{
	const json_t *instants = trace_select(trace, "I", NULL);
	const json_t *whole = trace_only(trace, "X", "main");

	assert_count(instants, COUNT_OF(expected));
	for (size_t i = 0; i < COUNT_OF(expected); i++) {
		const json_t *event = json_array_get(instants, i);

		assert_text(event_text(event, "name"), expected[i].name);
		assert_text(event_text(event, "cat"), "tour");
		assert_args(event, expected[i].args);
		assert_inside(event, whole);
	}
	assert_args(whole, "{'argc':1}");
	assert_totals(trace, COUNT_OF(expected) + 2, 0);
}

static const char *forty(char letter)
{
	char text[41] = { 0 };

	return format("%s", (char *)memset(text, letter, 40));
}

void assert_language(const struct trace *trace)
{
	const char *const values[] = { "-1", "0.5", "'text'", "200" };
	const json_t *templates = trace_select(trace, "I", "template");
	const json_t *thrower = trace_only(trace, "X", "Loop::run");

	assert_count(templates, COUNT_OF(values));
	for (size_t i = 0; i < COUNT_OF(values); i++)
		assert_json(event_arg(json_array_get(templates, i), "value"), values[i]);
	assert_args(trace_only(trace, "I", "lambda"), "{'captured':1,'value':true}");
	assert_args(trace_only(trace, "I", "temporaries"),
		    format("{'c_str':'%s','string':'%s'}", forty('a'), forty('b')));
	assert_args(trace_only(trace, "X", forty('n')), format("{'c_str':'%s'}", forty('c')));
	assert_args(trace_only(trace, "I", "counted"), "{'nul':'a\\u0000b','comma':3}");
	assert_args(thrower, "{'turns':3}");
	cr_assert_lt(event_end(thrower), event_start(trace_only(trace, "I", "caught")));
}
