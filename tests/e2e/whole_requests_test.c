/* A worker pool's requests: their trees in every format, and the options that take them whole. */
#include <stdlib.h>

#include <traceprobe/trace.h>

#include "harness.h"

#define REQUESTS 40

enum span {
	ACCEPT,
	REPLY,
	JOB,
	EARLY,
	QUERY,
	SPANS
};

struct request {
	struct traceprobe_event spans[SPANS];
	size_t count;
};

static void take_event(void *context, const struct traceprobe_event *event)
{
	static const char *const names[SPANS] = { "accept", "reply", "job", "early", "query" };
	struct request *request =
		(struct request *)context + (event->arg_count ? event->args[0].value.i : 0);

	for (size_t i = 0; event->span_id && i < SPANS; i++) {
		if (strncmp(event->name.data, names[i], event->name.size) != 0)
			continue;
		request->spans[i] = *event;
		request->count++;
	}
}

/* Fails unless each request is whole or absent. Returns the numbers of the whole ones. */
static const char *requests_read(struct request *requests, const char *const *paths)
{
	static const enum span parents[SPANS] = { [EARLY] = JOB, [QUERY] = JOB };
	const struct traceprobe_trace_options options = { sizeof(options), paths,
							  .context = requests,
							  .needs_trace_ids = true };
	const char *numbers = "";

	memset(requests, 0, (REQUESTS + 1) * sizeof(*requests));
	cr_assert_eq(traceprobe_trace_read(&options, take_event, NULL, NULL), 0);
	for (unsigned n = 1; n <= REQUESTS; n++) {
		const struct traceprobe_event *spans = requests[n].spans;

		if (!requests[n].count)
			continue;
		cr_assert_eq(requests[n].count, SPANS, "request %u of %s", n, *paths);
		cr_assert(n % 2 || spans[ACCEPT].trace_id[8] == n);
		cr_assert_eq(spans[ACCEPT].parent_id, n % 2 ? 0 : n);
		cr_assert_eq(!!(spans[QUERY].flags & TRACEPROBE_EVENT_FAILED), n == 12);
		cr_assert_eq(spans[JOB].self_ns, spans[JOB].duration_ns - spans[EARLY].duration_ns -
							 spans[QUERY].duration_ns);
		for (size_t i = REPLY; i < SPANS; i++) {
			cr_assert_eq(spans[i].parent_id, spans[parents[i]].span_id, "%s", *paths);
			cr_assert_arr_eq(spans[i].trace_id, spans[ACCEPT].trace_id, 16, "%s",
					 *paths);
		}
		numbers = format("%s %u", numbers, n);
	}
	return numbers;
}

LANE_TEST(whole_requests, ids_are_the_same_in_a_capture_in_json_and_in_a_merge)
{
	const char *const *const inputs[] = { ARGV("trace.json"), ARGV("again.tpr"),
					      ARGV("t.tpr", "trace.json") };
	static struct request first[REQUESTS + 1], other[REQUESTS + 1];

	RECORD("-o", "t.tpr", "--", FIXTURE("worker_pool.c", lane));
	process_expect(CLI("convert", "t.tpr", "-o", "again.tpr"), 0);
	cr_assert_eq(text_count(requests_read(first, ARGV("t.tpr")), " "), REQUESTS);
	for (size_t i = 0; i < sizeof(inputs) / sizeof(*inputs); i++) {
		cr_assert_eq(text_count(requests_read(other, inputs[i]), " "), REQUESTS);
		for (size_t n = 1; n <= REQUESTS; n++) {
			cr_assert_eq(other[n].spans[EARLY].span_id, first[n].spans[EARLY].span_id);
			cr_assert_arr_eq(other[n].spans[JOB].trace_id, first[n].spans[JOB].trace_id,
					 16);
			cr_assert_arr_neq(first[n].spans[JOB].trace_id,
					  first[n - 1].spans[JOB].trace_id, 16);
		}
	}
}

LANE_TEST(whole_requests, sampling_follows_the_header_or_else_takes_one_in_n)
{
	static struct request requests[REQUESTS + 1];

	process_expect(CLI("record", "--sample", "4", "-o", "t.json", "-o", "t.tpr", "--",
			   FIXTURE("worker_pool.c", lane)),
		       0);
	assert_text(requests_read(requests, ARGV("t.json")), " 1 9 17 24 25 26 28 30 33");
	assert_text(requests_read(requests, ARGV("t.tpr")), " 1 9 17 24 25 26 28 30 33");
}

TEST(whole_requests, slow_and_failed_ones_are_kept_and_secrets_are_not)
{
	static struct request requests[REQUESTS + 1];

	process_expect(CLI("record", "--slow-requests", "1s", "--redact", "pass*", "-o", "t.tpr",
			   "--", FIXTURE("worker_pool.c", BUFFERED)),
		       0);
	assert_text(requests_read(requests, ARGV("t.tpr")), " 7 12");
	process_expect(RUN("grep", "-q", "hunter2", "t.tpr"), 1);
}

TEST(whole_requests, version_2_captures_stay_readable_and_convert_chooses_from_them)
{
	static struct request requests[REQUESTS + 1];
	const char *raw = source_path("tests/fixtures/version2/raw.tpr");

	cr_assert_eq(text_count(requests_read(requests, ARGV(raw)), " "), REQUESTS);
	assert_text(
		requests_read(requests, ARGV(source_path("tests/fixtures/version2/decoded.tpr"))),
		" 7 12");
	process_expect(
		CLI("convert", "--slow-requests", "1s", "--redact", "pass*", raw, "-o", "t.json"),
		0);
	assert_text(requests_read(requests, ARGV("t.json")), " 7 12");
	cr_assert_eq(text_count(file_read("t.json", NULL), "\"password\":\"<redacted>\""), 2);
}
