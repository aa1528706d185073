#include <criterion/criterion.h>
#include <math.h>

#include "random.h"
#include "support/array.h"
#include "support/cleanup.h"
#include "written.h"

#define ARG(key, type, ...) \
	{ \
		{ key, sizeof(key) - 1 }, TRACEPROBE_TYPE_##type, \
		{ \
			__VA_ARGS__ \
		} \
	}
#define ADD(trace, kind, ...) \
	written_add(trace, (struct traceprobe_event){ TRACEPROBE_EVENT_##kind, __VA_ARGS__ })

static const struct traceprobe_arg args[] = {
	ARG("i", INT, .i = -5),
	ARG("u", UINT, .u = (UINT64_C(1) << 53) + 1),
	ARG("a b", FLOAT, .d = 0.1F),
	ARG("a_b", DOUBLE, .d = INFINITY),
	ARG("p", POINTER, .u = 255),
	ARG("s", CUT_STRING, .text = { "\"\x1b\xff\xc2\x9b\xe2\x82", 7 }),
	ARG("n", NULL, 0),
	ARG("unfinished", BOOL, .u = 0),
};

static char *write_each_kind(const char *name, const char *reader)
{
	const struct traceprobe_text frames[] = { TEXT("leaf"), TEXT("main") };
	const struct traceprobe_thread other = { 41, 43, 2, TEXT("io"),
						 .process_name = TEXT("app") };
	struct written trace;
	char *output;

	written_open(&trace, name, -1);
	ADD(&trace, SPAN, TRACEPROBE_EVENT_UNFINISHED, 1, 1500, .name = TEXT("s\""), .args = args,
	    .arg_count = COUNT_OF(args));
	ADD(&trace, ASYNC_SPAN, 0, 2, 3, .id = 10, .name = TEXT("a"), .args = args, .arg_count = 1,
	    .end_arg_count = 1, .end_thread = &other);
	ADD(&trace, FLOW_END, 0, 2000, .id = 11, .name = TEXT("f"));
	ADD(&trace, THREAD_STATE, 0, 3000, 10, .state = TRACEPROBE_THREAD_RUNNABLE, .cpu = 1,
	    .waker_tid = 43);
	ADD(&trace, SAMPLE, 0, 4000, .frames = frames, .frame_count = 2);
	cr_assert_eq(written_close(&trace), 0);
	cr_assert_eq(trace.destination.saved_hits, 5);
	output = written_through(&trace, reader);
	written_remove(&trace);
	return output;
}

static void expect_part(const char *output, const char *part)
{
	cr_expect(strstr(output, part), "no %s in\n%s", part, output);
}

static size_t count_parts(const char *output, const char *part)
{
	size_t count = 0;

	for (; (output = strstr(output, part)); output++)
		count++;
	return count;
}

Test(format, is_chosen_by_name_then_extension)
{
	struct traceprobe_error error;
	bool gzip;

	cr_assert_str_eq(format_choose("text", "a.json", &gzip, &error)->about.name, "text");
	cr_assert_str_eq(format_choose(NULL, "a.CTF/", &gzip, &error)->about.name, "ctf");
	cr_assert_str_eq(format_choose(NULL, "-", &gzip, &error)->about.name, "json");
	cr_assert_not(gzip);
	cr_assert_null(format_choose(NULL, "a.tpr.gz", &gzip, &error));
	cr_assert_null(format_choose("xml", "a", &gzip, &error));
	expect_part(error.message, "unknown format \"xml\"");
}

Test(format, json_and_ndjson_have_each_kind_in_chromes_form)
{
	for (int lines = 0; lines < 2; lines++) {
		AUTO_FREE char *json = write_each_kind(lines ? "t.ndjson" : "t.json", "cat");

		expect_part(
			json,
			"\n{\"ph\":\"X\",\"cat\":\"c\",\"name\":\"s\\\"\",\"pid\":41,\"tid\":42,"
			"\"ts\":0.001,\"dur\":1.500,\"args\":{\"i\":-5,\"u\":\"9007199254740993\","
			"\"a b\":0.1,\"a_b\":\"Infinity\",\"p\":\"0xff\",\"s\":\"\\\"\\u001b\uFFFD\xc2\x9b…\","
			"\"n\":null,\"unfinished_\":false,\"unfinished\":true}}");
		expect_part(json,
			    "\"tid\":42,\"ts\":0.002,\"id2\":{\"local\":\"0xa\"},\"args\":{}}");
		expect_part(
			json,
			"\"tid\":43,\"ts\":0.005,\"id2\":{\"local\":\"0xa\"},\"args\":{\"i\":-5}}");
		expect_part(json, "\"ts\":2.000,\"id\":\"0xb\",\"bp\":\"e\"}");
		expect_part(json,
			    "\"name\":\"Runnable\",\"pid\":41,\"tid\":1000000042,\"ts\":3.000,"
			    "\"dur\":0.009,\"args\":{\"tid\":42,\"cpu\":1,\"waker_tid\":43}}");
		expect_part(json, "\"stack\":[\"leaf\",\"main\"]");
		expect_part(json, "\"events\":5,\"lost\":0");
		cr_expect_eq(count_parts(json, "process_name"), 1);
		cr_expect_eq(count_parts(json, ",\n"), lines ? 0 : 11);
	}
}

Test(format, text_leaves_nothing_for_a_terminal_to_obey)
{
	AUTO_FREE char *text = write_each_kind("t.txt", "cat");

	cr_assert_str_eq(
		text,
		"   0.000000001 worker[41/42] span c:s\\\" 1.500us (unfinished) i=-5 u=9007199254740993 "
		"a b=0.1 a_b=Infinity p=0xff s=\"\\\"\\x1b\\xff\\u009b…\" n=null unfinished=false\n"
		"   0.000000002 worker[41/42] async c:a 0.003us #0xa i=-5\n"
		"   0.000002000 worker[41/42] flow_end c:f #0xb\n"
		"   0.000003000 worker[41/42] state c:Runnable 0.010us cpu=1 waker_tid=43\n"
		"   0.000004000 worker[41/42] sample c:leaf cpu=0 from main\n");
}

Test(format, babeltrace_reads_ctf_with_its_types_and_no_warning)
{
	AUTO_FREE char *text = write_each_kind("t.ctf", "babeltrace2 --clock-seconds");

	cr_expect_eq(count_parts(text, "\n"), 5, "%s", text);
	expect_part(text, "\n[1700000000.000001501] ");
	expect_part(text, "start_ns = 5000000001 }, { duration_ns = 1500, unfinished = 1 }, "
			  "{ i = -5, u = 9007199254740993, a_b = 0.1, a_b_3 = inf, p = 0xFF, ");
	expect_part(text, "cpu = 1, waker_tid = 43");
	expect_part(text, "stack = [ [0] = \"leaf\", [1] = \"main\" ]");
}

/* Any bytes as names, keys and values, at any time, from sites that compete for one cache slot. */
static void write_random_events(struct written *trace, const char *name, int count)
{
	static const char awkward[] = "ab \"\\\n\0\x1b\x7f\x80\xc3\xa9\xe2\x82\xac\xed\xf0\x9f\xff";
	static struct traceprobe_site sites[8];
	static char bytes[4096];
	struct random random = { 3 };

	for (size_t i = 0; i < sizeof(bytes); i++)
		bytes[i] = awkward[random_below(&random, sizeof(awkward))];
	written_open(trace, name, -1);
	for (int i = 0; i < count; i++) {
		size_t site = random_below(&random, COUNT_OF(sites));
		struct traceprobe_text title = { bytes + site * 50, site * site * 4 };
		struct traceprobe_thread thread = { 1, i % 100, (uint64_t)i + 1, title,
						    .process_name = title };
		struct traceprobe_arg arg = { title,
					      TRACEPROBE_TYPE_STRING + i % 4,
					      { .text = { bytes + random_below(&random, 2048),
							  random_below(&random, 300) } } };

		sites[site] = (struct traceprobe_site){ .id = 1 + ((uint32_t)site / 2 << 20),
							.file = "f" };
		/* Jansson refuses NUL in a key. */
		arg.key.size = strnlen(title.data, title.size);
		ADD(trace, INSTANT, i % 3 ? TRACEPROBE_EVENT_REGULAR : 0,
		    random_below(&random, 1000000), .name = title, .thread = &thread,
		    .site = &sites[site], .args = &arg, .arg_count = 1);
	}
	cr_assert_eq(written_close(trace), 0);
}

Test(format, any_bytes_make_valid_json)
{
	struct written trace;
	size_t index, instants = 0;
	json_t *json, *event;

	write_random_events(&trace, "t.json", 3000);
	json = written_json(&trace);
	json_array_foreach(json_object_get(json, "traceEvents"), index, event)
		instants += *json_string_value(json_object_get(event, "ph")) == 'I';
	cr_assert_eq(instants, 3000);
	json_decref(json);
	written_remove(&trace);
}

Test(format, any_bytes_in_any_order_make_valid_ctf)
{
	struct written trace;
	AUTO_FREE char *text = NULL;

	write_random_events(&trace, "t.ctf", 400);
	text = written_through(&trace, "babeltrace2");
	cr_assert_eq(count_parts(text, "\n"), 400, "%.900s", text);
	written_remove(&trace);
}

static uint64_t read_varint(FILE *file)
{
	uint64_t value = 0;

	for (int shift = 0, byte = 0x80; byte & 0x80; shift += 7) {
		byte = fgetc(file);
		cr_assert(byte != EOF && shift < 64);
		value |= (uint64_t)(byte & 0x7f) << shift;
	}
	return value;
}

/* Counts the messages at a path of field numbers, which ends in 0. Lengths must add up. */
static size_t count_messages(FILE *file, long end,
			     const unsigned *path) /* NOLINT(misc-no-recursion) */
{
	size_t count = 0;

	while (ftell(file) < end) {
		uint64_t tag = read_varint(file), value = read_varint(file);

		if (*path && tag == (*path << 3 | 2))
			count += count_messages(file, ftell(file) + (long)value, path + 1);
		else if (tag % 8 == 2)
			cr_assert_eq(fseek(file, (long)value, SEEK_CUR), 0);
	}
	cr_assert_eq(ftell(file), end);
	return *path ? count : 1;
}

Test(format, perfetto_keeps_both_values_of_a_key_in_an_async_begin_and_its_end)
{
	const struct traceprobe_arg both[] = { ARG("rows", INT, .i = 1), ARG("table", INT, .i = 2),
					       ARG("rows", INT, .i = 3) };
	AUTO_FREE char *keys = NULL;
	struct written trace;

	written_open(&trace, "t.pftrace", -1);
	ADD(&trace, ASYNC_SPAN, 0, 2, 3, .args = both, .arg_count = 3, .end_arg_count = 1);
	cr_assert_eq(written_close(&trace), 0);
	keys = written_through(&trace, "grep -aoE '(rows|table)( .begin.)?'");
	cr_assert_str_eq(keys, "rows\ntable\nrows (begin)\n");
	written_remove(&trace);
}

Test(format, any_bytes_make_well_formed_protobuf)
{
	static const unsigned annotations[] = { 1, 11, 4, 0 };
	struct written trace;
	AUTO_FCLOSE FILE *file = NULL;

	write_random_events(&trace, "t.pftrace", 3000);
	file = fopen(trace.path, "rb");
	cr_assert(file);
	cr_assert_eq(count_messages(file, (long)trace.destination.size, annotations), 3000);
	written_remove(&trace);
}
