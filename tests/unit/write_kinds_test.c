/* Waits, named tracks and requests in each format, and the formats that are not timelines. */
#include <criterion/criterion.h>
#include <stdio.h>

#include "random.h"
#include "support/cleanup.h"
#include "write/otlp_message.h"
#include "write/url.h"
#include "written.h"

#define ADD(trace, kind, ...) \
	written_add(trace, (struct traceprobe_event){ TRACEPROBE_EVENT_##kind, __VA_ARGS__ })
#define RECEIVED (TRACEPROBE_EVENT_LINKED | TRACEPROBE_EVENT_REMOTE_PARENT)
#define TRACE_ID "ab0000000000000000000000000000f9"
#define IN_TRACE .trace_id = { 0xab, [15] = 0xf9 }

static char *write_each_kind(const char *name, const char *reader)
{
	const struct traceprobe_text frames[] = { TEXT("schedule_[k]"), TEXT("read"),
						  TEXT("main") };
	const struct traceprobe_text waker[] = { TEXT("write") };
	const struct traceprobe_thread server = {
		50, 51, 2, TEXT("io"), .process_name = TEXT("db"), .container_id = TEXT("c0ffee")
	};
	const struct traceprobe_arg fd = { TEXT("fd"), TRACEPROBE_TYPE_INT, { .i = -3 } };
	struct written trace;
	char *output;

	written_open(&trace, name, -1);
	ADD(&trace, SPAN, RECEIVED, 2000, 500, .name = TEXT("early"), .thread = &server,
	    .span_id = 0xb1, .parent_id = 0xa0, IN_TRACE);
	ADD(&trace, ASYNC_SPAN, TRACEPROBE_EVENT_LINKED, 1000, 4000, .name = TEXT("call"),
	    .span_id = 0xa0, IN_TRACE);
	ADD(&trace, SPAN, RECEIVED | TRACEPROBE_EVENT_FAILED, 3000, 4000, .name = TEXT("late"),
	    .thread = &server, .span_id = 0xb2, .parent_id = 0xa0, IN_TRACE);
	ADD(&trace, ASYNC_SPAN, 0, 6000, 1000, .id = 1, .name = TEXT("draw"), .track = TEXT("GPU"),
	    .span_id = 1, IN_TRACE);
	ADD(&trace, ASYNC_SPAN, 0, 6500, 1000, .id = 2, .name = TEXT("copy"), .track = TEXT("GPU"),
	    .span_id = 2, IN_TRACE);
	ADD(&trace, WAIT, 0, 8000, 2000, .name = TEXT("wait"), .state = TRACEPROBE_THREAD_SLEEPING,
	    .frames = frames, .frame_count = 3, .waker_tid = 51, .waker_pid = 50,
	    .waker_name = TEXT("io"), .waker_frames = waker, .waker_frame_count = 1, .args = &fd,
	    .arg_count = 1);
	for (uint64_t i = 0; i < 3; i++)
		ADD(&trace, SAMPLE, 0, 11000 + i, .frames = frames + i,
		    .frame_count = 3 - (uint32_t)i);
	cr_assert_eq(written_close(&trace), 0);
	cr_assert_eq(trace.destination.saved_hits + trace.destination.left_out_hits, 9);
	output = written_through(&trace, reader);
	written_remove(&trace);
	return output;
}

static void expect_part(const char *output, const char *part)
{
	cr_expect(strstr(output, part), "no %s in\n%s", part, output);
}

Test(kinds, json_has_waits_tracks_ids_and_an_arrow_to_each_remote_child)
{
	AUTO_FREE char *json = write_each_kind("t.json", "cat");
	AUTO_FREE char *arrows = write_each_kind(
		"t.json",
		"jq -j '.traceEvents[] | select(.ph == \"s\" or .ph == \"f\") | \"\\(.ph) \\(.id) \\(.tid) \\(.ts);\"'");

	expect_part(
		json,
		"\"tid\":1500000042,\"ts\":8.000,\"dur\":1.999,\"args\":{\"tid\":42,\"cpu\":0,\"state\":\"Sleeping\",\"waker_tid\":51,\"waker_pid\":50,\"waker_name\":\"io\","
		"\"stack\":[\"schedule_[k]\",\"read\",\"main\"],\"waker_stack\":[\"write\"],\"fd\":-3}}");
	expect_part(json, "\"name\":\"draw\",\"track\":\"GPU\",\"pid\"");
	expect_part(
		json,
		"\"name\":\"late\",\"trace_id\":\"" TRACE_ID
		"\",\"span_id\":\"00000000000000b2\",\"parent_id\":\"00000000000000a0\",\"remote_parent\":true,");
	expect_part(json, "\"name\":\"read\",\"pid\":41,\"tid\":2000000042,\"ts\":11.000");
	expect_part(json, "{\"name\":\"db\",\"container_id\":\"c0ffee\"}");
	cr_expect_str_eq(arrows,
			 "s 0xb1 42 1.002;f 0xb1 51 2.001;s 0xb2 42 1.003;f 0xb2 51 3.001;");
}

Test(kinds, text_and_ctf_have_both_stacks_of_a_wait)
{
	AUTO_FREE char *text = write_each_kind("t.txt", "cat");
	AUTO_FREE char *ctf = write_each_kind("t.ctf", "babeltrace2");

	expect_part(
		text,
		"wait c:wait 2.000us cpu=0 state=\"Sleeping\" waker_tid=51 waker_pid=50 waker_name=\"io\" fd=-3 from schedule_[k] < read < main; woken from write\n");
	expect_part(text,
		    "c:call 4.000us #0x0 trace_id=\"" TRACE_ID "\" span_id=\"00000000000000a0\"\n");
	expect_part(
		ctf,
		"[2] = \"main\" ], waker_depth = 1, waker_stack = [ [0] = \"write\" ], state = \"Sleeping\"");
	expect_part(ctf, "kind = ( \"wait\"");
	expect_part(ctf, "{ track = \"GPU\" }");
}

Test(kinds, a_row_is_flat_and_complete)
{
	AUTO_FREE char *rows = write_each_kind("t.rows", "cat");

	expect_part(
		rows,
		"\n{\"time_ns\":1700000000000003000,\"duration_ns\":4000,\"kind\":\"span\",\"category\":\"c\",\"name\":\"late\",\"host\":\"a\\\"host\",\"service\":\"db\",\"cgroup\":\"\","
		"\"container_id\":\"c0ffee\",\"pid\":50,\"tid\":51,\"thread\":\"io\",\"trace_id\":\"" TRACE_ID
		"\",\"span_id\":\"00000000000000b2\",\"parent_id\":\"00000000000000a0\","
		"\"error\":true,\"unfinished\":false,\"arg_keys\":[],\"arg_values\":[]}\n");
	expect_part(
		rows,
		"\"arg_keys\":[\"cpu\",\"state\",\"waker_tid\",\"waker_pid\",\"waker_name\",\"stack\",\"waker_stack\",\"fd\"],\"arg_values\":[\"0\",\"Sleeping\",\"51\",\"50\",\"io\",");
	expect_part(rows, ",\"[\\\"write\\\"]\",\"-3\"]}\n");
}

Test(kinds, go_reads_the_samples_and_the_waits_of_a_profile, .timeout = 100)
{
	AUTO_FREE char *samples = write_each_kind("t.pprof", "go tool pprof -top");
	AUTO_FREE char *waits =
		write_each_kind("t.pprof", "go tool pprof -sample_index=wait -traces");

	expect_part(samples, "Type: samples");
	expect_part(samples, "Total samples = 3");
	expect_part(samples, "         3   100%  main\n");
	expect_part(waits, "state:  Sleeping");
	expect_part(waits, "2us   schedule_[k]\n             read\n             main\n");
}

static void count_warning(void *count, const char *message)
{
	*(int *)count += strstr(message, "gets Chrome JSON") != NULL;
}

Test(format, warns_of_an_extension_that_is_not_ours)
{
	static const char *const quiet[] = {
		"a.JSON",  "a.rows.gz", "a",	   "a.gz", "-",	 "a.d/b",
		".hidden", "./.x",	"a.{pid}", "a.1",  "a.", "http://a.example"
	};
	static const char *const odd[] = { "a.svg", "d/a.CSV", "a.json.zst", "a.csv.gz", "a.mp4" };
	int count = 0;

	for (size_t i = 0; i < COUNT_OF(quiet); i++) {
		format_check_extension(quiet[i], &(struct warnings){ count_warning, &count });
		cr_expect_eq(TAKE(count, 0), 0, "%s", quiet[i]);
	}
	for (size_t i = 0; i < COUNT_OF(odd); i++) {
		format_check_extension(odd[i], &(struct warnings){ count_warning, &count });
		cr_expect_eq(TAKE(count, 0), 1, "%s", odd[i]);
	}
}

Test(url, any_password_is_left_out_of_its_name)
{
	struct random random = { 7 };

	for (int round = 0; round < 5000; round++) {
		char password[8] = "", url[64], shown[64];

		for (size_t i = 0; i + 1 < sizeof(password); i++)
			password[i] = "ZZ@/?#:%&"[random_below(&random, 9)];
		snprintf(url, sizeof(url),
			 round % 2 ? "http://u:%s@host/a" : "https://host/?key=%s", password);
		url_show(url, shown, sizeof(shown));
		cr_assert_null(strchr(shown, 'Z'), "%s", url);
	}
}

Test(otlp, any_answer_is_read_within_its_bytes)
{
	struct http_answer answer =
		otlp_read_answer(true, TEXT("\x7d"
					    "1234\x0a\x07\x08\x81\x01\x12\x02no"));
	struct random random = { 8 };

	cr_assert(answer.rejected_hits == 258 && text_equal(answer.message, TEXT("no")));
	for (int round = 0; round < 20000; round++) {
		size_t size = 1 + random_below(&random, 12);
		AUTO_FREE char *body = malloc(size);

		for (size_t i = 0; i < size; i++)
			body[i] = "\x0a\x12\x08\x09\x01\x02\x04\xff"[random_below(&random, 8)];
		answer = otlp_read_answer(round % 2, (struct traceprobe_text){ body, size });
		cr_assert(!answer.message.size ||
			  (answer.message.data >= body &&
			   answer.message.data + answer.message.size <= body + size));
	}
}

Test(otlp, a_span_gets_the_waits_inside_it_however_many_came_before_or_after)
{
	const struct traceprobe_thread thread = { .tid = 1 };
	struct traceprobe_event span = {
		.time_ns = 50000, .duration_ns = 105, .thread = &thread, .depth = 1
	};
	struct time_splitter splitter = { 0 };
	struct time_split split;

	for (uint64_t i = 0; i < 5100; i++)
		time_splitter_add(&splitter,
				  &(struct traceprobe_event){ .time_ns = i * 10 + 6,
							      .duration_ns = 1 + (i == 5003),
							      .thread = &thread,
							      .state = 1 + i % 2 });
	cr_assert(time_splitter_take(&splitter, &span, &split));
	cr_assert_arr_eq(split.state_ns, ((uint64_t[]){ 94, 5, 6, 0 }), sizeof(split.state_ns));
	cr_assert(split.longest_ns == 2 && split.longest_state == TRACEPROBE_THREAD_SLEEPING);
	span.time_ns = 500;
	cr_assert_not(time_splitter_take(&splitter, &span, &split));
	span = (struct traceprobe_event){ .duration_ns = 60000, .thread = &thread };
	cr_assert(time_splitter_take(&splitter, &span, &split));
	cr_assert_eq(split.state_ns[TRACEPROBE_THREAD_RUNNING], 60000 - 5101);
	cr_assert_null(splitter.threads);
}
