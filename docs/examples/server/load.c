#include "load.h"

#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include <traceprobe.h>

enum {
	CLIENTS = 4,
	ROUND = 100,
	USERS = 64,
};

struct client {
	pthread_t thread;
	const struct sockaddr_in *address;
	unsigned number;
	time_t deadline;
};

static void fetch(const struct sockaddr_in *address, const char *path)
{
	struct sockaddr_in own = { AF_INET, 0, address->sin_addr, { 0 } };
	char response[256];

	TP_SCOPE("client", "fetch", "path", path);
	int server = socket(AF_INET, SOCK_STREAM, 0);
	if (server < 0 || bind(server, (struct sockaddr *)&own, sizeof(own)) ||
	    getsockname(server, (struct sockaddr *)&own, &(socklen_t){ sizeof(own) }))
		err(1, "cannot make a socket");
	/* Both sides know our port, so it serves as the flow's id. */
	TP_FLOW_BEGIN("http", "connection", own.sin_port);
	if (connect(server, (const struct sockaddr *)address, sizeof(*address)) ||
	    dprintf(server, "GET %s HTTP/1.0\r\n\r\n", path) < 0 ||
	    recv(server, response, sizeof(response), MSG_WAITALL) <= 0)
		err(1, "cannot fetch %s", path);
	close(server);
}

static void *send_requests(void *argument)
{
	const struct client *client = argument;
	unsigned seed = client->number + 1;

	pthread_setname_np(pthread_self(), "client");
	do {
		for (unsigned i = 0; i < ROUND; i++) {
			char path[32] = "/report";

			if (i != 20 * (client->number + 1))
				snprintf(path, sizeof(path), "/users/%d", rand_r(&seed) % USERS);
			fetch(client->address, path);
			usleep(500 + rand_r(&seed) % 2000);
		}
	} while (time(NULL) < client->deadline);
	return NULL;
}

void load_run(const struct sockaddr_in *address, long seconds)
{
	struct client clients[CLIENTS];

	for (unsigned i = 0; i < CLIENTS; i++) {
		clients[i] = (struct client){ .address = address,
					      .number = i,
					      .deadline = time(NULL) + seconds };
		if (pthread_create(&clients[i].thread, NULL, send_requests, &clients[i]))
			errx(1, "cannot start a thread");
	}
	for (unsigned i = 0; i < CLIENTS; i++)
		pthread_join(clients[i].thread, NULL);
}
