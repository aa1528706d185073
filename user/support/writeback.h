/*
 * Sends a large file to its disk as it grows, and frees its page cache. Left alone, a trace of
 * gigabytes would push the target's files out of memory. And each new page must first be reclaimed
 * or got from a hypervisor, which can stall the writer for longer than the rings hold out, while
 * pages that were just freed are at hand.
 *
 * A thread does this behind the writer. So a slow disk only makes it lag, and the cache fills.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* Begins zeroed. */
struct writeback {
	int fd;
	pthread_t thread;
	bool is_started, has_thread;
	int status; /* the thread's, once it has ended */

	pthread_mutex_t lock; /* over the rest */
	pthread_cond_t changed;
	uint64_t size;
	bool is_ending;
};

/* The file's first `size` bytes will not change again. A small file is left alone. */
void writeback_advance(struct writeback *writeback, int fd, uint64_t size);

/*
 * Before the file is closed. Waits for one piece at most, and leaves the struct zeroed. Returns a
 * negative errno if the disk has refused some of the file, which the kernel tells only once.
 */
int writeback_end(struct writeback *writeback);
