/* Resources that are released when their variable goes out of scope. */
#pragma once

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static inline void cleanup_memory(void *variable)
{
	free(*(void **)variable);
}

static inline void cleanup_fd(const int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(*fd);
	errno = saved;
}

static inline void cleanup_file(FILE **file)
{
	if (*file)
		fclose(*file);
}

static inline void cleanup_lock(pthread_mutex_t **mutex)
{
	pthread_mutex_unlock(*mutex);
}

#define AUTO_FREE __attribute__((cleanup(cleanup_memory)))
#define AUTO_CLOSE __attribute__((cleanup(cleanup_fd)))
#define AUTO_FCLOSE __attribute__((cleanup(cleanup_file)))

/* Holds the mutex to the end of the block. */
#define LOCKED(mutex) \
	pthread_mutex_t *held_ __attribute__((cleanup(cleanup_lock), unused)) = \
		(pthread_mutex_lock(mutex), (mutex))

/* Gives up ownership: yields the variable's value, and leaves `empty` in it. */
#define TAKE(variable, empty) \
	({ \
		__typeof__(variable) taken_ = (variable); \
		(variable) = (empty); \
		taken_; \
	})
