/* libmicrohttpd, which brings TLS libraries that are slow to load, and so is loaded on demand. */
#pragma once

#include <microhttpd.h>

/* clang-format off */
#define LIBMICROHTTPD_FUNCTIONS(EACH) \
	EACH(start_daemon) EACH(stop_daemon) EACH(run_wait) EACH(get_timeout) EACH(get_daemon_info) \
	EACH(get_connection_info) EACH(create_response_from_buffer) EACH(create_response_from_fd64) \
	EACH(add_response_header) EACH(queue_response) EACH(destroy_response)
/* clang-format on */

#define LIBMICROHTTPD_MEMBER(name) __typeof__(MHD_##name) *(name);

struct libmicrohttpd {
	LIBMICROHTTPD_FUNCTIONS(LIBMICROHTTPD_MEMBER)
};

/* It stays loaded. Prints why it returns NULL. */
const struct libmicrohttpd *libmicrohttpd_load(void);
