#include "http/server.h"

#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "http/libmicrohttpd.h"
#include "message.h"
#include "must.h"
#include "support/cleanup.h"

/* One more pushes out the oldest, so that idle or slow clients cannot keep a new one out. */
#define MOST_CLIENTS 32
#define IDLE_LIMIT_S 120U
#define MOST_TURNS 16

struct http_server {
	const struct libmicrohttpd *mhd;
	struct MHD_Daemon *daemon;
	struct http_resource resource;
	struct MHD_Response *content;
	uint64_t sent;
	int clients[MOST_CLIENTS]; /* their sockets, the oldest first */
	size_t client_count;
};

bool http_address_parse(struct http_address *address, const char *text)
{
	const char *host = text + strspn(text, " \t"), *colon = strrchr(host, ':');
	const char *digits = colon ? colon + 1 : host;
	size_t size = colon ? (size_t)(colon - host) : 0;
	char *end;
	unsigned long port = strtoul(digits, &end, 10);

	if (*digits < '0' || *digits > '9' || end[strspn(end, " \t\r\n")] || port > UINT16_MAX)
		return false;
	if (size > 2 && host[0] == '[' && host[size - 1] == ']') {
		host++;
		size -= 2;
	} else if (memchr(host, ':', size)) {
		return false;
	}
	*address = (struct http_address){ "127.0.0.1", (uint16_t)port };
	if (size)
		snprintf(address->host, sizeof(address->host), "%.*s", (int)size, host);
	return size < sizeof(address->host);
}

static int listen_at(const struct addrinfo *place, uint16_t *port)
{
	AUTO_CLOSE int fd = socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct sockaddr_in6 bound = { 0 }; /* whose port is where that of IPv4 is */

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0 ||
	    bind(fd, place->ai_addr, place->ai_addrlen) < 0 || listen(fd, SOMAXCONN) < 0 ||
	    getsockname(fd, (struct sockaddr *)&bound, &(socklen_t){ sizeof(bound) }) < 0)
		return -errno;
	*port = ntohs(bound.sin6_port);
	return TAKE(fd, -1);
}

static int listen_on(struct http_address *address, const char *remedy)
{
	const struct addrinfo wanted = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
	AUTO_FREE char *port = must_format("%u", address->port);
	struct addrinfo *places;
	int fd = -EADDRNOTAVAIL, result = getaddrinfo(address->host, port, &wanted, &places);

	if (result) {
		message_print("cannot listen on \"%s\": %s", address->host, gai_strerror(result));
		return -1;
	}
	for (const struct addrinfo *place = places; place && fd < 0 && fd != -EADDRINUSE;
	     place = place->ai_next)
		fd = listen_at(place, &address->port);
	freeaddrinfo(places);
	if (fd < 0)
		message_print("cannot listen on port %s of %s (%s): %s", port, address->host,
			      strerror(-fd),
			      fd == -EADDRINUSE ? remedy : "choose another address or port");
	return fd;
}

static void forget_client(struct http_server *server, int fd)
{
	size_t kept = 0;

	for (size_t i = 0; i < server->client_count; i++)
		if (server->clients[i] != fd)
			server->clients[kept++] = server->clients[i];
	server->client_count = kept;
}

static void take_connection(void *context, struct MHD_Connection *connection, void **state,
			    enum MHD_ConnectionNotificationCode news)
{
	struct http_server *server = context;
	int fd = server->mhd->get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)
			 ->connect_fd;

	(void)state;
	forget_client(server, fd);
	if (news != MHD_CONNECTION_NOTIFY_STARTED)
		return;
	if (server->client_count == MOST_CLIENTS) {
		shutdown(server->clients[0], SHUT_RDWR);
		forget_client(server, server->clients[0]);
	}
	server->clients[server->client_count++] = fd;
}

static struct MHD_Response *with_headers(const struct http_server *server,
					 struct MHD_Response *response, const char *type)
{
	const char *origin = server->resource.origin;
	const char *const headers[][2] = {
		{ "Content-Type", type },
		{ "X-Content-Type-Options", "nosniff" },
		{ "Cache-Control", "no-store" },
		{ "Allow", "GET, HEAD, OPTIONS" },
		{ "Access-Control-Allow-Origin", origin },
		/* Chrome asks this before it lets a public page read from loopback. */
		{ "Access-Control-Allow-Private-Network", origin ? "true" : NULL },
	};

	must_have(response);
	for (size_t i = 0; i < sizeof(headers) / sizeof(*headers); i++)
		if (headers[i][1])
			server->mhd->add_response_header(response, headers[i][0], headers[i][1]);
	return response;
}

static enum MHD_Result answer_briefly(const struct http_server *server,
				      struct MHD_Connection *connection, unsigned status,
				      const char *text)
{
	struct MHD_Response *response = server->mhd->create_response_from_buffer(
		strlen(text), (char *)text, MHD_RESPMEM_PERSISTENT);
	enum MHD_Result result = server->mhd->queue_response(
		connection, status, with_headers(server, response, "text/plain"));

	server->mhd->destroy_response(response);
	return result;
}

/* A request's state is NULL, then its connection, and then the server once it gets the content. */
static enum MHD_Result take_request(void *context, struct MHD_Connection *connection,
				    const char *path, const char *method, const char *version,
				    const char *upload, size_t *upload_size, void **state)
{
	struct http_server *server = context;
	bool is_get = !strcmp(method, "GET");

	(void)version;
	(void)upload;
	if (strcmp(path, server->resource.path) != 0)
		return answer_briefly(server, connection, MHD_HTTP_NOT_FOUND, "not found\n");
	if (!strcmp(method, "OPTIONS"))
		return answer_briefly(server, connection, MHD_HTTP_NO_CONTENT, "");
	if (!is_get && strcmp(method, "HEAD") != 0)
		return answer_briefly(server, connection, MHD_HTTP_METHOD_NOT_ALLOWED, "use GET\n");
	/* An answer before the request's end would close the connection. */
	if (!*state || *upload_size) {
		*state = connection;
		*upload_size = 0;
		return MHD_YES;
	}
	if (server->resource.refresh)
		server->resource.refresh(server->resource.context);
	if (is_get)
		*state = server;
	return server->mhd->queue_response(connection, MHD_HTTP_OK, server->content);
}

static void end_request(void *context, struct MHD_Connection *connection, void **state,
			enum MHD_RequestTerminationCode how)
{
	struct http_server *server = context;

	(void)connection;
	server->sent += *state == server && how == MHD_REQUEST_TERMINATED_COMPLETED_OK;
}

struct http_server *http_server_open(struct http_address *address,
				     const struct http_resource *resource, const char *remedy)
{
	const struct libmicrohttpd *mhd = libmicrohttpd_load();
	int fd = mhd ? listen_on(address, remedy) : -1;
	struct http_server *server;

	if (fd < 0)
		return NULL;
	server = must_have(calloc(1, sizeof(*server)));
	server->mhd = mhd;
	server->resource = *resource;
	/* clang-format off */
	server->daemon = mhd->start_daemon(MHD_USE_EPOLL, 0, NULL, NULL, take_request, server,
		MHD_OPTION_LISTEN_SOCKET, fd,
		MHD_OPTION_CONNECTION_LIMIT, 2U * MOST_CLIENTS,
		MHD_OPTION_CONNECTION_TIMEOUT, IDLE_LIMIT_S,
		MHD_OPTION_NOTIFY_CONNECTION, take_connection, server,
		MHD_OPTION_NOTIFY_COMPLETED, end_request, server,
		MHD_OPTION_END);
	/* clang-format on */
	if (server->daemon)
		return server;
	message_print("cannot start the HTTP server: %m");
	free(server);
	return NULL;
}

static void set_content(struct http_server *server, struct MHD_Response *content)
{
	if (server->content)
		server->mhd->destroy_response(server->content);
	server->content = with_headers(server, content, server->resource.type);
}

void http_server_set_text(struct http_server *server, char *text, size_t size)
{
	set_content(server,
		    server->mhd->create_response_from_buffer(size, text, MHD_RESPMEM_MUST_FREE));
}

void http_server_set_file(struct http_server *server, int fd, uint64_t size)
{
	set_content(server, server->mhd->create_response_from_fd64(size, fd));
}

int http_server_fd(const struct http_server *server)
{
	return server->mhd->get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
}

void http_server_serve(struct http_server *server, int wait_ms)
{
	MHD_UNSIGNED_LONG_LONG due_ms = 0;

	/* Work that one turn leaves over does not make the descriptor readable. */
	for (int turn = 0; turn < MOST_TURNS && !due_ms; turn++) {
		server->mhd->run_wait(server->daemon, turn ? 0 : wait_ms);
		if (server->mhd->get_timeout(server->daemon, &due_ms) != MHD_YES)
			return;
	}
}

uint64_t http_server_sent(const struct http_server *server)
{
	return server->sent;
}

void http_server_close(struct http_server *server)
{
	if (!server)
		return;
	server->mhd->stop_daemon(server->daemon);
	if (server->content)
		server->mhd->destroy_response(server->content);
	free(server);
}
