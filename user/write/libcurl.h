/* libcurl, which with its TLS libraries takes milliseconds to load, and so is loaded on demand. */
#pragma once

/* Its type checks are macros with the functions' names. */
#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>

#include <traceprobe/error.h>

/* clang-format off */
#define LIBCURL_FUNCTIONS(EACH) \
	EACH(global_init) EACH(easy_init) EACH(easy_setopt) EACH(easy_getinfo) EACH(multi_init) \
	EACH(multi_add_handle) EACH(multi_poll) EACH(multi_perform) EACH(multi_info_read) \
	EACH(multi_remove_handle) EACH(multi_cleanup) \
	EACH(easy_strerror) EACH(easy_cleanup) EACH(slist_append) EACH(slist_free_all) EACH(url) \
	EACH(url_set) EACH(url_get) EACH(url_cleanup) EACH(free)
/* clang-format on */

#define LIBCURL_MEMBER(name) __typeof__(curl_##name) *(name);

struct libcurl {
	LIBCURL_FUNCTIONS(LIBCURL_MEMBER)
};

/* It stays loaded. */
const struct libcurl *libcurl_load(struct traceprobe_error *error);
