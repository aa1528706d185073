#include "write/http.h"

#include <sys/param.h>

#include "support/cleanup.h"
#include "support/clock.h"
#include "write/backoff.h"

#define LARGEST_REQUEST ((size_t)64 << 20) /* as OTLP's specification recommends */
#define PATIENCE_TIMEOUTS 3 /* how long a receiver may fail once the recording is over */
#define WARNING_INTERVAL_NS (60 * NS_PER_S)

enum topic {
	TOPIC_OUTAGE,
	TOPIC_DROP,
	TOPIC_REMARK,
	TOPIC_COUNT
};

struct http {
	struct http_client *client;
	const char *name;
	size_t batch_size;
	const struct warnings *warnings;

	bool has_batch, is_under_way;
	uint64_t batch_hits;
	struct backoff backoff;

	uint64_t warned_at_ns[TOPIC_COUNT];
	bool has_been_taken, has_told_of_outage;
	struct traceprobe_error refusal;
};

struct http *http_open(const char *target, const struct http_protocol *protocol,
		       const struct warnings *warnings, struct traceprobe_error *error)
{
	struct http_client *client = http_client_open(target, protocol, error);
	struct http *http = client ? malloc(sizeof(*http)) : NULL;

	if (http) {
		*http = (struct http){ client, http_client_name(client), protocol->batch_size,
				       .warnings = warnings };
	} else if (client) {
		http_client_close(client);
		error_no_memory(error);
	}
	return http;
}

const char *http_name(const struct http *http)
{
	return http->name;
}

size_t http_batch_size(const struct http *http)
{
	return http->batch_size;
}

static bool is_worth_telling(struct http *http, enum topic topic)
{
	uint64_t now_ns = clock_now();

	if (http->warned_at_ns[topic] && now_ns - http->warned_at_ns[topic] < WARNING_INTERVAL_NS)
		return false;
	http->warned_at_ns[topic] = now_ns;
	return true;
}

static void drop(struct destination *destination, uint64_t hits, const char *why, const char *cause)
{
	struct http *http = destination->http;

	destination->dropped_hits += hits;
	if (is_worth_telling(http, TOPIC_DROP))
		warnings_add(http->warnings, "events for %s count as lost: %s (%s)", http->name,
			     why, cause);
}

static void refuse(struct destination *destination, uint64_t hits, const char *cause)
{
	struct http *http = destination->http;

	if (!http->refusal.errnum)
		error_system(&http->refusal, EREMOTEIO, "%s did not take every batch (%s)",
			     http->name, cause);
	drop(destination, hits, "a batch was refused", cause);
}

static void count_taken(struct destination *destination, struct http_answer answer,
			const char *cause)
{
	struct http *http = destination->http;
	uint64_t rejected = MIN(answer.rejected_hits, http->batch_hits);

	if (TAKE(http->has_told_of_outage, false))
		warnings_add(http->warnings, "%s takes events again", http->name);
	http->has_been_taken = true;
	destination->saved_hits += http->batch_hits - rejected;
	if (rejected)
		drop(destination, rejected, "part of a batch was rejected", cause);
	else if (answer.message.size && is_worth_telling(http, TOPIC_REMARK))
		warnings_add(http->warnings, "%s took a batch, with a warning (%s)", http->name,
			     cause);
}

static int conclude(struct destination *destination, struct http_try try,
		    struct traceprobe_error *error)
{
	struct http *http = destination->http;
	const char *cause = http_client_cause(http->client);

	if (try.outcome >= HTTP_HOPELESS && !http->has_been_taken)
		return error_system(
			error, EREMOTEIO,
			"cannot send to %s (%s): check the URL, the credentials and the certificate",
			http->name, cause);
	if (try.outcome == HTTP_RETRY || try.outcome == HTTP_INSECURE) {
		backoff_fail(&http->backoff, try.retry_after_ns);
		if (!is_worth_telling(http, TOPIC_OUTAGE))
			return 0;
		http->has_told_of_outage = true;
		warnings_add(http->warnings,
			     "%s takes no events (%s): they wait, and are sent again", http->name,
			     cause);
		return 0;
	}
	http->has_batch = false;
	http->backoff = (struct backoff){ 0 };
	if (try.outcome == HTTP_TAKEN)
		count_taken(destination, try.answer, cause);
	else
		refuse(destination, http->batch_hits, cause);
	return 0;
}

/* Works on the batch in hand until it is taken or refused, or the backlog has no room. */
static int deliver(struct destination *destination, struct traceprobe_error *error)
{
	struct http *http = destination->http;
	uint64_t patience_ns = PATIENCE_TIMEOUTS * http_client_timeout_ns(http->client);
	bool is_hurried = false;
	int result = 0;

	while (http->has_batch && !is_hurried && !result) {
		enum backoff_verdict verdict =
			http->is_under_way
				? BACKOFF_TRY
				: backoff_wait(&http->backoff, destination->urgency, patience_ns);
		struct http_try try;

		if (verdict == BACKOFF_SKIP)
			break;
		if (verdict == BACKOFF_GIVE_UP)
			return error_system(
				error, ETIMEDOUT,
				"cannot send to %s (%s), and gave it up: start the receiver, or write a file",
				http->name, http_client_cause(http->client));
		is_hurried = destination->urgency && *destination->urgency == URGENCY_NO_ROOM;
		try = http_client_try(http->client, is_hurried ? 0 : URGENCY_POLL_MS);
		http->is_under_way = try.outcome == HTTP_UNDER_WAY;
		if (!http->is_under_way)
			result = conclude(destination, try, error);
	}
	return result;
}

int http_post(struct destination *destination, struct traceprobe_text body, uint64_t hits,
	      struct traceprobe_error *error)
{
	struct http *http = destination->http;
	int result = deliver(destination, error);

	if (result < 0 || !body.size)
		return result;
	if (http->has_batch) {
		drop(destination, hits, "there is no room for more to wait in TMPDIR",
		     http_client_cause(http->client));
		return 0;
	}
	if (body.size > LARGEST_REQUEST) {
		refuse(destination, hits, "it is larger than 64 MiB, and was not sent");
		return 0;
	}
	if (!http_client_load(http->client, body))
		return error_no_memory(error);
	http->has_batch = true;
	http->batch_hits = hits;
	return deliver(destination, error);
}

int http_close(struct http *http, struct traceprobe_error *error)
{
	int result = http ? -http->refusal.errnum : 0;

	if (!http)
		return 0;
	if (result && error)
		*error = http->refusal;
	http_client_close(http->client);
	free(http);
	return result;
}
