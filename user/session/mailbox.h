/* Carries warnings from the session's threads to the caller's, and wakes its event loop. */
#pragma once

#include <pthread.h>

#include "support/array.h"
#include "support/error.h"

struct mailbox {
	struct warnings caller;
	int fd; /* an eventfd */
	pthread_mutex_t lock;
	ARRAY(char *) waiting;
};

int mailbox_open(struct mailbox *mailbox, struct warnings caller, struct traceprobe_error *error);

/* Warnings that may be added from any thread. */
struct warnings mailbox_warnings(struct mailbox *mailbox);

/* Runs the caller's function for each, and makes the descriptor unreadable again. */
void mailbox_deliver(struct mailbox *mailbox);
void mailbox_close(struct mailbox *mailbox);
