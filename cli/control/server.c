#include "control/server.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "command.h"
#include "control/actions.h"
#include "control/protocol.h"
#include "message.h"
#include "must.h"
#include "option.h"
#include "quote.h"

/* Past this many, a new client takes the place of the one that has been there longest. */
#define MAX_CLIENTS 64
/* Above the longest argument that the kernel lets a shell pass to ctl. */
#define LONGEST_REQUEST ((size_t)256 * 1024)

enum client_state {
	CLIENT_NONE,
	CLIENT_ASKING,
	CLIENT_ANSWERED,
	CLIENT_AWAITING_STOP,
};

struct client {
	enum client_state state;
	int fd;
	uint64_t arrival;
	char *text; /* the request so far, and then the reply */
	size_t done, size;
};

struct control_server {
	struct traceprobe_session *session;
	int listener, epoll;
	uid_t owner, invoker;
	uint64_t arrivals;
	bool stop_asked;
	json_t *warnings; /* of the request that is being carried out */
	struct client clients[MAX_CLIENTS];
};

static bool watch(const struct control_server *server, int operation, int fd, uint32_t events,
		  struct client *client)
{
	struct epoll_event event = { .events = events, .data.ptr = client };

	return epoll_ctl(server->epoll, operation, fd, &event) == 0;
}

static uid_t find_invoker(void)
{
	const char *sudo_uid = getenv("SUDO_UID");
	uint64_t uid;

	return geteuid() == 0 && sudo_uid && option_parse_count(sudo_uid, &uid) ? (uid_t)uid
										: geteuid();
}

struct control_server *control_server_open(const char *name, struct traceprobe_session *session)
{
	struct control_server *server;
	struct control_address address;

	if (!control_address_of(name, &address))
		return NULL;
	server = must_have(calloc(1, sizeof(*server)));
	server->session = session;
	server->owner = geteuid();
	server->invoker = find_invoker();
	server->epoll = epoll_create1(EPOLL_CLOEXEC);
	server->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (server->epoll >= 0 && server->listener >= 0 &&
	    bind(server->listener, (struct sockaddr *)&address.address, address.size) == 0 &&
	    listen(server->listener, SOMAXCONN) == 0 &&
	    watch(server, EPOLL_CTL_ADD, server->listener, EPOLLIN, NULL))
		return server;
	if (errno == EADDRINUSE)
		message_print(
			"the session name \"%s\" is in use: choose another, or stop that session",
			name);
	else
		message_print("cannot open the control socket of \"%s\": %m", name);
	control_server_close(server, false);
	return NULL;
}

int control_server_fd(const struct control_server *server)
{
	return server->epoll;
}

static void drop(struct client *client)
{
	if (client->state != CLIENT_NONE)
		close(client->fd);
	free(client->text);
	*client = (struct client){ 0 };
}

static void send_more(const struct control_server *server, struct client *client)
{
	ssize_t sent = send(client->fd, client->text + client->done, client->size - client->done,
			    MSG_NOSIGNAL);

	if (sent > 0)
		client->done += (size_t)sent;
	if (client->done == client->size || (sent < 0 && errno != EAGAIN) ||
	    !watch(server, EPOLL_CTL_MOD, client->fd, EPOLLOUT, client))
		drop(client);
}

static void answer(const struct control_server *server, struct client *client, json_t *reply)
{
	char *text = must_have(json_dumps(reply, JSON_COMPACT));

	free(client->text);
	client->state = CLIENT_ANSWERED;
	client->text = must_format("%s\n", text);
	client->size = strlen(client->text);
	client->done = 0;
	free(text);
	json_decref(reply);
	send_more(server, client);
}

void control_server_warn(struct control_server *server, const char *message)
{
	if (server && server->warnings)
		json_array_append_new(server->warnings, quote_for_json(message));
}

static json_t *carry_out(struct control_server *server, const char *action, const char *argument)
{
	json_t *reply;

	server->warnings = json_array();
	reply = control_carry_out(server->session, action, argument);
	traceprobe_session_dispatch(server->session);
	json_array_extend(json_object_get(reply, "messages"), server->warnings);
	json_decref(server->warnings);
	server->warnings = NULL;
	return reply;
}

static void take_request(struct control_server *server, struct client *client)
{
	json_t *request = json_loadb(client->text, client->done, 0, NULL);
	const char *action, *argument = "";

	if (json_unpack(request, "{sss?s}", "action", &action, "argument", &argument) < 0) {
		answer(server, client,
		       control_reply(EXIT_USAGE, "that is not a request: use \"traceprobe ctl\"",
				     NULL));
	} else if (!strcmp(action, "stop")) {
		server->stop_asked = true;
		client->state = CLIENT_AWAITING_STOP;
		epoll_ctl(server->epoll, EPOLL_CTL_DEL, client->fd, NULL);
	} else {
		answer(server, client, carry_out(server, action, argument));
	}
	json_decref(request);
}

static void receive_more(struct control_server *server, struct client *client)
{
	char *to = client->text + client->done;
	ssize_t size = recv(client->fd, to, LONGEST_REQUEST - client->done, 0);

	if (size <= 0) {
		if (size == 0 || errno != EAGAIN)
			drop(client);
		return;
	}
	client->done += (size_t)size;
	if (memchr(to, '\n', (size_t)size) || client->done == LONGEST_REQUEST)
		take_request(server, client);
}

static struct client *make_room(struct control_server *server)
{
	struct client *oldest = server->clients;

	for (struct client *client = oldest; client < server->clients + MAX_CLIENTS; client++)
		if (client->arrival < oldest->arrival)
			oldest = client;
	drop(oldest);
	return oldest;
}

static bool is_allowed(const struct control_server *server, int fd)
{
	struct ucred peer;

	return control_peer(fd, &peer) &&
	       (peer.uid == 0 || peer.uid == server->owner || peer.uid == server->invoker);
}

static void take_client(struct control_server *server)
{
	int fd = accept4(server->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
	struct client *client;

	if (fd < 0)
		return;
	/* A stranger takes no one's place, and nothing that it sends is read. */
	if (!is_allowed(server, fd)) {
		answer(server, &(struct client){ .fd = fd },
		       control_reply(
			       EXIT_FAILURE,
			       "permission denied: only the session's owner and root may control it",
			       NULL));
		return;
	}
	client = make_room(server);
	*client = (struct client){ .state = CLIENT_ASKING,
				   .fd = fd,
				   .arrival = ++server->arrivals,
				   .text = must_have(malloc(LONGEST_REQUEST)) };
	if (!watch(server, EPOLL_CTL_ADD, fd, EPOLLIN, client))
		drop(client);
}

bool control_server_serve(struct control_server *server)
{
	struct epoll_event events[MAX_CLIENTS + 1];
	int count = epoll_wait(server->epoll, events, MAX_CLIENTS + 1, 0);

	for (int i = 0; i < count; i++) {
		struct client *client = events[i].data.ptr;

		if (!client)
			take_client(server);
		else if (client->state == CLIENT_ASKING)
			receive_more(server, client);
		else if (client->state == CLIENT_ANSWERED)
			send_more(server, client);
	}
	return server->stop_asked;
}

void control_server_close(struct control_server *server, bool saved)
{
	if (!server)
		return;
	close(server->listener);
	for (struct client *client = server->clients; client < server->clients + MAX_CLIENTS;
	     client++) {
		if (client->state == CLIENT_AWAITING_STOP)
			answer(server, client,
			       saved ? control_reply(EXIT_SUCCESS, NULL, NULL)
				     : control_reply(
					       EXIT_FAILURE,
					       "the session has stopped, but an output failed: see its messages",
					       NULL));
		drop(client);
	}
	close(server->epoll);
	free(server);
}
