/* The server's data: a cache in front of a pretend database, which has one connection. */
#ifndef STORE_H
#define STORE_H

#include <pthread.h>
#include <stdatomic.h>

struct store {
	pthread_mutex_t connection;
	atomic_ulong cached[32]; /* user ids, each plus one */
	atomic_uint lookups, hits;
};

#define STORE_INITIALIZER \
	{ \
		.connection = PTHREAD_MUTEX_INITIALIZER \
	}

long store_get_user(struct store *store, unsigned long id);
long store_sum_users(struct store *store);

#endif
