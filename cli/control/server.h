/* The session's end of the control socket. It never waits for a client. */
#pragma once

#include <traceprobe/session.h>

struct control_server;

/* Takes the name, or prints why it cannot. */
struct control_server *control_server_open(const char *name, struct traceprobe_session *session);

/* Polls readable when there is something to serve. */
int control_server_fd(const struct control_server *server);

/* Returns whether a client has asked the session to stop. */
bool control_server_serve(struct control_server *server);

/* A warning that comes while a request is carried out goes to its client too. NULL is fine. */
void control_server_warn(struct control_server *server, const char *message);

/* Frees the name, and tells those who asked for the stop whether all was saved. NULL is fine. */
void control_server_close(struct control_server *server, bool saved);
