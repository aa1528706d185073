#include "metrics/metrics.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "clock.h"
#include "http/server.h"
#include "message.h"
#include "metrics/exposition.h"
#include "must.h"
#include "record/view.h"
#include "support/cleanup.h"

/* Of spans, of counters and of instants, each. */
#define MOST_GROUPS 1000
/* A text is served again for this many times as long as it took to make, whoever asks. */
#define REUSE_FACTOR 20

struct metrics {
	struct record_view view;
	struct traceprobe_session *session;
	struct tally *tally;
	struct http_address address;
	struct http_server *server;
	uint64_t stale_at_ns;
	bool told_of_limit;
};

static struct traceprobe_session_status status_of(const struct metrics *metrics)
{
	struct traceprobe_session_status status = { .size = sizeof(status) };

	traceprobe_session_get_status(metrics->session, &status);
	return status;
}

static void refresh(void *context)
{
	struct metrics *metrics = context;
	uint64_t began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	struct traceprobe_session_status status;
	char *text;
	size_t size;
	FILE *to;

	if (clock_ns(CLOCK_MONOTONIC) < metrics->stale_at_ns)
		return;
	status = status_of(metrics);
	to = must_have(open_memstream(&text, &size));
	exposition_write(to, metrics->tally, &status);
	must_have(fclose(to) || metrics->tally->arena.exhausted ? NULL : text);
	http_server_set_text(metrics->server, text, size);
	metrics->stale_at_ns = clock_ns(CLOCK_MONOTONIC) +
			       REUSE_FACTOR * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns);
}

static int metrics_open(struct record_view *view, struct traceprobe_session *session)
{
	struct metrics *metrics = (struct metrics *)view;
	const struct http_resource resource = { "/metrics", EXPOSITION_TYPE, .refresh = refresh,
						.context = metrics };
	const char *host = metrics->address.host;
	struct traceprobe_error error;

	metrics->session = session;
	if (traceprobe_session_listen(session, NULL, tally_take, metrics->tally, &error) < 0)
		return message_failure(&error);
	metrics->server =
		http_server_open(&metrics->address, &resource, "give --metrics another port");
	if (!metrics->server)
		return EXIT_FAILURE;
	view->fd = http_server_fd(metrics->server);
	message_print("metrics are at http://%s%s%s:%u/metrics", strchr(host, ':') ? "[" : "", host,
		      strchr(host, ':') ? "]" : "", metrics->address.port);
	return 0;
}

static void metrics_update(struct record_view *view)
{
	struct metrics *metrics = (struct metrics *)view;

	http_server_serve(metrics->server, 0);
	if (metrics->tally->spans.count > MOST_GROUPS && !TAKE(metrics->told_of_limit, true))
		message_print("--metrics: past %d groups of spans, new ones count as \"(other)\": "
			      "try --normalize, or a --by with fewer values",
			      MOST_GROUPS);
}

static void metrics_finish(struct record_view *view)
{
	struct metrics *metrics = (struct metrics *)view;
	struct traceprobe_session_status status = status_of(metrics);

	message_print("metrics: %" PRIu64 " events, %" PRIu64 " lost; scrapes: %" PRIu64,
		      status.events, status.lost, http_server_sent(metrics->server));
	http_server_close(TAKE(metrics->server, NULL));
}

static int refuse_redacted_keys(const struct record_options *options)
{
	for (uint32_t i = 0; i < options->by.count; i++) {
		struct traceprobe_text text = options->by.fields[i].key;
		AUTO_FREE char *key = must_format("%.*s", (int)text.size, text.data);

		for (size_t j = 0; j < options->redact.count; j++)
			if (!fnmatch(options->redact.items[j], key, FNM_CASEFOLD))
				return message_usage("record",
						     "--by %s would publish what --redact hides: "
						     "leave one of them out",
						     key);
	}
	return 0;
}

int metrics_record(const struct record_options *options)
{
	struct metrics metrics = { .view = { metrics_open, metrics_update, metrics_finish, -1 } };
	int status = refuse_redacted_keys(options);

	if (status)
		return status;
	if (!http_address_parse(&metrics.address, options->metrics))
		return message_usage("record",
				     "--metrics takes [HOST:]PORT, such as 9464, 0.0.0.0:9464 or "
				     "[::]:9464, not \"%s\"",
				     options->metrics);
	metrics.tally = must_have(tally_new(&(struct tally_options){
		.by = options->by, .normalize = options->normalize, .group_limit = MOST_GROUPS }));
	status = record_run(options, &metrics.view);
	http_server_close(metrics.server);
	tally_free(metrics.tally);
	return status;
}
