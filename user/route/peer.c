#include "route/peer.h"

#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "support/cleanup.h"
#include "support/error.h"
#include "support/text.h"

#define UNIX_PREFIX "unix:"
#define TCP_PREFIX "tcp:"
#define CONNECT_SECONDS 5

bool peer_is_named_by(const char *target)
{
	return text_begins(text_of(target), TEXT(UNIX_PREFIX)) ||
	       text_begins(text_of(target), TEXT(TCP_PREFIX));
}

static int connect_to(const struct sockaddr *address, socklen_t size)
{
	AUTO_CLOSE int fd = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct timeval limit = { .tv_sec = CONNECT_SECONDS }, none = { 0 };

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit)) < 0)
		return -errno;
	if (connect(fd, address, size) < 0)
		return errno == EINPROGRESS || errno == EAGAIN ? -ETIMEDOUT : -errno;
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &none, sizeof(none));
	return TAKE(fd, -1);
}

static int unreachable(const char *target, int errnum, struct traceprobe_error *error)
{
	errno = errnum;
	return error_system(error, errnum, "cannot connect to %s: %m (%s)", target,
			    errnum == EACCES ? "let this user write to the socket"
					     : "start the listener first");
}

static int connect_unix(const char *target, struct traceprobe_error *error)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const char *path = target + strlen(UNIX_PREFIX);
	int fd;

	if (!*path || strlen(path) >= sizeof(address.sun_path))
		return error_usage(
			error, "bad output \"%s\": write unix:PATH, with a path of 1 to %zu bytes",
			target, sizeof(address.sun_path) - 1);
	memcpy(address.sun_path, path, strlen(path));
	fd = connect_to((struct sockaddr *)&address, sizeof(address));
	return fd < 0 ? unreachable(target, -fd, error) : fd;
}

/* Returns the port, or NULL if the address is malformed. An IPv6 host may be in brackets. */
static const char *split_address(const char *address, char host[NI_MAXHOST])
{
	const char *colon = strrchr(address, ':');
	size_t size = colon ? (size_t)(colon - address) : 0;
	unsigned long port;

	if (size >= 2 && address[0] == '[' && colon[-1] == ']') {
		address++;
		size -= 2;
	}
	if (!size || size >= NI_MAXHOST || colon[1 + strspn(colon + 1, "0123456789")])
		return NULL;
	*(char *)mempcpy(host, address, size) = '\0';
	port = strtoul(colon + 1, NULL, 10);
	return port && port <= UINT16_MAX ? colon + 1 : NULL;
}

static int connect_tcp(const char *target, struct traceprobe_error *error)
{
	struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV }, *found;
	char host[NI_MAXHOST];
	const char *port = split_address(target + strlen(TCP_PREFIX), host);
	int fd = -EHOSTUNREACH, on = 1, failure;

	if (!port)
		return error_usage(
			error,
			"bad output \"%s\": write tcp:HOST:PORT, with a port from 1 to 65535",
			target);
	failure = getaddrinfo(host, port, &hints, &found);
	if (failure)
		return error_system(error, EHOSTUNREACH,
				    "cannot connect to %s: %s (check the host's name)", target,
				    gai_strerror(failure));
	for (const struct addrinfo *each = found; each && fd < 0; each = each->ai_next)
		fd = connect_to(each->ai_addr, each->ai_addrlen);
	freeaddrinfo(found);
	if (fd < 0)
		return unreachable(target, -fd, error);
	/* Writes are already batched, and the last of a batch must not wait for an ACK. */
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	return fd;
}

int peer_connect(const char *target, struct traceprobe_error *error)
{
	return text_begins(text_of(target), TEXT(UNIX_PREFIX)) ? connect_unix(target, error)
							       : connect_tcp(target, error);
}
