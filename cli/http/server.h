/* Serves one resource, on the caller's thread. It never waits for a client. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct http_address {
	char host[256];
	uint16_t port; /* 0 is any that is free */
};

/* PORT or HOST:PORT, with an IPv6 address in brackets. With no host, it is loopback. */
bool http_address_parse(struct http_address *address, const char *text);

struct http_resource {
	const char *path, *type;
	const char *origin;		/* of the web pages that may read it; or NULL */
	void (*refresh)(void *context); /* called before it is sent; or NULL */
	void *context;
};

/* Sets the port, if that was 0. Prints why it returns NULL, and `remedy` if the port is taken. */
struct http_server *http_server_open(struct http_address *address,
				     const struct http_resource *resource, const char *remedy);
void http_server_close(struct http_server *server);

/* These replace the content, and take it over. Whoever is reading the old one gets it whole. */
void http_server_set_text(struct http_server *server, char *text, size_t size);
void http_server_set_file(struct http_server *server, int fd, uint64_t size);

/* Polls readable when there is work. */
int http_server_fd(const struct http_server *server);

/* Does some of that work, after waiting at most so long for it. */
void http_server_serve(struct http_server *server, int wait_ms);

/* How often the content has been sent to its end. */
uint64_t http_server_sent(const struct http_server *server);
