#include "served.h"

#include <netinet/in.h>
#include <stdlib.h>
#include <unistd.h>

const char *served_url(struct process *server, const char *opening)
{
	const char *url;

	process_await_error(server, format("%s http://127.0.0.1:", opening));
	url = strstr(strstr(server->err.text, opening), "http://");
	return format("%.*s", (int)strcspn(url, " \n"), url);
}

int served_connect(const char *url, const char *request)
{
	struct sockaddr_in address = {
		.sin_family = AF_INET,
		.sin_port = htons((uint16_t)strtol(strrchr(url, ':') + 1, NULL, 10)),
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK),
	};
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	cr_assert_geq(fd, 0);
	setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &(int){ 1 }, sizeof(int));
	cr_assert_eq(connect(fd, (struct sockaddr *)&address, sizeof(address)), 0);
	cr_assert_eq(send(fd, request, strlen(request), MSG_NOSIGNAL), (ssize_t)strlen(request));
	return fd;
}

struct process *shop_start(void)
{
	return puppet_start(FIXTURE("shop.c", BUFFERED));
}
