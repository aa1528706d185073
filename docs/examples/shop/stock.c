/*
 * The shop's stock service. GET /reserve/N locks the shelf of item N in PostgreSQL, to which it
 * connects as the PG* variables say.
 *
 *	front.js --header--> acceptor --flow--> worker --comment--> PostgreSQL
 *
 * Each arrow is one way in which a span learns of its parent.
 */
#define _GNU_SOURCE 1
#include <err.h>
#include <netinet/in.h>
#include <postgresql/libpq-fe.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <traceprobe.h>

enum {
	PORT = 8081,
	WORKERS = 4,
	SHELVES = 2,
};

struct job {
	unsigned id;
	int socket;
	long item;
	char traceparent[TP_TRACEPARENT_SIZE];
};

/* A pipe of whole jobs. */
static int queue[2];

static bool reserve(PGconn *database, const struct job *job)
{
	char traceparent[TP_TRACEPARENT_SIZE], sql[192];

	TP_TRACEPARENT(traceparent, job->traceparent);
	snprintf(sql, sizeof(sql),
		 "SELECT pg_advisory_xact_lock(%ld %% %d), pg_sleep(0.005) /*traceparent='%s'*/",
		 job->item, SHELVES, traceparent);

	TP_SCOPE("stock", "reserve", "item", job->item, "traceparent_out", traceparent);
	PGresult *result = PQexec(database, sql);
	bool reserved = PQresultStatus(result) == PGRES_TUPLES_OK;

	PQclear(result);
	return reserved;
}

static void *work(void *unused)
{
	PGconn *database = NULL;
	struct job job;

	pthread_setname_np(pthread_self(), "worker");
	while (read(queue[0], &job, sizeof(job)) == sizeof(job)) {
		TP_SCOPE("stock", "handle", "item", job.item);
		TP_FLOW_END("stock", "job", job.id);
		TP_ASYNC_END("stock", "queued", job.id);
		if (PQstatus(database) != CONNECTION_OK) {
			TP_SCOPE("stock", "connect");
			PQfinish(database);
			database = PQconnectdb("");
		}
		if (reserve(database, &job))
			dprintf(job.socket, "HTTP/1.0 200 OK\r\n\r\nreserved\n");
		else
			dprintf(job.socket, "HTTP/1.0 503 No\r\n\r\n%s", PQerrorMessage(database));
		close(job.socket);
	}
	return unused;
}

static void enqueue(struct job job)
{
	static const char field[] = "\r\ntraceparent:", path[] = "GET /reserve/";
	char head[2048] = "";

	if (read(job.socket, head, sizeof(head) - 1) < 0 ||
	    strncmp(head, path, strlen(path)) != 0) {
		close(job.socket);
		return;
	}
	const char *header = strcasestr(head, field);

	job.item = strtol(head + strlen(path), NULL, 10);
	if (header)
		sscanf(header + strlen(field), "%55s", job.traceparent);

	TP_SCOPE("stock", "accept", "item", job.item, "traceparent", job.traceparent);
	TP_ASYNC_BEGIN("stock", "queued", job.id, "item", job.item);
	TP_FLOW_BEGIN("stock", "job", job.id);
	if (write(queue[1], &job, sizeof(job)) < 0)
		err(1, "queue");
}

int main(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_port = htons(PORT),
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int listener = socket(AF_INET, SOCK_STREAM, 0), on = 1;
	pthread_t worker;

	signal(SIGPIPE, SIG_IGN);
	if (setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) ||
	    bind(listener, (struct sockaddr *)&address, sizeof(address)) ||
	    listen(listener, SOMAXCONN) || pipe(queue))
		err(1, "port %d", PORT);
	for (int i = 0; i < WORKERS; i++)
		if (pthread_create(&worker, NULL, work, NULL))
			errx(1, "no thread for a worker");
	puts("ready");
	fflush(stdout);
	for (unsigned id = 1;; id++)
		enqueue((struct job){ .id = id, .socket = accept(listener, NULL, NULL) });
}
