/* For the commands that serve HTTP. */
#pragma once

#include "harness.h"

/* The URL of loopback that the process names on stderr, after `opening`. */
const char *served_url(struct process *server, const char *opening);

/* The last argument is the URL. */
#define CURL(...) (require_program("curl"), RUN("curl", "-sS", "--noproxy", "*", __VA_ARGS__))

/* Connects to the URL's port, and sends that. */
int served_connect(const char *url, const char *request);

/* Starts tests/fixtures/shop.c. */
struct process *shop_start(void);
