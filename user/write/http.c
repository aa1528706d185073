#include "write/http.h"

#include <sys/param.h>

#include "support/cleanup.h"
#include "support/clock.h"
#include "support/text.h"
#include "write/backoff.h"
#include "write/batch_gzip.h"
#include "write/bytes.h"
#include "write/escape.h"
#include "write/url.h"

/* The limits that OTLP's specification recommends. */
#define LARGEST_REQUEST ((size_t)64 << 20)
#define LARGEST_ANSWER ((size_t)4 << 20)

#define DEFAULT_TIMEOUT_MS 10000
#define PATIENCE_TIMEOUTS 3	    /* how long a receiver may fail once the recording is over */
#define HURRIED_TIMEOUT_NS NS_PER_S /* while the collector waits for us */
#define LONGEST_RETRY_AFTER_S 3600
#define WARNING_INTERVAL_NS (60 * NS_PER_S)
#define MESSAGE_SHOWN 240

enum outcome {
	TAKEN,
	RETRY,
	REFUSED,  /* this batch */
	HOPELESS, /* and all others, if none has yet been taken */
};

enum topic {
	TOPIC_OUTAGE,
	TOPIC_DROP,
	TOPIC_REMARK,
	TOPIC_COUNT
};

struct http {
	const struct libcurl *curl;
	const struct http_protocol *protocol;
	const struct warnings *warnings;
	struct http_settings settings;
	struct url url;
	struct secrets secrets;
	char name[256];
	CURL *handle;
	struct curl_slist *headers;
	struct batch_gzip *gzip; /* or NULL */
	ARRAY(char) answer;

	struct backoff backoff;
	const _Atomic enum urgency *urgency;
	uint64_t sent_at_ns, warned_at_ns[TOPIC_COUNT];
	bool has_been_taken, has_told_of_outage;
	char curl_message[CURL_ERROR_SIZE];
	char cause[MESSAGE_SHOWN + 64]; /* what the latest try came to */
	struct traceprobe_error refusal;
};

static size_t take_answer(const char *data, size_t one, size_t size, void *context)
{
	struct http *http = context;

	if (http->answer.count + size > LARGEST_ANSWER ||
	    !ARRAY_RESERVE(http->answer, http->answer.count + size + one))
		return 0;
	put_bytes(http->answer.items + http->answer.count, data, size);
	http->answer.count += size;
	return size;
}

static int is_to_be_aborted(void *context, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
			    curl_off_t sent)
{
	const struct http *http = context;

	(void)to_get, (void)got, (void)to_send, (void)sent;
	return http->urgency && *http->urgency == URGENCY_NO_ROOM &&
	       clock_now() - http->sent_at_ns > HURRIED_TIMEOUT_NS;
}

static bool add_header(struct http *http, const char *header)
{
	struct curl_slist *list = http->curl->slist_append(http->headers, header);

	http->headers = list ?: http->headers;
	return list;
}

static bool add_headers(struct http *http)
{
	/* "Expect:" spares each large request a round trip. */
	bool is_added = add_header(http, http->protocol->content_type_header) &&
			add_header(http, "Expect:") &&
			(!http->settings.gzip || add_header(http, "Content-Encoding: gzip"));

	ARRAY_EACH(header, http->settings.headers)
		is_added = is_added && add_header(http, *header) &&
			   secrets_add(&http->secrets, strchr(*header, ' ') + 1) &&
			   secrets_add(&http->secrets, strrchr(*header, ' ') + 1);
	return is_added;
}

#define SET(option, value) \
	(http->curl->easy_setopt(http->handle, CURLOPT_##option, value) == CURLE_OK)

/* Certificates are verified, and redirects, which could take the headers elsewhere, not followed.
 */
static bool set_options(struct http *http)
{
	const struct http_settings *settings = &http->settings;

	return SET(CURLU, http->url.parsed) && SET(HTTPHEADER, http->headers) &&
	       SET(USERAGENT, "traceprobe/" TRACEPROBE_VERSION) && SET(NOSIGNAL, 1L) &&
	       SET(NETRC, (long)CURL_NETRC_OPTIONAL) && SET(TIMEOUT_MS, settings->timeout_ms) &&
	       SET(ERRORBUFFER, http->curl_message) && SET(WRITEFUNCTION, take_answer) &&
	       SET(WRITEDATA, http) && SET(XFERINFOFUNCTION, is_to_be_aborted) &&
	       SET(XFERINFODATA, http) && SET(NOPROGRESS, 0L) &&
	       (!http->url.is_loopback || SET(PROXY, "")) &&
	       (!settings->authority_file || SET(CAINFO, settings->authority_file)) &&
	       SET(SSLCERT, settings->certificate_file) && SET(SSLKEY, settings->key_file);
}

static int set_up(struct http *http, const char *target, struct traceprobe_error *error)
{
	const struct http_protocol *protocol = http->protocol;
	struct http_settings *settings = &http->settings;
	int result;

	*settings = (struct http_settings){ strdup(target), .timeout_ms = DEFAULT_TIMEOUT_MS,
					    .gzip = true };
	if (!settings->url)
		return error_no_memory(error);
	result = protocol->configure ? protocol->configure(settings, error) : 0;
	if (result < 0)
		return result;
	http->curl = libcurl_load(error);
	if (!http->curl || (settings->gzip && !(http->gzip = batch_gzip_open(error))))
		return -ENOTSUP;
	url_show(settings->url, http->name, sizeof(http->name));
	if (!url_is_named_by(settings->url) ||
	    !url_parse(&http->url, http->curl, settings->url, protocol->default_path,
		       protocol->default_query, &http->secrets))
		return error_usage(
			error,
			"bad URL %s: write http://HOST:PORT/PATH, with %%XX for the signs in a password",
			http->name);
	http->handle = http->curl->easy_init();
	return http->handle && add_headers(http) && set_options(http) ? 0 : error_no_memory(error);
}

struct http *http_open(const char *target, const struct http_protocol *protocol,
		       const struct warnings *warnings, struct traceprobe_error *error)
{
	struct http *http = calloc(1, sizeof(*http));

	if (!http) {
		error_no_memory(error);
		return NULL;
	}
	http->protocol = protocol;
	http->warnings = warnings;
	if (set_up(http, target, error) == 0)
		return http;
	http_close(http, NULL);
	return NULL;
}

const char *http_name(const struct http *http)
{
	return http->name;
}

size_t http_batch_size(const struct http *http)
{
	return http->protocol->batch_size;
}

/* The message is the receiver's, which may quote what we sent. */
static void note_cause(struct http *http, long status, struct traceprobe_text message)
{
	AUTO_FREE char *whole = strndup(message.data ?: "", message.size);
	char shown[MESSAGE_SHOWN * ESCAPE_GROWTH + 1] = "";

	if (whole) {
		secrets_mask(&http->secrets, whole);
		message = (struct traceprobe_text){ whole,
						    MIN(strcspn(whole, "\r\n"), MESSAGE_SHOWN) };
		*escape_put(shown, message, ESCAPE_TERMINAL) = '\0';
	}
	if (status)
		snprintf(http->cause, sizeof(http->cause), "HTTP %ld%s%.*s", status,
			 *shown ? ": " : "", MESSAGE_SHOWN, shown);
	else
		snprintf(http->cause, sizeof(http->cause), "%.*s", MESSAGE_SHOWN, shown);
}

static enum outcome judge_failure(struct http *http, CURLcode code)
{
	note_cause(http, 0,
		   text_of(code == CURLE_WRITE_ERROR ? "its answer is larger than 4 MiB"
			   : *http->curl_message     ? http->curl_message
						     : http->curl->easy_strerror(code)));
	switch (code) {
	case CURLE_WRITE_ERROR:
		return REFUSED;
	case CURLE_PEER_FAILED_VERIFICATION:
	case CURLE_SSL_CACERT_BADFILE:
	case CURLE_SSL_CERTPROBLEM:
	case CURLE_UNSUPPORTED_PROTOCOL:
		return http->has_been_taken ? RETRY : HOPELESS;
	default:
		return RETRY;
	}
}

static enum outcome judge_status(const struct http *http, long status)
{
	switch (status) {
	case 429:
	case 502:
	case 503:
	case 504:
		return RETRY;
	case 500:
		return http->protocol->retries_internal_errors ? RETRY : REFUSED;
	case 401:
	case 403:
	case 404:
	case 405:
	case 415:
		return HOPELESS;
	default:
		return status / 100 == 2 ? TAKEN : status / 100 == 3 ? HOPELESS : REFUSED;
	}
}

static enum outcome try_once(struct http *http, struct traceprobe_text body,
			     struct http_answer *answer)
{
	curl_off_t retry_after_s = 0;
	enum outcome outcome;
	long status = 0;
	CURLcode code;

	http->answer.count = 0;
	http->sent_at_ns = clock_now();
	code = SET(POSTFIELDSIZE, (long)body.size) && SET(POSTFIELDS, body.data)
		       ? http->curl->easy_perform(http->handle)
		       : CURLE_OUT_OF_MEMORY;
	if (code == CURLE_OK) {
		http->curl->easy_getinfo(http->handle, CURLINFO_RESPONSE_CODE, &status);
		http->curl->easy_getinfo(http->handle, CURLINFO_RETRY_AFTER, &retry_after_s);
		outcome = judge_status(http, status);
		body = (struct traceprobe_text){ http->answer.items, http->answer.count };
		*answer = http->protocol->read_answer
				  ? http->protocol->read_answer(outcome == TAKEN, body)
				  : (struct http_answer){ .message = outcome == TAKEN ? TEXT("")
										      : body };
		note_cause(http, status, answer->message);
	} else {
		outcome = judge_failure(http, code);
	}
	if (outcome == RETRY)
		backoff_fail(&http->backoff,
			     (uint64_t)MIN(MAX(retry_after_s, 0), LONGEST_RETRY_AFTER_S) *
				     NS_PER_S);
	else
		http->backoff = (struct backoff){ 0 };
	return outcome;
}

static bool is_worth_telling(struct http *http, enum topic topic)
{
	uint64_t now_ns = clock_now();

	if (http->warned_at_ns[topic] && now_ns - http->warned_at_ns[topic] < WARNING_INTERVAL_NS)
		return false;
	http->warned_at_ns[topic] = now_ns;
	return true;
}

static int drop(struct destination *destination, uint64_t hits, const char *why)
{
	struct http *http = destination->http;

	destination->dropped_hits += hits;
	if (is_worth_telling(http, TOPIC_DROP))
		warnings_add(http->warnings, "events for %s count as lost: %s (%s)", http->name,
			     why, http->cause);
	return 0;
}

static int refuse(struct destination *destination, uint64_t hits)
{
	struct http *http = destination->http;

	if (!http->refusal.errnum)
		error_system(&http->refusal, EREMOTEIO, "%s did not take every batch (%s)",
			     http->name, http->cause);
	return drop(destination, hits, "a batch was refused");
}

static int count_taken(struct destination *destination, uint64_t hits, struct http_answer answer)
{
	struct http *http = destination->http;
	uint64_t rejected = MIN(answer.rejected_hits, hits);

	if (TAKE(http->has_told_of_outage, false))
		warnings_add(http->warnings, "%s takes events again", http->name);
	http->has_been_taken = true;
	destination->saved_hits += hits - rejected;
	if (rejected)
		return drop(destination, rejected, "part of a batch was rejected");
	if (answer.message.size && is_worth_telling(http, TOPIC_REMARK))
		warnings_add(http->warnings, "%s took a batch, with a warning (%s)", http->name,
			     http->cause);
	return 0;
}

static int deliver(struct destination *destination, struct traceprobe_text body, uint64_t hits,
		   struct traceprobe_error *error)
{
	struct http *http = destination->http;
	uint64_t patience_ns = (uint64_t)(http->settings.timeout_ms ?: DEFAULT_TIMEOUT_MS) *
			       PATIENCE_TIMEOUTS * NS_PER_MS;
	enum backoff_verdict verdict;

	while ((verdict = backoff_wait(&http->backoff, http->urgency, patience_ns)) ==
	       BACKOFF_TRY) {
		struct http_answer answer = { 0 };
		enum outcome outcome = try_once(http, body, &answer);

		if (outcome == TAKEN)
			return count_taken(destination, hits, answer);
		if (outcome == HOPELESS && !http->has_been_taken)
			return error_system(
				error, EREMOTEIO,
				"cannot send to %s (%s): check the URL, the credentials and the certificate",
				http->name, http->cause);
		if (outcome != RETRY)
			return refuse(destination, hits);
		if (!is_worth_telling(http, TOPIC_OUTAGE))
			continue;
		http->has_told_of_outage = true;
		warnings_add(http->warnings,
			     "%s takes no events (%s): they wait, and are sent again", http->name,
			     http->cause);
	}
	if (verdict == BACKOFF_SKIP)
		return drop(destination, hits, "there is no room for more to wait in TMPDIR");
	return error_system(
		error, ETIMEDOUT,
		"cannot send to %s (%s), and gave it up: start the receiver, or write a file",
		http->name, http->cause);
}

int http_post(struct destination *destination, struct traceprobe_text body, uint64_t hits,
	      struct traceprobe_error *error)
{
	struct http *http = destination->http;

	http->urgency = destination->urgency;
	if (body.size > LARGEST_REQUEST) {
		note_cause(http, 0, TEXT("it is larger than 64 MiB, and was not sent"));
		return refuse(destination, hits);
	}
	if (http->gzip && !batch_gzip_compress(http->gzip, &body))
		return error_no_memory(error);
	return deliver(destination, body, hits, error);
}

int http_close(struct http *http, struct traceprobe_error *error)
{
	int result = http ? -http->refusal.errnum : 0;

	if (!http)
		return 0;
	if (result && error)
		*error = http->refusal;
	if (http->curl) {
		http->curl->easy_cleanup(http->handle);
		http->curl->slist_free_all(http->headers);
		http->curl->url_cleanup(http->url.parsed);
	}
	ARRAY_EACH(header, http->settings.headers)
		free(*header);
	free(http->settings.headers.items);
	free(http->settings.url);
	secrets_free(&http->secrets);
	batch_gzip_close(http->gzip);
	free(http->answer.items);
	free(http);
	return result;
}
