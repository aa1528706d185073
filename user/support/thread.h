/* The library's own threads, which leave every signal to the program's. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#include <traceprobe/error.h>

int thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *context,
		 struct traceprobe_error *error);

/* Puts the caller ahead of ordinary threads, if we may. For those that a target depends on. */
void thread_hurry(void);

/* The caller keeps its share of the CPU, but on waking it waits its turn: it pauses no target. */
void thread_defer(void);

/* A lock whose holder takes on the priority of a real-time thread that waits for it. */
void thread_lock_init(pthread_mutex_t *mutex);

/* False if CLOCK_MONOTONIC reached the deadline first. */
bool thread_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, uint64_t deadline_ns);

void thread_sleep(uint64_t ns);
