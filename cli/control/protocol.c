#include "control/protocol.h"

#include <stddef.h>
#include <string.h>

#include "message.h"
#include "must.h"
#include "quote.h"

#define ADDRESS_PREFIX "traceprobe/ctl/"

bool control_address_of(const char *name, struct control_address *address)
{
	char *path = address->address.sun_path;

	if (!*name || *name == '-' || strlen(name) > CONTROL_LONGEST_NAME) {
		message_print(
			"bad session name \"%s\": give 1 to %d bytes that do not begin with -",
			name, CONTROL_LONGEST_NAME);
		return false;
	}
	address->address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	address->size = (socklen_t)(stpcpy(stpcpy(path + 1, ADDRESS_PREFIX), name) -
				    (char *)&address->address);
	return true;
}

bool control_peer(int fd, struct ucred *peer)
{
	socklen_t size = sizeof(*peer);

	return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, peer, &size) == 0;
}

json_t *control_reply(int status, const char *message, json_t *result)
{
	json_t *messages = message ? json_pack("[o]", quote_for_json(message)) : json_array();

	return must_have(
		json_pack("{sisoso?}", "status", status, "messages", messages, "result", result));
}
