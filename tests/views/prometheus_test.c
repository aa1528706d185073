/* A real Prometheus scrapes record --metrics. */
#include <math.h>
#include <stdlib.h>

#include "served.h"

#define BUCKETS "traceprobe_span_duration_seconds_bucket{name='handle',path='/a'}"

/* Returns its URL. */
static const char *prometheus_start(const char *metrics_url)
{
	const char *target = metrics_url + strlen("http://"),
		   *opening = "\"Listening on\" address=";
	struct process *server;
	const char *address;

	require_program("prometheus");
	file_write_text("prometheus.yml", format("scrape_configs:\n"
						 "- job_name: traceprobe\n"
						 "  scrape_interval: 1s\n"
						 "  static_configs: [{targets: ['%.*s']}]\n",
						 (int)strcspn(target, "/"), target));
	server = START("prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data",
		       "--web.listen-address=127.0.0.1:0");
	process_await_error(server, "Server is ready");
	process_await_error(server, opening);
	address = strstr(server->err.text, opening) + strlen(opening);
	return format("http://%.*s", (int)strcspn(address, " \n"), address);
}

/* NAN while there is no answer. */
static double ask(const char *prometheus, const char *query)
{
	struct process *curl = CURL("-f", "--data-urlencode", format("query=%s", query),
				    format("%s/api/v1/query", prometheus));
	const char *value;
	double time;

	if (json_unpack(json_parse(process_expect(curl, 0)->out.text), "{s:{s:[{s:[Fs]}]}}", "data",
			"result", "value", &time, &value))
		return NAN;
	return strtod(value, NULL);
}

/* Buckets end at 1, 2.5 and 5 of each power of ten, so a third of that is about one. */
static void assert_within_a_bucket(double theirs, int percent, const json_t *row)
{
	double ours = (double)event_int(row, format("p%d_ns", percent)) / 1e9;

	cr_assert(fmax(theirs / ours, ours / theirs) <= 2.5, "p%d is %g s, but report has %g s",
		  percent, theirs, ours);
}

TEST(prometheus, its_quantiles_agree_with_report_to_within_a_bucket)
{
	struct process *shop = shop_start();
	struct process *recorder = RECORD_START("-p", shop->id, "-c", "http,queue", "--metrics",
						"0", "--by", "path", "-o", "t.tpr");
	const char *prometheus = prometheus_start(served_url(recorder, "metrics are at"));
	uint64_t deadline = 0;
	const json_t *row;

	process_ask(shop, "get 970 1200 /a");
	process_ask(shop, "get 30 30000 /a");
	process_ask(shop, "depth 12");
	while (ask(prometheus, "traceprobe_events_total") != 2001)
		test_retry(&deadline, "a scrape of every event");
	cr_assert_eq(ask(prometheus, "traceprobe_span_duration_seconds_count{path='/a'}"), 1000);
	cr_assert_eq(ask(prometheus, "traceprobe_last_value{name='depth'}"), 12);
	cr_assert_eq(ask(prometheus, "traceprobe_lost_total"), 0);
	/* Before the recorder ends, as a failed scrape makes every series stale. */
	double total_s = ask(prometheus, "traceprobe_span_duration_seconds_sum");
	double p50 = ask(prometheus, "histogram_quantile(0.50, " BUCKETS ")");
	double p99 = ask(prometheus, "histogram_quantile(0.99, " BUCKETS ")");

	process_finish(shop);
	process_expect(recorder, 0);
	row = json_array_get(
		json_object_get(json_parse(CLI("report", "--json", "t.tpr")->out.text), "spans"),
		0);
	cr_assert_eq(llround(total_s * 1e9), event_int(row, "total_ns"));
	assert_within_a_bucket(p50, 50, row);
	assert_within_a_bucket(p99, 99, row);
}
