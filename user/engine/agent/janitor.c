#include "engine/agent/janitor.h"

#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "engine/agent/block.h"
#include "support/cleanup.h"

#define ORDERS_BETWEEN_PRUNINGS 32

/* It comes with the guest's descriptor, unless it is the dismissal. */
struct order {
	uint64_t address;
	uint32_t slot, stamp;
};

struct letter {
	struct order order;
	struct iovec body;
	struct msghdr message;
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static struct msghdr *letter_prepare(struct letter *letter)
{
	letter->body = (struct iovec){ &letter->order, sizeof(letter->order) };
	letter->message = (struct msghdr){ .msg_iov = &letter->body,
					   .msg_iovlen = 1,
					   .msg_control = letter->control,
					   .msg_controllen = sizeof(letter->control) };
	return &letter->message;
}

typedef ARRAY(struct guest) guest_list;

static void ended_forget(guest_list *guests)
{
	size_t kept = 0;

	ARRAY_EACH(guest, *guests)
		if (guest_update(guest))
			guests->items[kept++] = *guest;
		else
			guest_close(guest);
	guests->count = kept;
}

static _Noreturn void janitor_run(int socket)
{
	struct letter letter = { 0 };
	guest_list guests = { 0 };
	uint32_t stamp = 0;
	struct rlimit files;
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	prctl(PR_SET_NAME, "tp-janitor");
	if (dup2(socket, 0) < 0 || chdir("/") < 0)
		_exit(1);
	closefrom(1);
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	for (size_t orders = 1; recvmsg(0, letter_prepare(&letter), 0) > 0; orders++) {
		const struct cmsghdr *control = CMSG_FIRSTHDR(&letter.message);
		struct guest guest = { -1, letter.order.slot, .address = letter.order.address };

		if (!guest.address)
			_exit(0);
		if (control)
			memcpy(&guest.fd, CMSG_DATA(control), sizeof(guest.fd));
		stamp = letter.order.stamp;
		if (!ARRAY_PUSH(guests, guest) || orders % ORDERS_BETWEEN_PRUNINGS == 0)
			ended_forget(&guests);
	}
	ARRAY_EACH(guest, guests)
		guest_release(guest, stamp);
	_exit(0);
}

/* It is no child of ours and in no group of ours, so nothing that is meant for us reaches it. */
int janitor_start(void)
{
	int sockets[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) < 0)
		return -1;
	pid = fork();
	if (pid == 0 && setsid() > 0 && fork() == 0)
		janitor_run(sockets[1]);
	if (pid == 0)
		_exit(0);
	close(sockets[1]);
	while (pid > 0 && waitpid(pid, NULL, 0) < 0 && errno == EINTR)
		continue;
	return sockets[0];
}

void janitor_guard(int janitor, const struct guest *guest, uint32_t stamp)
{
	struct letter letter = { .order = { guest->address, guest->slot, stamp } };
	struct cmsghdr *control = CMSG_FIRSTHDR(letter_prepare(&letter));

	*control = (struct cmsghdr){ .cmsg_len = CMSG_LEN(sizeof(guest->fd)),
				     .cmsg_level = SOL_SOCKET,
				     .cmsg_type = SCM_RIGHTS };
	memcpy(CMSG_DATA(control), &guest->fd, sizeof(guest->fd));
	sendmsg(janitor, &letter.message, MSG_NOSIGNAL | MSG_DONTWAIT);
}

void janitor_dismiss(int janitor)
{
	send(janitor, &(struct order){ 0 }, sizeof(struct order), MSG_NOSIGNAL | MSG_DONTWAIT);
	cleanup_fd(&janitor);
}
