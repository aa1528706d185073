#include "write/url.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "support/cleanup.h"

/* A shorter one is in every message by chance. */
#define SHORTEST_SECRET 3

bool url_is_named_by(const char *target)
{
	return !fnmatch("@(http?(s)://*|" URL_FROM_ENVIRONMENT ")", target,
			FNM_EXTMATCH | FNM_CASEFOLD);
}

void url_show(const char *target, char *shown, size_t size)
{
	const char *scheme_end = strstr(target, "://"),
		   *start = scheme_end ? scheme_end + 3 : target;
	const char *end = start + strcspn(start, "?#"), *at = strrchr(start, '@');
	const char *host = at ? at + 1 : start;

	/* An @ after a ? may end a password that has a ?, or be in one that is in the query. */
	if (host > end)
		snprintf(shown, size, "%.*s...", (int)(start - target), target);
	else
		snprintf(shown, size, "%.*s%.*s", (int)(start - target), target, (int)(end - host),
			 host);
}

bool url_unescape(char *text)
{
	char *to = text;

	for (; *text; text++, to++) {
		*to = *text;
		if (*text != '%')
			continue;
		if (!isxdigit((unsigned char)text[1]) || !isxdigit((unsigned char)text[2]))
			return false;
		*to = (char)strtol((char[]){ text[1], text[2], 0 }, NULL, 16);
		if (!*to)
			return false;
		text += 2;
	}
	*to = '\0';
	return true;
}

bool secrets_add(struct secrets *secrets, const char *text)
{
	if (strlen(text) < SHORTEST_SECRET)
		return true;
	return ARRAY_PUSH(secrets->texts, strdup(text)) &&
	       secrets->texts.items[secrets->texts.count - 1];
}

void secrets_mask(const struct secrets *secrets, char *message)
{
	/* A server may quote the header that libcurl made of a user and a password. */
	char *basic = strstr(message, "Basic ");

	ARRAY_EACH(secret, secrets->texts)
		for (char *at = message; (at = strstr(at, *secret)); at += strlen(*secret))
			memset(at, '*', strlen(*secret));
	if (basic)
		*basic = '\0';
}

void secrets_free(struct secrets *secrets)
{
	ARRAY_EACH(secret, secrets->texts)
		free(*secret);
	free(secrets->texts.items);
}

/* The caller's to free. Empty if the URL has no such part, and NULL if memory ran out. */
static char *part_of(const struct url *url, const struct libcurl *curl, CURLUPart which)
{
	char *part = NULL, *copy;

	curl->url_get(url->parsed, which, &part, 0);
	copy = strdup(part ?: "");
	curl->free(part);
	return copy;
}

static bool hide(struct secrets *secrets, char *escaped)
{
	return secrets_add(secrets, escaped) &&
	       (!url_unescape(escaped) || secrets_add(secrets, escaped));
}

static bool hide_credentials(const struct url *url, const struct libcurl *curl,
			     struct secrets *secrets)
{
	AUTO_FREE char *password = part_of(url, curl, CURLUPART_PASSWORD);
	AUTO_FREE char *query = part_of(url, curl, CURLUPART_QUERY);
	AUTO_FREE char *user = part_of(url, curl, CURLUPART_USER);
	/* A user with no password is a token. */
	bool is_hidden = user && password && query && hide(secrets, *password ? password : user);

	for (char *rest = query, *pair; is_hidden && (pair = strsep(&rest, "&"));)
		if (fnmatch("@(query|database)=*", pair, FNM_EXTMATCH) != 0 && strchr(pair, '='))
			is_hidden = hide(secrets, strchr(pair, '=') + 1);
	return is_hidden;
}

static bool complete(const struct url *url, const struct libcurl *curl, const char *path,
		     const char *query)
{
	AUTO_FREE char *own_path = part_of(url, curl, CURLUPART_PATH);
	AUTO_FREE char *own_query = part_of(url, curl, CURLUPART_QUERY);

	if (!own_path || !own_query)
		return false;
	if (strcmp(own_path, "/") != 0)
		return true;
	if (query && !memmem(own_query, strlen(own_query), query, strcspn(query, "=") + 1) &&
	    curl->url_set(url->parsed, CURLUPART_QUERY, query, CURLU_APPENDQUERY | CURLU_URLENCODE))
		return false;
	return !path || !curl->url_set(url->parsed, CURLUPART_PATH, path, 0);
}

bool url_parse(struct url *url, const struct libcurl *curl, const char *text, const char *path,
	       const char *query, struct secrets *secrets)
{
	AUTO_FREE char *escaped = calloc(strlen(text) + 1, strlen("%20"));
	AUTO_FREE char *host = NULL;

	url->parsed = curl->url();
	if (!escaped || !url->parsed)
		return false;
	/* People type a query with its spaces. */
	for (char *to = escaped; *text; text++)
		to = *text == ' ' ? stpcpy(to, "%20") : mempcpy(to, text, 1);
	if (curl->url_set(url->parsed, CURLUPART_URL, escaped, 0))
		return false;
	host = part_of(url, curl, CURLUPART_HOST);
	url->is_loopback = host && !fnmatch("@(localhost|127.+([0-9.])|\\[::1\\])", host,
					    FNM_EXTMATCH | FNM_CASEFOLD);
	return hide_credentials(url, curl, secrets) && complete(url, curl, path, query);
}
