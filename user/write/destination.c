/*
 * Writes to a descriptor that others may share, such as the shell's pipe or terminal. Its flags are
 * not ours to change, so each kind of descriptor has another way not to block.
 */
#include <fcntl.h>
#include <limits.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "support/cleanup.h"
#include "support/clock.h"
#include "support/error.h"
#include "write/format.h"

#define STALL_LIMIT_S 5
/* A TCP peer shows its progress only once it has read 64 to 128 KiB. */
#define TCP_STALL_LIMIT_S 30
#define POLL_MS 100

const char *destination_service(const struct destination *destination)
{
	const char *name = destination->service ?: secure_getenv("OTEL_SERVICE_NAME");

	return name && *name ? name : NULL;
}

static const char *remedy_for(int errnum)
{
	switch (errnum) {
	case ENOSPC:
	case EDQUOT:
		return "; free some space, or write elsewhere";
	case EFBIG:
		return "; raise `ulimit -f`, or write smaller files";
	case EPIPE:
	case ECONNRESET:
		return "; its reader has gone";
	default:
		return "";
	}
}

int destination_fail(const struct destination *destination, int errnum,
		     struct traceprobe_error *error)
{
	char cause[128];

	if (errnum == ETIMEDOUT)
		return error_system(error, errnum,
				    "cannot write %s: its reader has stalled, and was given up",
				    destination->name);
	return error_system(error, errnum, "cannot write %s: %s%s", destination->name,
			    strerror_r(errnum, cause, sizeof(cause)), remedy_for(errnum));
}

/* The bytes that the reader has yet to take, or 0 if the kernel does not say. */
static int unread_size(int fd, mode_t mode)
{
	int size = 0;

	ioctl(fd, S_ISFIFO(mode) ? FIONREAD : TIOCOUTQ, &size);
	return size;
}

static uint64_t stall_limit_ns(int fd)
{
	int protocol = 0;

	getsockopt(fd, SOL_SOCKET, SO_PROTOCOL, &protocol, &(socklen_t){ sizeof(protocol) });
	return (protocol == IPPROTO_TCP ? TCP_STALL_LIMIT_S : STALL_LIMIT_S) * NS_PER_S;
}

/* A socket polls as ready only once a third of its queue has gone, so progress is watched too. */
static int await_room(const struct destination *destination, mode_t mode)
{
	struct pollfd wanted = { .fd = destination->fd, .events = POLLOUT };
	int unread = unread_size(destination->fd, mode);
	uint64_t since = clock_now();

	while (poll(&wanted, 1, POLL_MS) <= 0 && unread_size(destination->fd, mode) == unread) {
		if (!destination->urgency || *destination->urgency == URGENCY_NONE)
			since = clock_now();
		else if (clock_now() - since >= stall_limit_ns(destination->fd))
			return -ETIMEDOUT;
	}
	return 0;
}

/* A description of our own for the same pipe or terminal, or -1. */
static int reopen_nonblocking(int fd, mode_t mode)
{
	char path[48];
	int number;

	/* To open the master side of a pseudo-terminal again would make a new one. */
	if (!S_ISFIFO(mode) && (!isatty(fd) || !ioctl(fd, TIOCGPTN, &number)))
		return -1;
	if ((fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY)
		return -1;
	snprintf(path, sizeof(path), "/proc/thread-self/fd/%d", fd);
	return open(path, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

static ssize_t write_some(const struct destination *destination, mode_t mode, int own,
			  const char *data, size_t size)
{
	struct pollfd wanted = { .fd = destination->fd, .events = POLLOUT };

	if (S_ISSOCK(mode))
		return send(destination->fd, data, size, MSG_DONTWAIT | MSG_NOSIGNAL);
	if (own >= 0)
		return write(own, data, size);
	/* Only a pipe or a terminal has a reader that can stall. */
	if (!destination->urgency || !(S_ISFIFO(mode) || isatty(destination->fd)))
		return write(destination->fd, data, size);
	/* Another user's pipe cannot be reopened, but takes this much once it polls as ready. */
	if (poll(&wanted, 1, 0) > 0)
		return write(destination->fd, data, size < PIPE_BUF ? size : PIPE_BUF);
	errno = EAGAIN;
	return -1;
}

bool destination_is_hung_up(const struct destination *destination)
{
	return destination->ends_at_hangup &&
	       poll(&(struct pollfd){ .fd = destination->fd, .events = POLLRDHUP }, 1, 0) > 0;
}

static int write_all(struct destination *destination, const char *data, size_t size)
{
	AUTO_CLOSE int own = -1;
	struct stat file;

	if (fstat(destination->fd, &file))
		return -errno;
	/* TCP would take one more write, and drop it uncounted. */
	if (destination_is_hung_up(destination))
		return -EPIPE;
	if (destination->urgency)
		own = reopen_nonblocking(destination->fd, file.st_mode);
	while (size) {
		ssize_t written = write_some(destination, file.st_mode, own, data, size);

		if (written > 0) {
			data += written;
			size -= (size_t)written;
			destination->size += (size_t)written;
		} else if (written == 0) {
			return -ENOSPC;
		} else if (errno != EAGAIN && errno != EINTR) {
			return -errno;
		} else if (await_room(destination, file.st_mode)) {
			return -ETIMEDOUT;
		}
	}
	return 0;
}

int destination_write(struct destination *destination, const void *data, size_t size,
		      struct traceprobe_error *error)
{
	sigset_t raised, before;
	int status;

	sigemptyset(&raised);
	sigaddset(&raised, SIGPIPE);
	sigaddset(&raised, SIGXFSZ);
	pthread_sigmask(SIG_BLOCK, &raised, &before);
	status = write_all(destination, data, size);
	if (status == -EPIPE || status == -EFBIG)
		sigtimedwait(&raised, NULL, &(struct timespec){ 0 });
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return status ? destination_fail(destination, -status, error) : 0;
}
