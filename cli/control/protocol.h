/*
 * What `traceprobe ctl` and a named session share. A connection carries one request and one reply,
 * each a line of JSON:
 *
 *	{"action":"add","argument":"http"}
 *	{"status":0,"messages":[],"result":1}
 *
 * The socket is in the abstract namespace, so its name is free again the moment that its session
 * dies. It has no permissions, so each side checks who the other is.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <sys/socket.h>
#include <sys/un.h>

#define CONTROL_LONGEST_NAME 80

struct control_address {
	struct sockaddr_un address;
	socklen_t size;
};

/* Prints what is wrong with a name that cannot be a session's. */
bool control_address_of(const char *name, struct control_address *address);

bool control_peer(int fd, struct ucred *peer);

/* Takes over `result`, which may be NULL, as may `message`. */
json_t *control_reply(int status, const char *message, json_t *result);
