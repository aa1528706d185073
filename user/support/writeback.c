#include "support/writeback.h"

#include <fcntl.h>
#include <sys/param.h>

#include "support/cleanup.h"
#include "support/thread.h"

/* A multiple of any page that the cache may use, as only whole ones are freed. */
#define UNIT (UINT64_C(2) << 20)
#define LARGEST_PIECE (4 * UNIT)
#define SMALL_FILE (2 * UNIT)

/* Where the piece after `done` ends, or 0 if there is to be none. */
static uint64_t piece_await(struct writeback *writeback, uint64_t done)
{
	LOCKED(&writeback->lock);

	while (writeback->size <= done && !writeback->is_ending)
		pthread_cond_wait(&writeback->changed, &writeback->lock);
	return writeback->is_ending ? 0 : MIN(writeback->size, done + LARGEST_PIECE);
}

static void *writeback_run(void *context)
{
	struct writeback *writeback = context;

	thread_defer();
	for (uint64_t done = 0, end; (end = piece_await(writeback, done)); done = end) {
		/* What the disk did not take must stay in memory. */
		if (sync_file_range(writeback->fd, (off_t)done, (off_t)(end - done),
				    SYNC_FILE_RANGE_WRITE_AND_WAIT) < 0) {
			writeback->status =
				errno == EIO || errno == ENOSPC || errno == EDQUOT ? -errno : 0;
			break;
		}
		posix_fadvise(writeback->fd, (off_t)done, (off_t)(end - done), POSIX_FADV_DONTNEED);
	}
	return NULL;
}

void writeback_advance(struct writeback *writeback, int fd, uint64_t size)
{
	size -= size % UNIT;
	if (size <= MAX(writeback->size, SMALL_FILE))
		return;
	if (!TAKE(writeback->is_started, true)) {
		writeback->fd = fd;
		pthread_mutex_init(&writeback->lock, NULL);
		pthread_cond_init(&writeback->changed, NULL);
		writeback->has_thread = thread_start(&writeback->thread, "tp-disk", writeback_run,
						     writeback, NULL) == 0;
	}
	LOCKED(&writeback->lock);

	writeback->size = size;
	pthread_cond_signal(&writeback->changed);
}

int writeback_end(struct writeback *writeback)
{
	if (writeback->has_thread) {
		pthread_mutex_lock(&writeback->lock);
		writeback->is_ending = true;
		pthread_cond_signal(&writeback->changed);
		pthread_mutex_unlock(&writeback->lock);
		pthread_join(writeback->thread, NULL);
	}
	return TAKE(*writeback, (struct writeback){ 0 }).status;
}
