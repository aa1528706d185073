/*
 * The kernel looks for SIGKILL between the pages of a write(), so a killed writer leaves half an
 * event where the trailer was. The write is therefore made by a process that shares our memory and
 * descriptors and lives for just that call: it is not the one killed, and it finishes. It sends no
 * SIGCHLD and wait() does not see it, so a program that embeds us is not disturbed.
 */
#include "write/overwrite.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* The child runs on a stack that sanitizers do not know, so it keeps clear of their wrappers. */
#define IN_CHILD __attribute__((no_sanitize("address", "thread", "undefined")))
#define CHILD_STACK_SIZE 16384

struct errand {
	struct overwrite *job;
	int status;
};

IN_CHILD static int write_piece(struct overwrite *job, const char *data, size_t size)
{
	while (size) {
		long written =
			syscall(SYS_pwrite64, job->fd, data, size, job->offset + job->written);

		if (written <= 0)
			return written ? -errno : -ENOSPC;
		data += written;
		size -= (size_t)written;
		job->written += (size_t)written;
	}
	return 0;
}

IN_CHILD static int write_job(struct overwrite *job)
{
	int status = write_piece(job, job->body.iov_base, job->body.iov_len);

	if (!status)
		status = write_piece(job, job->trailer.iov_base, job->trailer.iov_len);
	if (!status && job->truncate && syscall(SYS_ftruncate, job->fd, job->offset + job->written))
		return -errno;
	return status;
}

IN_CHILD static int run_errand(void *argument)
{
	struct errand *errand = argument;

	/* Shells and timeout(1) kill a whole process group. */
	syscall(SYS_setpgid, 0, 0);
	errand->status = write_job(errand->job);
	return 0;
}

/* At the limit of processes the write is still worth making, unprotected. */
static int write_here(struct overwrite *job)
{
	int status = write_job(job);
	sigset_t raised;

	sigemptyset(&raised);
	sigaddset(&raised, SIGXFSZ);
	if (status == -EFBIG)
		sigtimedwait(&raised, NULL, &(struct timespec){ 0 });
	return status;
}

int overwrite_run(struct overwrite *job)
{
	_Alignas(16) char stack[CHILD_STACK_SIZE];
	struct errand errand = { job, -EINTR };
	sigset_t all, before;
	pid_t child;

	job->written = 0;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	child = clone(run_errand, stack + sizeof(stack),
		      CLONE_VM | CLONE_VFORK | CLONE_FILES | CLONE_FS | CLONE_UNTRACED, &errand);
	if (child < 0)
		errand.status = write_here(job);
	else
		waitpid(child, NULL, __WCLONE);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return errand.status;
}
