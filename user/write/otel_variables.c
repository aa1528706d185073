#include "write/otel_variables.h"

#include <ctype.h>
#include <fnmatch.h>
#include <limits.h>
#include <string.h>

#include "support/cleanup.h"
#include "write/url.h"

#define PREFIX "OTEL_EXPORTER_OTLP_"
#define DEFAULT_ENDPOINT "http://localhost:4318"
#define HEADER_NAME "+([-!#$%&'*+.^_`|~0-9A-Za-z])"

/* The name of the variable that applies. */
#define VARIABLE(name) (value_of(PREFIX "TRACES_" name) ? PREFIX "TRACES_" name : PREFIX name)

/* An empty variable counts as not set. */
static const char *value_of(const char *variable)
{
	const char *value = secure_getenv(variable);

	return value && *value ? value : NULL;
}

static char *trim(char *text)
{
	size_t size = strlen(text);

	while (size && isspace((unsigned char)text[size - 1]))
		text[--size] = '\0';
	return text + strspn(text, " \t\r\n");
}

int otel_pairs_read(struct otel_pairs *pairs, const char *variable, struct traceprobe_error *error)
{
	pairs->text = strdup(value_of(variable) ?: "");
	if (!pairs->text)
		return error_no_memory(error);
	for (char *rest = pairs->text, *value; (value = strsep(&rest, ","));) {
		char *key = trim(strsep(&value, "="));

		if (!*key && !value)
			continue;
		value = value ? trim(value) : NULL;
		if (!*key || !value || !url_unescape(key) || !url_unescape(value))
			return error_usage(
				error,
				"entry %zu of %s is malformed: write KEY=VALUE,KEY=VALUE, with %%2C for a comma and %%25 for a percent sign",
				pairs->list.count + 1, variable);
		if (!ARRAY_PUSH(pairs->list, (struct otel_pair){ key, value }))
			return error_no_memory(error);
	}
	return 0;
}

void otel_pairs_free(struct otel_pairs *pairs)
{
	free(pairs->list.items);
	free(pairs->text);
}

const char *otel_pairs_find(const struct otel_pairs *pairs, const char *key)
{
	const char *value = NULL;

	ARRAY_EACH(pair, pairs->list)
		if (!strcmp(pair->key, key))
			value = pair->value;
	return value;
}

static int take_headers(struct http_settings *settings, struct traceprobe_error *error)
{
	struct otel_pairs pairs __attribute__((cleanup(otel_pairs_free))) = { 0 };
	int result = otel_pairs_read(&pairs, VARIABLE("HEADERS"), error);

	if (result < 0)
		return result;
	ARRAY_EACH(pair, pairs.list) {
		char *header;

		if (fnmatch(HEADER_NAME, pair->key, FNM_EXTMATCH) != 0 ||
		    strpbrk(pair->value, "\r\n"))
			return error_usage(
				error,
				"entry %td of %s cannot be an HTTP header: write NAME=VALUE, on one line",
				pair - pairs.list.items + 1, VARIABLE("HEADERS"));
		if (!ARRAY_RESERVE(settings->headers, settings->headers.count + 1) ||
		    asprintf(&header, "%s: %s", pair->key, pair->value) < 0)
			return error_no_memory(error);
		settings->headers.items[settings->headers.count++] = header;
	}
	return 0;
}

/* The endpoint for traces is a whole URL. The one for all signals is a base. */
static int take_endpoint(struct http_settings *settings, struct traceprobe_error *error)
{
	const char *whole = value_of(PREFIX "TRACES_ENDPOINT"),
		   *protocol = value_of(VARIABLE("PROTOCOL"));
	AUTO_FREE char *copy = strdup(whole ?: value_of(PREFIX "ENDPOINT") ?: DEFAULT_ENDPOINT);
	const char *given = copy ? trim(copy) : "";
	size_t size = strcspn(given, "?");
	char *url;

	if (protocol && !strncasecmp(protocol, "grpc", strlen("grpc")))
		return error_usage(
			error,
			"%s asks for gRPC, and traceprobe sends OTLP over HTTP: give -o the receiver's HTTP port, usually 4318",
			VARIABLE("PROTOCOL"));
	if (!copy || asprintf(&url, "%.*s%s%s", (int)size, given,
			      whole			       ? ""
			      : size && given[size - 1] == '/' ? "v1/traces"
							       : "/v1/traces",
			      given + size) < 0)
		return error_no_memory(error);
	free(settings->url);
	settings->url = url;
	settings->is_url_whole = whole;
	return 0;
}

static int take_file(const char *variable, const char **file, struct traceprobe_error *error)
{
	*file = value_of(variable);
	if (*file && eaccess(*file, R_OK) < 0)
		return error_system(error, errno, "cannot read the file that %s names: %m",
				    variable);
	return 0;
}

static int take_timeout_and_compression(struct http_settings *settings,
					struct traceprobe_error *error)
{
	const char *timeout = value_of(VARIABLE("TIMEOUT")),
		   *compression = value_of(VARIABLE("COMPRESSION")) ?: "gzip";
	const int flags = FNM_EXTMATCH | FNM_CASEFOLD;

	if (timeout)
		settings->timeout_ms = strtol(timeout, NULL, 10);
	if ((timeout && fnmatch("*([[:space:]])+([0-9])*([[:space:]])", timeout, flags) != 0) ||
	    settings->timeout_ms > INT_MAX)
		return error_usage(error, "%s is not a number of milliseconds",
				   VARIABLE("TIMEOUT"));
	if (fnmatch("*([[:space:]])@(gzip|none)*([[:space:]])", compression, flags) != 0)
		return error_usage(error, "%s is neither gzip nor none", VARIABLE("COMPRESSION"));
	settings->gzip = strcasestr(compression, "gzip");
	return 0;
}

int otel_configure_http(struct http_settings *settings, struct traceprobe_error *error)
{
	/* A fault in these should stop the start, and not the first batch. */
	struct otel_pairs resource __attribute__((cleanup(otel_pairs_free))) = { 0 };

	return (strcasecmp(settings->url, URL_FROM_ENVIRONMENT) ? 0 : take_endpoint(settings, error)) ?:
	       otel_pairs_read(&resource, OTEL_RESOURCE_VARIABLE, error) ?: take_headers(settings, error) ?:
	       take_timeout_and_compression(settings, error) ?:
	       take_file(VARIABLE("CERTIFICATE"), &settings->authority_file, error) ?:
	       take_file(VARIABLE("CLIENT_CERTIFICATE"), &settings->certificate_file, error) ?:
	       take_file(VARIABLE("CLIENT_KEY"), &settings->key_file, error);
}
