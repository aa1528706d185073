/* record --metrics. tests/views has it with a real Prometheus. */
#include <unistd.h>

#include "../unit/random.h"
#include "served.h"

#define DURATIONS "\ntraceprobe_span_duration_seconds"
#define HANDLE "{category=\"http\",name=\"handle\""
#define METRICS_START(shop, ...) RECORD_START("-p", (shop)->id, "--metrics", "0", __VA_ARGS__)

/* The first scrape that counts so many events. It must satisfy promtool. */
static const char *scrape(struct process *recorder, int events)
{
	const char *url = served_url(recorder, "metrics are at"), *text;
	uint64_t deadline = 0;

	require_program("promtool");
	while (!strstr(text = CURL("-f", url)->out.text,
		       format("\ntraceprobe_events_total %d\n", events)))
		test_retry(&deadline, format("%d events", events));
	file_write_text("scrape", text);
	process_expect(RUN("sh", "-c", "promtool check metrics <scrape >&2"), 0);
	return text;
}

TEST(metrics, spans_counters_and_totals_are_served_and_no_file_is_written)
{
	struct process *shop = shop_start(), *recorder = METRICS_START(shop, "-c", "*");
	const char *text;

	scrape(recorder, 0);
	process_ask(shop, "get 3 2000 /a");
	process_ask(shop, "depth 9");
	process_ask(shop, "depth -4");
	text = scrape(recorder, 14);
	assert_contains(text, DURATIONS "_bucket" HANDLE ",le=\"0.001\"} 0\n");
	assert_contains(text, DURATIONS "_bucket" HANDLE ",le=\"100\"} 3\n");
	assert_contains(text, DURATIONS "_bucket" HANDLE ",le=\"+Inf\"} 3\n");
	assert_contains(text, DURATIONS "_count" HANDLE "} 3\n");
	assert_contains(text, "\ntraceprobe_last_value{category=\"queue\",name=\"depth\"} -4\n");
	assert_contains(text, "\ntraceprobe_lost_total 0\n");
	process_finish(shop);
	assert_contains(process_expect(recorder, 0)->err.text, "metrics: 14 events, 0 lost");
	assert_text(RUN("find", "-name", "trace*")->out.text, "");
}

TEST(metrics, any_key_and_value_make_valid_labels_and_no_series_twice)
{
	struct process *shop = shop_start();
	struct process *recorder =
		METRICS_START(shop, "-o", "t.json", "--by", "path,statusCode,name,status-code,le");
	struct random random = { 1 };
	const char *text;

	process_ask(shop, "get 1 0 \"\\\xff");
	process_ask(shop, "get 1 0 \"\\\xfe");
	process_ask(shop, "twins");
	for (int i = 0; i < 100; i++) {
		char path[400] = "";

		for (size_t size = random_below(&random, sizeof(path)); size--;)
			path[size] = (char)('\n' + 1 + random_below(&random, 255 - '\n'));
		process_ask(shop, format("get 1 0 %s", path));
	}
	text = scrape(recorder, 412);
	assert_contains(text, DURATIONS "_count" HANDLE ",path=\"\\\"\\\\\uFFFD\","
					"status_code=\"200\",arg_name=\"handle\"} 2\n");
	assert_contains(text, "_count{category=\"http\",name=\"twin\",path=\"200\","
			      "arg_name=\"twin\"} 2\n");
	assert_totals(record_stop(recorder, "t.json"), 412, 0);
}

TEST(metrics, series_are_bounded_and_clients_that_stall_hold_up_nothing)
{
	struct process *shop = shop_start();
	struct process *recorder = METRICS_START(shop, "-c", "http", "--by", "path");
	const char *url = served_url(recorder, "metrics are at"), *text;
	static const char *const requests[] = { "", "GET /met", "GET /metrics HTTP/1.0\r\n\r\n",
						"\x16\x03\x01\r\n\r\n" };
	int clients[100];

	process_ask(shop, "paths 1500");
	process_await_error(recorder, "new ones count as \"(other)\"");
	for (size_t i = 0; i < 100; i++)
		clients[i] = served_connect(url, requests[i % 4]);
	process_ask(shop, "paths 100");
	text = scrape(recorder, 3200);
	cr_assert_eq(text_count(text, DURATIONS "_count"), 1001);
	assert_contains(text, DURATIONS "_count{category=\"\",name=\"(other)\"} 600\n");
	process_signal(recorder, SIGINT);
	process_expect(recorder, 0);
	for (size_t i = 0; i < 100; i++)
		close(clients[i]);
}

TEST(metrics, mistakes_are_named_before_the_command_runs)
{
	static const char *const addresses[] = {
		"", "web", "65536", "-1", "::1:80", "a:80x", "a:"
	};
	struct process *first = METRICS_START(shop_start(), "-c", "http");
	const char *taken = served_url(first, "metrics are at") + strlen("http://");
	struct process *second;

	for (size_t i = 0; i < sizeof(addresses) / sizeof(*addresses); i++)
		assert_refused(CLI("record", "--metrics", addresses[i], "true"), 2, "[HOST:]PORT");
	assert_refused(CLI("record", "--by", "path", "true"), 2, "--by labels");
	assert_refused(CLI("record", "--metrics", "0", "--keep", "2", "true"), 2, "add -o");
	assert_refused(CLI("record", "--metrics", "0", "--by", "Token", "--redact", "tok*", "-o",
			   "t.json", "true"),
		       2, "would publish what --redact hides");
	second = CLI("record", "--metrics", format("%.*s", (int)strcspn(taken, "/"), taken),
		     "touch", "ran");
	assert_refused(second, 1, "give --metrics another port");
	cr_assert(!file_exists("ran"));
}
