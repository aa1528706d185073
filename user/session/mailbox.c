#include "session/mailbox.h"

#include <string.h>
#include <sys/eventfd.h>

#include "support/cleanup.h"

#define MOST_WAITING 256

int mailbox_open(struct mailbox *mailbox, struct warnings caller, struct traceprobe_error *error)
{
	*mailbox = (struct mailbox){ caller, eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
				     .lock = PTHREAD_MUTEX_INITIALIZER };
	return mailbox->fd < 0
		       ? error_system(error, errno, "cannot make a descriptor: %s", strerror(errno))
		       : 0;
}

static void mailbox_post(void *context, const char *message)
{
	struct mailbox *mailbox = context;
	char *copy = strdup(message);
	LOCKED(&mailbox->lock);

	if (!copy || mailbox->waiting.count >= MOST_WAITING || !ARRAY_PUSH(mailbox->waiting, copy))
		free(copy);
	eventfd_write(mailbox->fd, 1);
}

struct warnings mailbox_warnings(struct mailbox *mailbox)
{
	return (struct warnings){ mailbox_post, mailbox };
}

void mailbox_deliver(struct mailbox *mailbox)
{
	__typeof__(mailbox->waiting) waiting;
	eventfd_t ignored;

	pthread_mutex_lock(&mailbox->lock);
	eventfd_read(mailbox->fd, &ignored);
	waiting = mailbox->waiting;
	memset(&mailbox->waiting, 0, sizeof(mailbox->waiting));
	pthread_mutex_unlock(&mailbox->lock);
	ARRAY_EACH(message, waiting) {
		warnings_add(&mailbox->caller, "%s", *message);
		free(*message);
	}
	free(waiting.items);
}

void mailbox_close(struct mailbox *mailbox)
{
	mailbox->caller.emit = NULL;
	mailbox_deliver(mailbox);
	cleanup_fd(&mailbox->fd);
}
