/* Parents, trace ids and self times; scopes that roam; and the sinks that take whole requests. */
#include <criterion/criterion.h>
#include <inttypes.h>
#include <stdio.h>

#include "decode/sampling.h"
#include "decode/traceparent.h"
#include "random.h"
#include "records.h"
#include "requests/requests.h"
#include "requests/slow.h"
#include "support/array.h"
#include "support/text.h"

#define TRACE "0af7651916cd43dd8448eb211c80319c"
#define HEADER(span) "00-" TRACE "-00000000000000" span "-01"
#define INT64 "\x07"

struct seen {
	struct traceprobe_event event;
	char name[32], last_text[64];
};

static struct records *stream;
static ARRAY(struct seen) seen;
static struct trace_summary summary;

static void see(struct sink *sink, const struct traceprobe_event *event)
{
	const struct traceprobe_arg *last =
		event->arg_count ? &event->args[event->arg_count - 1] : NULL;
	struct seen one = { .event = *event };

	(void)sink;
	snprintf(one.name, sizeof(one.name), "%.*s", (int)event->name.size, event->name.data);
	if (last && arg_has_text(last))
		snprintf(one.last_text, sizeof(one.last_text), "%.*s", (int)last->value.text.size,
			 last->value.text.data);
	cr_assert(ARRAY_PUSH(seen, one));
}

static int succeed(struct sink *sink, struct traceprobe_error *error)
{
	(void)sink;
	(void)error;
	return 0;
}

static struct sink seer = { .event = see, .flush = succeed, .close = succeed };

static void finish(void)
{
	free(stream);
	free(seen.items);
}

TestSuite(request, .fini = finish);

static void play(struct request_options options)
{
	struct decoder *decoder = decoder_new();
	struct sink *sink = requests_open(&seer, decoder_summary(decoder), &options);

	memcpy(decoder_space(decoder, stream->size), stream->bytes, stream->size);
	cr_assert_eq(decoder_decode(decoder, stream->size, sink, NULL), 0);
	decoder_finish(decoder, sink);
	sink->close(sink, NULL);
	summary = *decoder_summary(decoder);
	decoder_free(decoder);
}

static const struct traceprobe_event *named(const char *name)
{
	ARRAY_EACH(one, seen)
		if (!strcmp(one->name, name))
			return &one->event;
	cr_assert_fail("no event is named %s", name);
	return NULL;
}

/* "name<parent@root" for each event, where the root stands for its trace id. */
static void expect_tree(const char *expected)
{
	char text[1000] = "", *at = text;

	ARRAY_EACH(one, seen) {
		const char *parent = one->event.parent_id ? "?" : "", *root = "?";

		ARRAY_EACH(other, seen) {
			if (other->event.span_id && other->event.span_id == one->event.parent_id)
				parent = other->name;
			if (other->event.span_id &&
			    (!other->event.parent_id ||
			     other->event.flags & TRACEPROBE_EVENT_REMOTE_PARENT) &&
			    !memcmp(other->event.trace_id, one->event.trace_id, 16))
				root = other->name;
		}
		at += sprintf(at, "%s%s<%s@%s", at > text ? " " : "", one->name, parent, root);
	}
	cr_assert_str_eq(text, expected);
}

static void fire(uint32_t tid, uint64_t time, const char *name, uint8_t kind, uint64_t id)
{
	records_hit(stream, tid, time,
		    records_site(stream, 0, name, kind, 0,
				 kind >= TRACEPROBE_KIND_ASYNC_BEGIN ? INT64 : ""),
		    id);
}

static void begin(uint32_t tid, uint64_t time, const char *name)
{
	fire(tid, time, name, TRACEPROBE_KIND_BEGIN, 0);
}

static void end(uint32_t tid, uint64_t time)
{
	fire(tid, time, "", TRACEPROBE_KIND_END, 0);
}

static void span(uint32_t tid, uint64_t time, uint64_t until, const char *name)
{
	begin(tid, time, name), end(tid, until);
}

static void roam(uint32_t tid, uint64_t time, const char *name, uint8_t kind, uint64_t id)
{
	records_hit(stream, tid, time,
		    records_site(stream, 0, name, kind, TRACEPROBE_SITE_SCOPE_ID, INT64), id);
}

Test(request, nesting_gives_parents_depths_and_self_times)
{
	stream = records_new(0, 0);
	begin(10, 100, "root"), begin(10, 110, "a"), span(10, 120, 150, "b");
	fire(10, 155, "mark", TRACEPROBE_KIND_INSTANT, 0);
	fire(10, 156, "io", TRACEPROBE_KIND_ASYNC_BEGIN, 1);
	end(10, 160), span(10, 170, 180, "c"), end(10, 200), span(10, 300, 310, "next");
	fire(11, 400, "io", TRACEPROBE_KIND_ASYNC_END, 1);
	play((struct request_options){ 0 });
	expect_tree("b<a@root mark<a@root a<root@root c<root@root root<@root next<@next io<a@root");
	cr_assert_eq(named("b")->depth, 2);
	cr_assert_eq(named("a")->self_ns, 20);
	cr_assert_eq(named("root")->self_ns, 40);
}

static void queue_job(uint64_t at, uint64_t job_ns)
{
	begin(10, at, "accept"), fire(10, at + 1, "q", TRACEPROBE_KIND_FLOW_BEGIN, at),
		end(10, at + 5);
	begin(11, at + 10, "job"), span(11, at + 11, at + 12, "early");
	fire(11, at + 13, "q", TRACEPROBE_KIND_FLOW_END, at);
	span(11, at + 14, at + 15, "late"), end(11, at + 10 + job_ns);
}

#define JOB_TREE \
	"q<accept@accept accept<@accept early<job@accept q<job@accept late<job@accept job<accept@accept"

Test(request, a_flow_brings_a_worker_into_the_request_with_what_it_did_before)
{
	stream = records_new(0, 0);
	queue_job(100, 10);
	play((struct request_options){ .uses_ids = true });
	expect_tree(JOB_TREE);
}

Test(request, a_flow_that_comes_back_makes_no_circle)
{
	stream = records_new(0, 0);
	begin(10, 10, "root"), fire(10, 11, "q", TRACEPROBE_KIND_FLOW_BEGIN, 1);
	begin(11, 20, "job"), fire(11, 21, "q", TRACEPROBE_KIND_FLOW_STEP, 1), end(11, 22);
	fire(10, 30, "q", TRACEPROBE_KIND_FLOW_END, 1), end(10, 31);
	play((struct request_options){ 0 });
	expect_tree("q<root@root q<job@root job<root@root q<root@root root<@root");
}

Test(request, headers_join_processes_also_when_they_come_with_the_end)
{
	stream = records_new(0, 0);
	records_text(stream, 10, 10, "client", TRACEPROBE_KIND_BEGIN, "traceparent_out",
		     HEADER("0a"));
	begin(20, 15, "connection"), begin(20, 20, "server"), span(20, 21, 22, "parse");
	records_text(stream, 20, 30, "", TRACEPROBE_KIND_END, "traceparent", HEADER("0a"));
	end(20, 35);
	records_text(stream, 10, 40, "", TRACEPROBE_KIND_END, "error", "refused");
	play((struct request_options){ .uses_ids = true });
	cr_assert_eq(named("client")->span_id, 10);
	cr_assert_eq(named("server")->parent_id, 10);
	cr_assert_arr_eq(named("client")->trace_id, "\x0a\xf7\x65\x19", 4);
	cr_assert_arr_eq(named("parse")->trace_id, named("client")->trace_id, 16);
	cr_assert(named("client")->flags & TRACEPROBE_EVENT_FAILED);
	cr_assert_not(named("server")->flags & TRACEPROBE_EVENT_FAILED);
}

Test(request, malformed_headers_are_ignored)
{
	static const char *const bad[] = {
		"",
		HEADER("00"),
		HEADER("0A"),
		HEADER("0a") "-more",
		HEADER("0g"),
		"ff-" TRACE "-000000000000000a-01",
		"01-" TRACE "-000000000000000a-01x",
		"00-00000000000000000000000000000000-000000000000000a-01",
	};
	struct traceparent header = { 0 };

	for (size_t i = 0; i < COUNT_OF(bad); i++)
		cr_assert_not(traceparent_parse(text_of(bad[i]), &header), "%s", bad[i]);
	cr_assert(traceparent_parse(TEXT(" " HEADER("0a") "\r\n"), &header));
	cr_assert(traceparent_parse(TEXT("01-" TRACE "-000000000000000b-01-more"), &header));
	cr_assert_eq(header.span_id, 11);
}

/* Whatever the rest of the query is made of, only a comment counts. */
Test(request, a_query_names_its_parent_in_a_comment_and_never_in_a_literal)
{
	static const char *const pieces[] = {
		"select 1 ", "'it''s /*' ", "\"--\" ", "/* a' */",
		"-- b'\n",   "/**/",	    "2/3-1 ",  "'/*traceparent=''" HEADER("0b") "''*/' ",
	};

	for (uint64_t seed = 1; seed <= 2000; seed++) {
		struct random random = { seed };
		uint64_t place = random_below(&random, 8);
		struct traceparent header = { 0 };
		char query[1000], *at = query;

		for (uint64_t i = 0; i < 6; i++) {
			if (i == place)
				at = stpcpy(at, seed % 2
							? "/*a='b',traceparent='" HEADER("0a") "'*/"
							: "-- traceparent='" HEADER("0a") "'\n");
			if (i < 5)
				at = stpcpy(at, pieces[random_below(&random, COUNT_OF(pieces))]);
		}
		traceparent_find_in_sql(text_of(query), &header);
		cr_assert_eq(header.span_id, place < 6 ? 10 : 0, "%s", query);
	}
}

Test(request, sampling_keeps_one_request_in_n_whole_by_its_trace_id)
{
	size_t jobs = 0;

	stream = records_new(0, 4);
	for (uint64_t i = 1; i <= 40; i++)
		queue_job(100 * i, 10);
	play((struct request_options){ 0 });
	cr_assert_eq(seen.count, 60);
	ARRAY_EACH(one, seen) {
		cr_assert(sampling_keeps(one->event.trace_id, 4));
		jobs += !strcmp(one->name, "early");
	}
	cr_assert_eq(jobs, 10);
}

Test(request, only_slow_and_failed_requests_pass_and_they_are_whole)
{
	stream = records_new(0, 0);
	queue_job(100, 10), queue_job(200, 500), queue_job(1000, 10);
	begin(10, 2000, "failed"), span(10, 2001, 2002, "before");
	records_text(stream, 10, 2003, "", TRACEPROBE_KIND_END, "error", "no");
	records_text(stream, 10, 3000, "fine", TRACEPROBE_KIND_BEGIN, "error", ""), end(10, 3001);
	play((struct request_options){ .slow_ns = 400 });
	expect_tree(JOB_TREE " before<failed@failed failed<@failed");
	cr_assert_eq(named("accept")->time_ns, RECORDS_ORIGIN + 200);
}

Test(request, open_requests_past_the_memory_go_out_early_and_marked)
{
	static const char big[1 << 20];
	const struct traceprobe_thread thread = { .revision = 1 };
	const struct traceprobe_arg arg = { TEXT("a"), TRACEPROBE_TYPE_STRING,
					    .value.text = { big, sizeof(big) } };
	struct traceprobe_event child = { .thread = &thread,
					  .name = TEXT("child"),
					  .args = &arg,
					  .arg_count = 1,
					  .span_id = 2,
					  .parent_id = 1 };
	struct sink *sink =
		slow_requests_open(&seer, &summary, &(struct request_options){ .slow_ns = 1000 });

	for (size_t i = 0; i < SLOW_REQUESTS_MEMORY / sizeof(big); i++) {
		child.trace_id[0]++;
		sink->event(sink, &child);
	}
	cr_assert_eq(seen.count, 2);
	cr_assert_eq(named("child")->trace_id[0], 1);
	cr_assert_eq(named("request cut")->trace_id[0], 1);
	child.trace_id[0] = 1;
	sink->event(sink, &child);
	cr_assert_eq(seen.count, 3);
	sink->close(sink, NULL);
}

Test(request, redacted_values_are_left_out_in_any_letter_case_and_at_any_depth)
{
	const uint8_t instant = TRACEPROBE_KIND_INSTANT;

	stream = records_new(0, 0);
	records_text(stream, 10, 10, "a", instant, "Password", "x");
	records_text(stream, 10, 20, "b", instant, "body", "[{\"a\":{\"passcode\" : 1");
	records_text(stream, 10, 30, "c", instant, "body", "{\"a\":\"\\\"password\\\":\"}");
	play((struct request_options){ .redact = (const char *const[]){ "no", "pass*", NULL } });
	cr_assert_str_eq(seen.items[0].last_text, "<redacted>");
	cr_assert_str_eq(seen.items[1].last_text, "<redacted>");
	cr_assert_str_eq(seen.items[2].last_text, "{\"a\":\"\\\"password\\\":\"}");
}

Test(request, a_scope_may_end_on_another_thread_after_its_own_has_exited)
{
	stream = records_new(0, 0);
	span(11, 5, 6, "other");
	roam(10, 10, "moved", TRACEPROBE_KIND_SCOPE, 7);
	records_stamp(stream, RECORD_THREAD_END, 10, 20, 0, 0, 0);
	roam(11, 50, "moved", TRACEPROBE_KIND_SCOPE_END, 7);
	roam(12, 60, "left", TRACEPROBE_KIND_SCOPE, 8);
	records_stamp(stream, RECORD_THREAD_END, 12, 70, 0, 0, 0);
	records_clock(stream, 1000, 1000);
	play((struct request_options){ 0 });
	cr_assert_eq(named("moved")->duration_ns, 40);
	cr_assert_not(named("moved")->flags & TRACEPROBE_EVENT_UNFINISHED);
	cr_assert_eq(named("left")->duration_ns, 10);
	cr_assert(named("left")->flags & TRACEPROBE_EVENT_UNFINISHED);
}

Test(request, scopes_that_end_in_any_order_on_any_thread_have_their_true_durations)
{
	enum {
		FIBERS = 300,
		STEPS = 3000
	};

	for (uint64_t seed = 1; seed <= 12; seed++) {
		uint64_t begins[FIBERS] = { 0 }, durations[STEPS + FIBERS + 1] = { 0 }, count = 0;
		struct random random = { seed };
		uint32_t site;

		free(stream);
		stream = records_new(seen.count = 0, 0);
		site = records_site(stream, 0, "s", TRACEPROBE_KIND_SCOPE, TRACEPROBE_SITE_SCOPE_ID,
				    INT64);
		records_site(stream, 0, "s", TRACEPROBE_KIND_SCOPE_END, TRACEPROBE_SITE_SCOPE_ID,
			     INT64);
		for (uint64_t step = 1; step <= STEPS + FIBERS; step++) {
			uint64_t fiber = step > STEPS
						 ? step - STEPS - 1
						 : random_below(&random, seed % 2 ? 5 : FIBERS);

			if (!begins[fiber] && step > STEPS)
				continue;
			records_hit(stream, 10 + (uint32_t)random_below(&random, 1 + seed % 3),
				    10 * step, site + !!begins[fiber], fiber << 16);
			durations[begins[fiber]] = 10 * (step - begins[fiber]);
			count += !begins[fiber];
			begins[fiber] = begins[fiber] ? 0 : step;
		}
		play((struct request_options){ 0 });
		cr_assert_eq(seen.count, count);
		cr_assert_eq(summary.unmatched_ends, 0);
		ARRAY_EACH(one, seen)
			if (one->event.flags & TRACEPROBE_EVENT_UNFINISHED ||
			    one->event.duration_ns !=
				    durations[(one->event.time_ns - RECORDS_ORIGIN) / 10])
				cr_assert_fail("seed %" PRIu64 ": a span is wrong", seed);
	}
}
