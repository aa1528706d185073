/* record --function with --args. */
#include <fcntl.h>
#include <unistd.h>

#include "../unit/random.h"
#include "harness.h"
#include "sites/elf_file.h"
#include "sites/shape.h"
#include "sites/sources.h"

#define PROGRAM(...) FIXTURE("function_args.c", DIRECT, __VA_ARGS__)
#define BUILD_COUNT 5

/* With no optimisation, DWARF has no places for the first instruction. */
static const char *build(size_t index)
{
	static const char *const builds[BUILD_COUNT][2] = { { "gcc", "-g" },
							    { "gcc", "-g -O0" },
							    { "gcc", "-gdwarf-3 -gz" },
							    { "clang", "-g" },
							    { "clang", "-g -O0" } };

	return PROGRAM(.name = format("build%zu", index), .compiler = builds[index][0],
		       .flags = builds[index][1]);
}

static json_t *call(const struct trace *trace, const char *name, size_t index)
{
	return json_array_get(trace_select(trace, "X", name), index);
}

TEST(function_args, registers_need_no_debug_information)
{
	struct trace *trace =
		RECORD("--function", "serve", "--args",
		       " user = arg1:string, arg2:int32 ,result=ret:int32", "--function",
		       "send_bytes", "--args", "data=arg0:chars", "--function", "many", "--args",
		       "text=ret:string,i=arg8,e=arg4:pointer", "--", PROGRAM(.flags = "-g0"));

	assert_args(call(trace, "serve", 0), "{'user': 'ann', 'arg2': 3, 'result': -3}");
	assert_args(call(trace, "serve", 1), "{'user': '<unreadable>', 'arg2': 4, 'result': -4}");
	assert_args(call(trace, "serve", 2), "{'user': null, 'arg2': 5, 'result': -5}");
	assert_args(call(trace, "send_bytes", 0), "{'data': 'abc'}");
	assert_args(call(trace, "many", 0), "{'text': 'seven', 'i': 9, 'e': '0x0'}");
}

static void assert_fields_are_read(const struct trace *trace)
{
	assert_args(call(trace, "serve", 0),
		    "{'path': '/a', 'port': 8080, 'host': 'host', 'low': -1, 'code': 404, "
		    "'level': -3, 'weight': 0.5, 'body': 'ab', 'ret': -3}");
	assert_args(call(trace, "serve", 1),
		    "{'path': null, 'port': '<unreadable>', 'host': '<unreadable>', 'low': -1, "
		    "'code': 404, 'level': -3, 'weight': 0.5, 'body': 'ab', 'ret': -4}");
	assert_json(event_arg(call(trace, "serve", 2), "path"), "'<unreadable>'");
	assert_args(call(trace, "peer_of", 0), "{'request->flag': 1, 'port': 8080}");
	assert_args(call(trace, "by_value", 0),
		    "{'second': -2, 'third': 3, 'last': 4, 'after': 5, 'arg1': 1}");
	assert_args(call(trace, "send_bytes", 0), "{'data': 'abc'}");
	assert_args(call(trace, "many", 0),
		    "{'a': -1, 'real': '<unreadable>', 'b': 3, 'c': true, 'd': -1, 'f': -6, "
		    "'g': 'seven', 'h': 4000000000, 'i': 9, 'j': -10, 'ret': 'seven'}");
}

TEST(function_args, parameters_and_their_fields_are_read_in_every_build)
{
	static const char fields[] =
		"path=request->path,port=request->peer->port,host=arg0->peer->host,"
		"low=request->range.low,code=request->code,level=request->level,"
		"weight=request->weight,body=request->body:chars,ret";
	const char *programs[BUILD_COUNT];

	for (size_t i = 0; i < BUILD_COUNT; i++)
		programs[i] = build(i);
	for (size_t i = 0; i < BUILD_COUNT; i++)
		assert_fields_are_read(RECORD(
			"--function", "serve", "--args", fields, "--function", "peer_of", "--args",
			"request->flag,port=ret->port", "--function", "by_value", "--args",
			"second=pair.second,third=pair.third,last=large.last,after,arg1:int32",
			"--function", "send_bytes", "--args", "data:chars", "--function", "many",
			"--args", "*,ret", "--", programs[i]));
}

TEST(function_args, cxx_strings_references_and_base_classes_are_read)
{
	const char *programs[] = {
		FIXTURE("function_args.cc", DIRECT, .flags = "-std=c++17 -g"),
		FIXTURE("function_args.cc", DIRECT, .name = "plain", .flags = "-std=c++17 -g -O0"),
		FIXTURE("function_args.cc", DIRECT, .name = "by_clang", .compiler = "clang++",
			.flags = "-std=c++17 -g -O0 -fstandalone-debug"),
	};

	for (size_t i = 0; i < sizeof(programs) / sizeof(*programs); i++)
		assert_args(trace_only(RECORD("--function", "Till::label", "--args",
					      "*,name=this->name,drawer=this->drawer", "--",
					      programs[i]),
				       "X", "Till::label"),
			    "{'name': 'front', 'drawer': 2, 'copy': 'a', 'item': 'pear', "
			    "'note': 'ripe', 'count': 3}");
}

TEST(function_args, a_separate_debug_file_gives_the_parameters)
{
	const char *program = build(0);

	require_program("objcopy");
	process_expect(RUN("objcopy", "--only-keep-debug", program, "a.debug"), 0);
	process_expect(RUN("objcopy", "--strip-debug", "--add-gnu-debuglink=a.debug", program), 0);
	assert_contains(CLI("list", "--function", "serve", "--args", "*,ret", program)->out.text,
			"user:string tries:int32 ret:int32");
}

TEST(function_args, what_is_not_there_is_refused_with_what_is)
{
	static const char *const cases[][3] = {
		{ "serve", "x=request->pth",
		  "no field \"pth\" (it has: id, path, peer, range, code" },
		{ "serve", "x=usr", "no parameter \"usr\" (it has: request, user, tries)" },
		{ "serve", "x=request->range", "one of its fields (it has: low, high)" },
		{ "serve", "x=tries.a", "int has no fields" },
		{ "serve", "x=tries:string", "too small to be an address" },
		{ "serve", "x=tries:chars", "too small to be an address" },
		{ "serve", "x=request:chars", "no integer follows" },
		{ "by_value", "x=pair.third:chars", "no integer follows" },
		{ "send_bytes", "x=ret", "it returns nothing" },
		{ "serve", "x=arg0:text", "\"text\" is no type" },
		{ "serve", "x=request->", "write KEY=VALUE" },
		{ "serve", "x=arg0,x=arg1", "two arguments have the key" },
		{ "serve", "a,b,c,d,e,f,g,h,i,j,k,l", "11 arguments at most" },
	};
	const char *program = build(0), *bare = PROGRAM(.flags = "-g0");

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++)
		assert_refused(
			CLI("list", "--function", cases[i][0], "--args", cases[i][1], program), 2,
			cases[i][2]);
	assert_refused(CLI("list", "--function", "serve", "--args", "*", bare), 2,
		       "build it with -g");
}

TEST(function_args, a_wrong_field_is_refused_before_the_command_runs)
{
	struct process *recorder = CLI("record", "--function", "serve", "--args", "x=request->pth",
				       "-o", "t.json", "--", build(0));

	assert_refused(recorder, 2, "no field \"pth\" (it has: id, path,");
	assert_text(recorder->out.text, "");
	cr_assert_not(file_exists("t.json"));
}

static void sites_check(const char *path)
{
	struct traceprobe_error error;
	struct site_sources *sources = sources_parse(
		ARGV("*"), ARGV("*,ret,request->peer->host,request->level,pair.second"), NULL,
		&error);
	int fd = open(path, O_RDONLY);
	struct object *object = object_read(fd, path, sources, NULL, &error);

	cr_assert(object, "%s", error.message);
	cr_assert_gt(object->sites.count, 10);
	ARRAY_EACH(site, object->sites)
		for (size_t i = 0; i < site->value_count; i++)
			cr_assert(shape_type_name(site->values[i].operand.type) &&
				  site->values[i].operand.load_count <= OPERAND_MAX_LOADS);
	object_free(object);
	sources_free(sources);
	close(fd);
}

TEST(function_args, damaged_debug_information_costs_no_site)
{
	static const char *const sections[] = { ".debug_info", ".debug_abbrev", ".debug_loclists" };
	const char *program = build(0);
	int fd = open(program, O_RDWR);
	struct random random = { 5 };
	struct elf_file file;

	cr_assert_eq(elf_file_open(&file, fd, program, &(struct traceprobe_error){ 0 }), 0);
	for (int round = 0; round < test_rounds(600); round++) {
		uint8_t old, new = (uint8_t)random_below(&random, 256);
		GElf_Shdr section;
		off_t at;

		cr_assert(elf_file_section(&file, sections[round % 3], &section));
		at = (off_t)(section.sh_offset + random_below(&random, section.sh_size));
		cr_assert(pread(fd, &old, 1, at) == 1 && pwrite(fd, &new, 1, at) == 1);
		sites_check(program);
		cr_assert_eq(pwrite(fd, &old, 1, at), 1);
	}
	elf_file_close(&file);
	close(fd);
}

TEST(function_args, a_function_that_lacks_one_is_traced_without_it)
{
	struct process *recorder = CLI_START("record", "--function", "se[rn][vd]*", "--args",
					     "tries", "-o", "t.json", "--", build(0));
	struct trace *trace = record_finish(recorder, "t.json");

	assert_args(call(trace, "serve", 0), "{'tries': 3}");
	assert_args(call(trace, "send_bytes", 0), "{}");
	cr_assert_eq(text_count(recorder->err.text, "of function send_bytes: it has no parameter"),
		     1);
}

/* A span is one event, or an async begin and end if it has changed threads or overlaps another. */
static int64_t duration_of(const struct trace *trace, const json_t *begin, int64_t *result)
{
	json_t *ends = trace_select(trace, "e", "main.nap"), *end = NULL;
	size_t i;

	if (!strcmp(event_text(begin, "ph"), "X")) {
		*result = event_arg_int(begin, "ret");
		return event_end(begin) - event_start(begin);
	}
	json_array_foreach(ends, i, end)
		if (json_equal(json_object_get(end, "id"), json_object_get(begin, "id")) ||
		    json_equal(json_object_get(end, "id2"), json_object_get(begin, "id2")))
			break;
	cr_assert_lt(i, json_array_size(ends));
	*result = event_arg_int(event_arg(end, "ret") ? end : begin, "ret");
	return event_start(end) - event_start(begin);
}

TEST(function_args, go_calls_that_sleep_keep_their_durations_and_results)
{
	struct trace *trace = RECORD("--function", "main.nap", "--args", "*,item=o.item,ret", "--",
				     FIXTURE("function_sleeps.go", DIRECT));
	json_t *calls = trace_select(trace, "X", "main.nap"), *begin;
	size_t i;

	json_array_extend(calls, trace_select(trace, "b", "main.nap"));
	assert_count(calls, 40);
	json_array_foreach(calls, i, begin) {
		int64_t turn = event_arg_int(begin, "turn"), result;

		cr_assert_geq(duration_of(trace, begin, &result), (20 + turn) * 1000000);
		cr_assert_eq(result, 103 + turn);
		assert_json(event_arg(begin, "who"), "'ann'");
		assert_json(event_arg(begin, "item"), "''");
	}
}
