#include "write/http_client.h"

#include <sys/param.h>

#include "support/cleanup.h"
#include "support/clock.h"
#include "support/text.h"
#include "write/batch_gzip.h"
#include "write/bytes.h"
#include "write/escape.h"
#include "write/url.h"

#define LARGEST_ANSWER ((size_t)4 << 20) /* as OTLP's specification recommends */
#define DEFAULT_TIMEOUT_MS 10000
#define LONGEST_RETRY_AFTER_S 3600
#define MESSAGE_SHOWN 240

struct http_client {
	const struct libcurl *curl;
	const struct http_protocol *protocol;
	struct http_settings settings;
	struct url url;
	struct secrets secrets;
	char name[256];
	CURL *handle;
	CURLM *multi; /* has the handle while a try is under way */
	struct curl_slist *headers;
	struct batch_gzip *gzip; /* or NULL */
	ARRAY(char) answer;
	char curl_message[CURL_ERROR_SIZE];
	char cause[MESSAGE_SHOWN + 64];
};

static size_t take_answer(const char *data, size_t one, size_t size, void *context)
{
	struct http_client *client = context;

	if (client->answer.count + size > LARGEST_ANSWER ||
	    !ARRAY_RESERVE(client->answer, client->answer.count + size + one))
		return 0;
	put_bytes(client->answer.items + client->answer.count, data, size);
	client->answer.count += size;
	return size;
}

static bool add_header(struct http_client *client, const char *header)
{
	struct curl_slist *list = client->curl->slist_append(client->headers, header);

	client->headers = list ?: client->headers;
	return list;
}

static bool add_headers(struct http_client *client)
{
	/* "Expect:" spares each large request a round trip. */
	bool is_added = add_header(client, client->protocol->content_type_header) &&
			add_header(client, "Expect:") &&
			(!client->settings.gzip || add_header(client, "Content-Encoding: gzip"));

	ARRAY_EACH(header, client->settings.headers)
		is_added = is_added && add_header(client, *header) &&
			   secrets_add(&client->secrets, strchr(*header, ' ') + 1) &&
			   secrets_add(&client->secrets, strrchr(*header, ' ') + 1);
	return is_added;
}

#define SET(option, value) \
	(client->curl->easy_setopt(client->handle, CURLOPT_##option, value) == CURLE_OK)

/* libcurl verifies certificates, and follows no redirect, which could take the headers away. */
static bool set_options(struct http_client *client)
{
	const struct http_settings *settings = &client->settings;

	/* Or the system's authorities would count too. Not every TLS library has this folder. */
	if (settings->authority_file)
		(void)SET(CAPATH, NULL);
	return SET(CURLU, client->url.parsed) && SET(HTTPHEADER, client->headers) &&
	       SET(USERAGENT, "traceprobe/" TRACEPROBE_VERSION) && SET(NOSIGNAL, 1L) &&
	       SET(NETRC, (long)CURL_NETRC_OPTIONAL) && SET(TIMEOUT_MS, settings->timeout_ms) &&
	       SET(ERRORBUFFER, client->curl_message) && SET(WRITEFUNCTION, take_answer) &&
	       SET(WRITEDATA, client) && (!client->url.is_loopback || SET(PROXY, "")) &&
	       (!settings->authority_file || SET(CAINFO, settings->authority_file)) &&
	       SET(SSLCERT, settings->certificate_file) && SET(SSLKEY, settings->key_file);
}

static int set_up(struct http_client *client, const char *target, struct traceprobe_error *error)
{
	const struct http_protocol *protocol = client->protocol;
	struct http_settings *settings = &client->settings;
	int result;

	*settings = (struct http_settings){ strdup(target), .timeout_ms = DEFAULT_TIMEOUT_MS,
					    .gzip = true };
	if (!settings->url)
		return error_no_memory(error);
	result = protocol->configure ? protocol->configure(settings, error) : 0;
	if (result < 0)
		return result;
	client->curl = libcurl_load(error);
	if (!client->curl || (settings->gzip && !(client->gzip = batch_gzip_open(error))))
		return -ENOTSUP;
	url_show(settings->url, client->name, sizeof(client->name));
	if (!url_is_named_by(settings->url) ||
	    !url_parse(&client->url, client->curl, settings->url,
		       settings->is_url_whole ? NULL : protocol->default_path,
		       protocol->default_query, &client->secrets))
		return error_usage(
			error,
			"bad URL %s: write http://HOST:PORT/PATH, with %%XX for the signs in a password",
			client->name);
	client->handle = client->curl->easy_init();
	client->multi = client->curl->multi_init();
	return client->handle && client->multi && add_headers(client) && set_options(client)
		       ? 0
		       : error_no_memory(error);
}

struct http_client *http_client_open(const char *target, const struct http_protocol *protocol,
				     struct traceprobe_error *error)
{
	struct http_client *client = calloc(1, sizeof(*client));

	if (!client) {
		error_no_memory(error);
		return NULL;
	}
	client->protocol = protocol;
	if (set_up(client, target, error) == 0)
		return client;
	http_client_close(client);
	return NULL;
}

void http_client_close(struct http_client *client)
{
	if (client->curl) {
		client->curl->multi_remove_handle(client->multi, client->handle);
		client->curl->easy_cleanup(client->handle);
		client->curl->multi_cleanup(client->multi);
		client->curl->slist_free_all(client->headers);
		client->curl->url_cleanup(client->url.parsed);
	}
	ARRAY_EACH(header, client->settings.headers)
		free(*header);
	free(client->settings.headers.items);
	free(client->settings.url);
	secrets_free(&client->secrets);
	batch_gzip_close(client->gzip);
	free(client->answer.items);
	free(client);
}

const char *http_client_name(const struct http_client *client)
{
	return client->name;
}

const char *http_client_cause(const struct http_client *client)
{
	return *client->cause ? client->cause : "it has not answered yet";
}

uint64_t http_client_timeout_ns(const struct http_client *client)
{
	return (uint64_t)(client->settings.timeout_ms ?: DEFAULT_TIMEOUT_MS) * NS_PER_MS;
}

bool http_client_load(struct http_client *client, struct traceprobe_text body)
{
	*client->cause = '\0';
	return (!client->gzip || batch_gzip_compress(client->gzip, &body)) &&
	       SET(POSTFIELDS, NULL) && SET(POSTFIELDSIZE, (long)body.size) &&
	       SET(COPYPOSTFIELDS, body.data);
}

/* The message is the receiver's, which may quote what we sent. */
static void note_cause(struct http_client *client, long status, struct traceprobe_text message)
{
	AUTO_FREE char *whole = strndup(message.data ?: "", message.size);
	char shown[MESSAGE_SHOWN * ESCAPE_GROWTH + 1] = "";

	if (whole) {
		secrets_mask(&client->secrets, whole);
		message = (struct traceprobe_text){ whole,
						    MIN(strcspn(whole, "\r\n"), MESSAGE_SHOWN) };
		*escape_put(shown, message, ESCAPE_TERMINAL) = '\0';
	}
	if (status)
		snprintf(client->cause, sizeof(client->cause), "HTTP %ld%s%.*s", status,
			 *shown ? ": " : "", MESSAGE_SHOWN, shown);
	else
		snprintf(client->cause, sizeof(client->cause), "%.*s", MESSAGE_SHOWN, shown);
}

static enum http_outcome judge_failure(struct http_client *client, CURLcode code)
{
	note_cause(client, 0,
		   text_of(code == CURLE_WRITE_ERROR ? "its answer is larger than 4 MiB"
			   : *client->curl_message   ? client->curl_message
						     : client->curl->easy_strerror(code)));
	switch (code) {
	case CURLE_WRITE_ERROR:
		return HTTP_REFUSED;
	case CURLE_PEER_FAILED_VERIFICATION:
	case CURLE_SSL_CACERT_BADFILE:
	case CURLE_SSL_CERTPROBLEM:
	case CURLE_UNSUPPORTED_PROTOCOL:
		return HTTP_INSECURE;
	default:
		return HTTP_RETRY;
	}
}

static enum http_outcome judge_status(const struct http_client *client, long status)
{
	switch (status) {
	case 429:
	case 502:
	case 503:
	case 504:
		return HTTP_RETRY;
	case 500:
		return client->protocol->retries_internal_errors ? HTTP_RETRY : HTTP_REFUSED;
	case 401:
	case 403:
	case 404:
	case 405:
	case 415:
		return HTTP_HOPELESS;
	default:
		return status / 100 == 2   ? HTTP_TAKEN
		       : status / 100 == 3 ? HTTP_HOPELESS
					   : HTTP_REFUSED;
	}
}

static struct http_try judge_answer(struct http_client *client, struct traceprobe_text body)
{
	curl_off_t after_s = 0; /* libcurl reads both a number and a date */
	struct http_try try = { 0 };
	long status = 0;

	client->curl->easy_getinfo(client->handle, CURLINFO_RESPONSE_CODE, &status);
	client->curl->easy_getinfo(client->handle, CURLINFO_RETRY_AFTER, &after_s);
	try.outcome = judge_status(client, status);
	try.retry_after_ns = (uint64_t)MIN(MAX(after_s, 0), LONGEST_RETRY_AFTER_S) * NS_PER_S;
	if (client->protocol->read_answer)
		try.answer = client->protocol->read_answer(try.outcome == HTTP_TAKEN, body);
	else if (try.outcome != HTTP_TAKEN)
		try.answer.message = body;
	note_cause(client, status, try.answer.message);
	return try;
}

struct http_try http_client_try(struct http_client *client, int wait_ms)
{
	const struct libcurl *curl = client->curl;
	CURLMcode trouble = curl->multi_add_handle(client->multi, client->handle);
	struct traceprobe_text body;
	const CURLMsg *done;
	CURLcode code;
	int count;

	if (trouble == CURLM_ADDED_ALREADY)
		trouble = curl->multi_poll(client->multi, NULL, 0, wait_ms, NULL);
	trouble = trouble ?: curl->multi_perform(client->multi, &count);
	done = curl->multi_info_read(client->multi, &count);
	if (!done && !trouble)
		return (struct http_try){ .outcome = HTTP_UNDER_WAY };
	code = done ? done->data.result : CURLE_OUT_OF_MEMORY;
	curl->multi_remove_handle(client->multi, client->handle);
	body = (struct traceprobe_text){ client->answer.items, TAKE(client->answer.count, 0) };
	return code ? (struct http_try){ .outcome = judge_failure(client, code) }
		    : judge_answer(client, body);
}
