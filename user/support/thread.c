#include "support/thread.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "support/clock.h"
#include "support/error.h"

#define HURRIED_NICENESS (-15)

static struct timespec timespec_of(uint64_t ns)
{
	return (struct timespec){ (time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S) };
}

int thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *context,
		 struct traceprobe_error *error)
{
	sigset_t all, before;
	int result;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	result = pthread_create(thread, NULL, run, context);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (result)
		return error_system(
			error, result,
			"cannot start a thread (%s): raise `ulimit -u`, or the cgroup's pids.max",
			strerror(result));
	pthread_setname_np(*thread, name);
	return 0;
}

void thread_hurry(void)
{
	setpriority(PRIO_PROCESS, (id_t)gettid(), HURRIED_NICENESS);
}

void thread_defer(void)
{
	if (sched_getscheduler(0) == SCHED_OTHER)
		sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){ 0 });
}

void thread_lock_init(pthread_mutex_t *mutex)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
	if (pthread_mutex_init(mutex, &attributes) != 0)
		pthread_mutex_init(mutex, NULL);
	pthread_mutexattr_destroy(&attributes);
}

bool thread_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, uint64_t deadline_ns)
{
	struct timespec deadline = timespec_of(deadline_ns);

	return pthread_cond_clockwait(condition, mutex, CLOCK_MONOTONIC, &deadline) != ETIMEDOUT;
}

void thread_sleep(uint64_t ns)
{
	struct timespec left = timespec_of(ns);

	while (nanosleep(&left, &left) < 0)
		continue;
}
