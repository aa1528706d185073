/*
 * A loopback HTTP server with a pool of workers, which puts itself under load and then exits.
 *
 *	client -> acceptor -> queue -> worker -> cache, or else the database
 *
 * A few of its requests are slow, and the trace shows why.
 */
#include <err.h>
#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <traceprobe.h>

#include "load.h"
#include "store.h"

enum {
	WORKERS = 3,
	QUEUE_SIZE = 64,
};

struct request {
	unsigned id;
	int socket; /* -1 tells a worker to leave */
};

struct server {
	int listener;
	struct store store;
	pthread_mutex_t lock; /* of the queue */
	pthread_cond_t changed;
	struct request queue[QUEUE_SIZE];
	unsigned pushed, popped;
};

static void queue_push(struct server *server, struct request request)
{
	pthread_mutex_lock(&server->lock);
	while (server->pushed - server->popped == QUEUE_SIZE)
		pthread_cond_wait(&server->changed, &server->lock);
	server->queue[server->pushed++ % QUEUE_SIZE] = request;
	TP_COUNTER("pool", "queued", server->pushed - server->popped);
	pthread_cond_broadcast(&server->changed);
	pthread_mutex_unlock(&server->lock);
}

static struct request queue_pop(struct server *server)
{
	pthread_mutex_lock(&server->lock);
	while (server->pushed == server->popped)
		pthread_cond_wait(&server->changed, &server->lock);
	struct request request = server->queue[server->popped++ % QUEUE_SIZE];
	TP_COUNTER("pool", "queued", server->pushed - server->popped);
	pthread_cond_broadcast(&server->changed);
	pthread_mutex_unlock(&server->lock);
	return request;
}

/* Leaves `path` as it is if the request is malformed. */
static void read_request(int socket, char path[static 64])
{
	char head[1024] = "";

	/* TP_END can add what was not known at the beginning. */
	TP_BEGIN("http", "read");
	ssize_t size = read(socket, head, sizeof(head) - 1);
	sscanf(head, "GET %63s", path);
	TP_END("http", "bytes", size);

	/* Arguments that cost something to work out go behind TP_ENABLED. */
	if (TP_ENABLED("http.headers"))
		TP_INSTANT("http.headers", "request line", "text",
			   TP_STR(head, strcspn(head, "\r\n")));
}

static int route(struct store *store, const char *path, long *answer)
{
	static const char users[] = "/users/";

	if (!strncmp(path, users, strlen(users))) {
		TP_SCOPE("http", "GET /users/{id}", "path", path);
		*answer = store_get_user(store, strtoul(path + strlen(users), NULL, 10));
		return 200;
	}
	if (!strcmp(path, "/report")) {
		TP_SCOPE("http", "GET /report");
		*answer = store_sum_users(store);
		return 200;
	}
	return 404;
}

static void handle(struct server *server, struct request request)
{
	char path[64] = "";
	long answer = 0;

	TP_SCOPE("http", __func__, "request", request.id);
	TP_FLOW_END("http", "hand-over", request.id);
	read_request(request.socket, path);
	int status = route(&server->store, path, &answer);

	TP_SCOPE("http", "respond", "status", status);
	dprintf(request.socket, "HTTP/1.0 %d \r\n\r\n%ld\n", status, answer);
	TP_ASYNC_END("http", "request", request.id, "status", status);
}

static void *work(void *server)
{
	pthread_setname_np(pthread_self(), "worker");
	for (;;) {
		struct request request = queue_pop(server);

		if (request.socket < 0)
			return NULL;
		TP_ASYNC_INSTANT("http", "left the queue", request.id);
		handle(server, request);
		close(request.socket);
	}
}

/* Returns when the listener is shut down. */
static void *accept_requests(void *argument)
{
	struct server *server = argument;
	struct request request = { 0 };
	struct sockaddr_in peer = { 0 };
	socklen_t size = sizeof(peer);

	pthread_setname_np(pthread_self(), "acceptor");
	while ((request.socket = accept(server->listener, (struct sockaddr *)&peer, &size)) >= 0) {
		request.id++;
		TP_SCOPE("http", "accept", "request", request.id);
		TP_FLOW_END("http", "connection", peer.sin_port);
		/* An async span may end on another thread, and a flow draws the arrow to it. */
		TP_ASYNC_BEGIN("http", "request", request.id);
		TP_FLOW_BEGIN("http", "hand-over", request.id);
		queue_push(server, request);
	}
	for (int i = 0; i < WORKERS; i++)
		queue_push(server, request);
	return NULL;
}

static int listen_on_loopback(struct sockaddr_in *address)
{
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t size = sizeof(*address);

	*address = (struct sockaddr_in){ .sin_family = AF_INET,
					 .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	if (listener < 0 || bind(listener, (struct sockaddr *)address, size) ||
	    listen(listener, QUEUE_SIZE) ||
	    getsockname(listener, (struct sockaddr *)address, &size))
		err(1, "cannot listen on loopback");
	return listener;
}

static long parse_seconds(int argc, char **argv)
{
	char *end = NULL;
	long seconds = argc == 3 && !strcmp(argv[1], "--seconds") ? strtol(argv[2], &end, 10) : 0;

	if (argc > 1 && (seconds <= 0 || *end))
		errx(2, "the only option is --seconds N, to keep the load up for that long");
	return seconds;
}

int main(int argc, char **argv)
{
	static struct server server = { .store = STORE_INITIALIZER,
					.lock = PTHREAD_MUTEX_INITIALIZER,
					.changed = PTHREAD_COND_INITIALIZER };
	long seconds = parse_seconds(argc, argv);
	pthread_t threads[1 + WORKERS];
	struct sockaddr_in address;

	signal(SIGPIPE, SIG_IGN);
	server.listener = listen_on_loopback(&address);
	for (int i = 0; i <= WORKERS; i++)
		if (pthread_create(&threads[i], NULL, i ? work : accept_requests, &server))
			errx(1, "cannot start a thread");
	fprintf(stderr, "server: pid %d, at http://127.0.0.1:%d/users/1\n", getpid(),
		ntohs(address.sin_port));

	load_run(&address, seconds);

	shutdown(server.listener, SHUT_RDWR);
	for (int i = 0; i <= WORKERS; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
