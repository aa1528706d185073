/* OTLP and rows over HTTP, against a receiver that answers as each test tells it to. */
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "harness.h"

#define TRACE_ID "0af7651916cd43dd8448eb211c80319c"
#define PARENT_ID "b7ad6b7169203331"
#define HEADER "00-" TRACE_ID "-" PARENT_ID "-01"
#define HITS_EACH 5 /* two spans and an instant */

struct receiver {
	struct process *process;
	const char *port, *url;
};

#define RECEIVER(...) \
	receiver_start(ARGV("python3", source_path("tests/fixtures/receiver.py"), __VA_ARGS__))

static struct receiver receiver_start(const char *const *argv)
{
	struct receiver receiver;

	require_program("python3");
	receiver.process = process_start(argv);
	receiver.port = process_read_line(receiver.process);
	receiver.url = format("http://127.0.0.1:%s", receiver.port);
	return receiver;
}

static json_t *next_request(struct receiver receiver)
{
	return json_parse(process_read_line(receiver.process));
}

/* Ends it, and gives the spans or rows of that name in the requests that it took. */
static json_t *taken(struct receiver receiver, const char *name)
{
	struct process *process = receiver.process;
	json_t *found = json_parse("[]"), *item;
	size_t index;

	process_signal(process, SIGTERM);
	process_drain(process_wait(process));
	while (process->out.taken < process->out.size) {
		const json_t *request = next_request(receiver);

		json_array_foreach(json_object_get(request, "items"), index, item)
			if (!strcmp(event_text(request, "answer"), "200") &&
			    !strcmp(event_text(item, "name"), name))
				json_array_append(found, item);
	}
	return found;
}

static struct process *serve(struct process *recorder, int count)
{
	while (count--)
		process_ask(recorder, HEADER);
	return recorder;
}

static void assert_counts(struct process *recorder, int status, const char *url, int hits, int lost)
{
	struct totals totals = record_totals(process_expect(process_finish(recorder), status), url);

	cr_assert(totals.hits == hits && totals.lost == lost, "%s", recorder->err.text);
}

static const json_t *item_named(const json_t *request, const char *name, size_t skipped)
{
	json_t *item;
	size_t index;

	json_array_foreach(json_object_get(request, "items"), index, item)
		if (!strcmp(event_text(item, "name"), name) && !skipped--)
			return item;
	cr_assert_fail("no %s in %s", name, json_show(request));
	return NULL;
}

/* Leaves a capture of ten requests in t.tpr. */
static void capture(const char *filter, const char *pause_us)
{
	struct process *recorder = RECORD_START("-c", filter, "-o", "t.tpr", "--",
						FIXTURE("hop.c", BUFFERED), pause_us);

	process_expect(process_finish(serve(recorder, 10)), 0);
}

TEST(otlp, spans_have_their_parents_status_attributes_and_events)
{
	struct receiver receiver;
	const json_t *request, *server, *client, *resource;

	capture("app,net", "0");
	receiver = RECEIVER("200");
	setenv("OTEL_RESOURCE_ATTRIBUTES", " zone = eu%2C1 ,,host.name=h,service.name=no", 1);
	setenv("OTEL_EXPORTER_OTLP_HEADERS", "X-Key=general", 1);
	setenv("OTEL_EXPORTER_OTLP_TRACES_HEADERS", "X-Key=a%20b=", 1);
	assert_counts(CLI_START("convert", "t.tpr", "--service", "shop", "-o", receiver.url), 0,
		      receiver.url, 50, 0);
	request = next_request(receiver);
	assert_text(event_text(request, "path"), "/v1/traces");
	assert_text(event_text(json_object_get(request, "headers"), "X-Key"), "a b=");
	assert_text(event_text(json_object_get(request, "headers"), "Content-Encoding"), "gzip");
	assert_count(json_object_get(request, "items"), 20);

	server = item_named(request, "serve", 9);
	client = item_named(request, "call", 9);
	assert_text(event_text(server, "parent_id"), PARENT_ID);
	assert_text(event_text(client, "parent_id"), event_text(server, "span_id"));
	assert_text(format("00-%s-%s-01", event_text(client, "trace_id"),
			   event_text(client, "span_id")),
		    json_string_value(event_arg(client, "traceparent_out")));
	cr_assert(event_int(server, "kind") == 2 && event_int(client, "kind") == 3);
	cr_assert(event_int(server, "flags") == 0x301 && event_int(client, "flags") == 0x101);
	cr_assert_lt(labs(event_int(server, "time_ns") / 1000000000 - time(NULL)), 600);
	assert_text(event_text(server, "scope"), "app");
	assert_json(json_object_get(server, "status"), "[2, 'boom']");
	assert_json(json_object_get(item_named(request, "serve", 8), "status"), "[]");
	assert_json(json_object_get(server, "events"),
		    "[['parsed', {'share': 0.5, 'token': 'hunter2'}]]");
	assert_json(event_arg(server, "i"), "9");
	resource = json_object_get(server, "resource");
	assert_text(format("%s %s %s", event_text(resource, "service.name"),
			   event_text(resource, "zone"), event_text(resource, "host.name")),
		    "shop eu,1 h");
}

TEST(otlp, a_span_says_how_its_time_was_split)
{
	struct receiver receiver;
	const json_t *span;

	capture("app,net,kernel.sched", "5000");
	receiver = RECEIVER("200");
	setenv("OTEL_EXPORTER_OTLP_ENDPOINT", format("%s/base/", receiver.url), 1);
	process_expect(CLI("convert", "t.tpr", "-o", "otlp:"), 0);
	span = next_request(receiver);
	assert_text(event_text(span, "path"), "/base/v1/traces");
	span = item_named(span, "serve", 5);
	cr_assert_gt(event_arg_int(span, "traceprobe.sleeping_ns"), 0);
	cr_assert_gt(event_arg_int(span, "traceprobe.longest_wait_ns"), 2000000);
	cr_assert_eq(event_arg_int(span, "traceprobe.running_ns") +
			     event_arg_int(span, "traceprobe.runnable_ns") +
			     event_arg_int(span, "traceprobe.sleeping_ns") +
			     event_arg_int(span, "traceprobe.blocked_ns"),
		     event_int(span, "duration_ns"));
}

TEST(otlp, the_endpoint_for_traces_is_used_as_it_is_and_retry_after_may_be_a_date)
{
	struct receiver receiver;
	const json_t *first;

	capture("app", "0");
	receiver = RECEIVER("503,date=2", "200");
	setenv("OTEL_EXPORTER_OTLP_ENDPOINT", format("%s/base", receiver.url), 1);
	setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", receiver.url, 1);
	process_expect(CLI("convert", "t.tpr", "-o", "otlp:"), 0);
	first = next_request(receiver);
	assert_text(event_text(first, "path"), "/");
	cr_assert_geq(json_real_value(json_object_get(next_request(receiver), "time")),
		      json_real_value(json_object_get(first, "time")) + 1);
}

TEST(otlp, instants_in_no_span_are_sent_too)
{
	const char *puppet = FIXTURE("puppet.c", BUFFERED);
	struct receiver receiver = RECEIVER("200");
	struct process *recorder =
		CLI_START("record", "-c", "app", "-o", receiver.url, "--", puppet, "tick 300");
	size_t index, count = 0;
	json_t *carriers, *carrier;

	assert_counts(recorder, 0, receiver.url, 300, 0);
	carriers = taken(receiver, "instants");
	json_array_foreach(carriers, index, carrier)
		count += json_array_size(json_object_get(carrier, "events"));
	cr_assert_eq(count, 300);
}

TEST(otlp, a_batch_is_sent_again_when_the_receiver_asks_and_no_sooner)
{
	const char *hop = FIXTURE("hop.c", BUFFERED);
	struct receiver receiver = RECEIVER("429,after=1", "close", "hang", "503", "200");
	struct process *recorder;
	double first_s;

	setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "1500", 1);
	recorder = serve(
		RECORD_START("-c", "app,net", "-o", receiver.url, "-o", "t.json", "--", hop), 5);
	first_s = json_real_value(json_object_get(next_request(receiver), "time"));
	serve(recorder, 5);
	record_await_events("t.json", "serve", 10);
	cr_assert_geq(json_real_value(json_object_get(next_request(receiver), "time")),
		      first_s + 1);
	process_await_error(recorder, "takes events again");
	assert_counts(recorder, 0, receiver.url, 10 * HITS_EACH, 0);
	assert_sequence(taken(receiver, "serve"), 0, 10);
}

TEST(otlp, what_is_rejected_is_counted_and_not_sent_again)
{
	struct receiver receiver;
	struct process *convert;

	capture("app,net", "0");
	receiver = RECEIVER("200,rejected=3", "400", "500", "200");
	convert = CLI_START("convert", "t.tpr", "-o", receiver.url);
	assert_counts(convert, 0, receiver.url, 44, 6);
	assert_contains(convert->err.text, "too old");
	assert_contains(process_expect(CLI("convert", "t.tpr", "-o", receiver.url), 1)->err.text,
			"HTTP 400");
	assert_contains(process_expect(CLI("convert", "t.tpr", "-o", receiver.url), 1)->err.text,
			"HTTP 500");
	assert_count(taken(receiver, "serve"), 10);
}

TEST(otlp, a_refused_batch_costs_only_itself)
{
	const char *hop = FIXTURE("hop.c", BUFFERED);
	struct receiver receiver = RECEIVER("413", "200");
	struct process *recorder =
		serve(RECORD_START("-c", "net", "-o", receiver.url, "--", hop), 1);

	process_await_error(recorder, "HTTP 413");
	assert_counts(serve(recorder, 4), 1, receiver.url, 8, 2);
	assert_count(taken(receiver, "call"), 4);
}

TEST(otlp, a_receiver_that_stays_away_is_given_up_at_the_end_and_all_is_counted)
{
	const char *hop = FIXTURE("hop.c", BUFFERED);
	struct receiver receiver = RECEIVER("503");

	setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "100", 1);
	assert_counts(serve(RECORD_START("-c", "app,net", "-o", receiver.url, "--", hop), 7), 1,
		      receiver.url, 0, 7 * HITS_EACH);
}

TEST(otlp, a_backlog_with_no_room_is_dropped_and_counted_and_holds_up_nothing)
{
	struct process *target = puppet_start(FIXTURE("puppet.c", BUFFERED));
	struct receiver receiver = RECEIVER("503,after=1000");
	struct process *recorder;
	struct totals sent, stored;

	setenv("TMPDIR", "/nonexistent", 1);
	recorder = RECORD_START("-c", "app", "-o", receiver.url, "-o", "t.tpr", "-p", target->id);
	for (uint64_t deadline = 0; RUN("find", "t.tpr", "-size", "+20M")->out.size == 0;) {
		process_ask(target, "tick 100000");
		test_retry(&deadline, "a capture larger than the spool");
	}
	process_await_error(recorder, "no room for more to wait");
	process_finish(target);
	sent = record_totals(process_expect(recorder, 1), receiver.url);
	stored = record_totals(recorder, "t.tpr");
	cr_assert(!sent.hits && sent.lost == stored.hits + stored.lost && sent.lost % 100000 == 0,
		  "%s", recorder->err.text);
}

TEST(otlp, a_batch_that_awaits_its_answer_outlasts_a_full_backlog_and_is_counted_once)
{
	struct process *target = puppet_start(FIXTURE("puppet.c", BUFFERED));
	struct receiver receiver = RECEIVER("200,await=go", "400,unread");
	struct process *recorder;
	struct totals sent, stored;
	const json_t *carrier;

	setenv("TMPDIR", "/nonexistent", 1);
	setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "0", 1);
	recorder = RECORD_START("-c", "app", "-o", receiver.url, "-o", "t.tpr", "-p", target->id);
	process_ask(target, "tick 1");
	carrier = item_named(next_request(receiver), "instants", 0);
	assert_count(json_object_get(carrier, "events"), 1);
	for (uint64_t deadline = 0; RUN("find", "t.tpr", "-size", "+12M")->out.size == 0;) {
		process_ask(target, "tick 100000");
		test_retry(&deadline, "a capture larger than the spool");
	}
	process_await_error(recorder, "no room for more to wait");
	file_write_text("go", "");
	process_finish(target);
	sent = record_totals(process_expect(recorder, 1), receiver.url);
	stored = record_totals(recorder, "t.tpr");
	cr_assert(sent.hits == 1 && sent.lost + 1 == stored.hits + stored.lost, "%s",
		  recorder->err.text);
}

TEST(pprof, says_what_it_has_no_place_for)
{
	struct process *recorder = CLI_START("record", "-c", "app", "-o", "t.pprof", "-o", "t.csv",
					     "--", FIXTURE("puppet.c", DIRECT), "tick 3");

	assert_counts(recorder, 0, "t.pprof", 0, 0);
	assert_contains(recorder->err.text, "t.pprof leaves out 3 events");
	assert_contains(recorder->err.text,
			"t.csv has an extension that traceprobe does not write");
	assert_totals(trace_load("t.csv"), 3, 0);
}

TEST(otlp, credentials_are_sent_and_never_shown)
{
	const char *hop = FIXTURE("hop.c", BUFFERED);
	struct receiver receiver = RECEIVER("400,echo");
	const char *url =
		format("http://me:sesame%%21@127.0.0.1:%s/in?token=mellon", receiver.port);
	struct process *recorder;
	const char *shown;

	setenv("OTEL_EXPORTER_OTLP_HEADERS", "X-Key=Bearer swordfish", 1);
	recorder =
		serve(RECORD_START("--name", format("http%d", getpid()), "-o", url, "--", hop), 1);
	assert_text(event_text(json_object_get(next_request(receiver), "headers"), "Authorization"),
		    "Basic bWU6c2VzYW1lIQ==");
	shown = process_expect(CLI("ctl", format("http%d", getpid()), "status"), 0)->out.text;
	shown = format("%s%s", shown, process_finish(recorder)->err.text);
	shown = format("%s%s", shown, CLI("record", "--keep", "2", "-o", url, "--", hop)->err.text);
	shown = format("%s%s", shown,
		       CLI("record", "-o", "http://me:sesame/?@[", "--", hop)->err.text);
	setenv("OTEL_EXPORTER_OTLP_HEADERS", "swordfish", 1);
	shown = format("%s%s", shown, CLI("record", "-o", url, "--", hop)->err.text);
	assert_contains(shown, "bad: /in?token=******");
	assert_contains(shown, "entry 1 of OTEL_EXPORTER_OTLP_HEADERS");
	for (const char *const *secret = ARGV("sesame", "mellon", "swordfish", "bWU6", "\x1b");
	     *secret; secret++)
		cr_expect(!strstr(shown, *secret), "%s", shown);
}

TEST(otlp, a_certificate_is_verified)
{
	struct receiver receiver;
	const char *url;

	capture("app", "0");
	require_program("openssl");
	process_expect(RUN("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-keyout",
			   "both.pem", "-out", "ca.pem", "-subj", "/CN=test", "-addext",
			   "subjectAltName=IP:127.0.0.1"),
		       0);
	file_write_text("both.pem",
			format("%s%s", file_read("both.pem", NULL), file_read("ca.pem", NULL)));
	setenv("CERTIFICATE", "both.pem", 1);
	receiver = RECEIVER("200");
	url = format("https://127.0.0.1:%s", receiver.port);
	assert_refused(CLI("convert", "t.tpr", "-o", url), 1, "certificate");
	setenv("OTEL_EXPORTER_OTLP_CERTIFICATE", "ca.pem", 1);
	assert_refused(CLI("convert", "t.tpr", "-o", format("https://localhost:%s", receiver.port)),
		       1, "localhost");
	process_expect(CLI("convert", "t.tpr", "-o", url), 0);
	assert_count(taken(receiver, "serve"), 10);
}

TEST(rows, go_to_clickhouses_interface_redacted_and_without_otlps_headers)
{
	const char *hop = FIXTURE("hop.c", BUFFERED);
	struct receiver receiver = RECEIVER("500", "200");
	const json_t *request, *row;
	struct process *recorder;

	setenv("OTEL_EXPORTER_OTLP_HEADERS", "X-Key=swordfish", 1);
	setenv("OTEL_SERVICE_NAME", "shop", 1);
	recorder =
		RECORD_START("-c", "app", "--format", "rows", "--redact", "tok*", "--slow-requests",
			     "1m", "-o", receiver.url, "-o", "t.tpr", "--", hop);
	for (int i = 0; i < 9; i++)
		process_ask(recorder, "none");
	assert_counts(serve(recorder, 1), 0, receiver.url, 3, 0);
	assert_contains(recorder->err.text, "--slow-requests left out 27 events");
	next_request(receiver);
	request = next_request(receiver);
	assert_text(event_text(request, "path"),
		    "/?query=INSERT+INTO+traceprobe+FORMAT+JSONEachRow");
	cr_assert_null(json_object_get(json_object_get(request, "headers"), "X-Key"));
	assert_count(json_object_get(request, "items"), 2);
	row = item_named(request, "serve", 0);
	assert_json(json_object_get(row, "arg_values"), "['" HEADER "', '/odd', '9', 'boom']");
	assert_json(json_object_get(row, "error"), "true");
	assert_text(event_text(row, "service"), "shop");
	assert_text(event_text(item_named(request, "parsed", 0), "parent_id"),
		    event_text(row, "span_id"));
	cr_assert_null(strstr(json_show(request), "hunter2"));
	cr_assert_eq(RUN("grep", "-q", "hunter2", "t.tpr")->status, 1);
}

TEST(http, only_a_url_loads_libcurl_and_only_some_formats_go_there)
{
	const char *puppet = FIXTURE("puppet.c", DIRECT);
	struct process *recorder = RECORD_START("-o", "t.otlp", "--", puppet);

	cr_assert_eq(RUN("grep", "-q", "libcurl", format("/proc/%s/maps", recorder->id))->status,
		     1);
	process_finish(recorder);
	assert_refused(CLI("record", "--format", "json", "-o", "http://127.0.0.1:1", "--", puppet),
		       2, "--format otlp or rows");
}
