#include "collect/spool.h"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/statvfs.h>

#include "support/cleanup.h"
#include "support/clock.h"
#include "support/table.h"
#include "support/thread.h"

#define SPILL_STEP (UINT64_C(1) << 20)
#define LARGEST_SPILL (UINT64_C(16) << 30)
#define DISK_RESERVE (UINT64_C(512) << 20)
#define FREE_STEP (UINT64_C(64) << 20)
/* A reader that is only just behind is cheaper to wait for than the disk is, and the rings have
 * room. */
#define GRACE_NS (4 * NS_PER_MS)
#define PATIENCE_NS (10 * NS_PER_S)

int spool_init(struct spool *spool, int notify_fd, struct traceprobe_error *error)
{
	void *memory = mmap(NULL, SPOOL_MEMORY, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			    -1, 0);

	*spool = (struct spool){
		.writing = PTHREAD_MUTEX_INITIALIZER,
		.memory = memory == MAP_FAILED ? NULL : memory,
		.file = -1,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.has_data = PTHREAD_COND_INITIALIZER,
		.has_room = PTHREAD_COND_INITIALIZER,
		.notify_fd = notify_fd,
	};
	return spool->memory ? 0 : error_no_memory(error);
}

void spool_free(struct spool *spool)
{
	if (spool->memory)
		munmap(spool->memory, SPOOL_MEMORY);
	cleanup_fd(&spool->file);
}

/* With the lock. */
static struct spool_reader *slowest_reader(const struct spool *spool)
{
	struct spool_reader *slowest = NULL, *reader;

	LL_FOREACH(spool->readers, reader)
		if (!reader->is_gone && (!slowest || reader->position < slowest->position))
			slowest = reader;
	return slowest;
}

static uint64_t oldest_needed(const struct spool *spool)
{
	const struct spool_reader *slowest = slowest_reader(spool);

	return slowest ? slowest->position : spool->published;
}

static void publish(struct spool *spool)
{
	if (spool->published == spool->head && !spool->is_closed)
		return;
	spool->published = spool->head;
	pthread_cond_broadcast(&spool->has_data);
	if (spool->notifies_of_data || spool->is_closed)
		eventfd_write(spool->notify_fd, 1);
}

/* The target may need this disk too, so we never take the last of it. */
static bool spill_has_room(struct spool *spool, uint64_t needed)
{
	const char *folder = getenv("TMPDIR");
	struct statvfs disk;

	if (spool->file < 0)
		spool->file = open(folder && *folder ? folder : "/var/tmp",
				   O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	return spool->file >= 0 && spool->memory_start - needed < LARGEST_SPILL &&
	       fstatvfs(spool->file, &disk) == 0 && disk.f_bavail * disk.f_frsize > DISK_RESERVE;
}

/* Writes the oldest step of memory to the file. Readers go on meanwhile. */
static bool spill(struct spool *spool, uint64_t needed)
{
	off_t offset = (off_t)(spool->memory_start - spool->spill_start);
	uint64_t done_with = needed - spool->spill_start;
	bool is_written;

	pthread_mutex_unlock(&spool->lock);
	is_written = spill_has_room(spool, MIN(needed, spool->memory_start)) &&
		     pwrite(spool->file, spool->memory + spool->memory_start % SPOOL_MEMORY,
			    SPILL_STEP, offset) == SPILL_STEP;
	if (done_with >= spool->spill_freed + FREE_STEP) {
		fallocate(spool->file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
			  (off_t)spool->spill_freed, FREE_STEP);
		spool->spill_freed += FREE_STEP;
	}
	pthread_mutex_lock(&spool->lock);
	return is_written;
}

static void wait_for_slowest(struct spool *spool)
{
	struct spool_reader *slowest = slowest_reader(spool);
	uint64_t position = slowest ? slowest->position : 0, deadline = clock_now() + PATIENCE_NS;

	if (!slowest || position >= spool->memory_start + SPILL_STEP)
		return;
	spool->is_urgent = true;
	while (!slowest->is_gone && slowest->position == position)
		if (!thread_wait_until(&spool->has_room, &spool->lock, deadline))
			slowest->is_gone = true;
	spool->is_urgent = false;
}

/* Gives the writer the next step of memory. */
static void make_room(struct spool *spool)
{
	uint64_t grace_end = clock_now() + GRACE_NS;
	LOCKED(&spool->lock);

	publish(spool);
	while (spool->room_end >= spool->memory_start + SPOOL_MEMORY) {
		uint64_t needed = oldest_needed(spool);

		if (needed >= spool->memory_start + SPILL_STEP) {
			/* Nobody is reading the file, so it can start again. */
			if (spool->spill_start < spool->memory_start &&
			    ftruncate(spool->file, 0) == 0)
				spool->spill_freed = 0;
			spool->spill_start = spool->memory_start += SPILL_STEP;
		} else if (needed >= spool->memory_start &&
			   thread_wait_until(&spool->has_room, &spool->lock, grace_end)) {
			continue;
		} else if (spill(spool, needed)) {
			spool->memory_start += SPILL_STEP;
		} else {
			wait_for_slowest(spool);
		}
	}
	spool->room_end += SPILL_STEP;
}

void spool_put_slowly(struct spool *spool, const void *data, size_t size)
{
	while (size) {
		size_t piece;

		if (spool->head == spool->room_end)
			make_room(spool);
		piece = MIN(size, spool->room_end - spool->head);
		memcpy(spool->memory + spool->head % SPOOL_MEMORY, data, piece);
		spool->head += piece;
		data = (const char *)data + piece;
		size -= piece;
	}
}

void spool_begin(struct spool *spool)
{
	pthread_mutex_lock(&spool->writing);
}

void spool_end(struct spool *spool)
{
	pthread_mutex_lock(&spool->lock);
	publish(spool);
	pthread_mutex_unlock(&spool->lock);
	pthread_mutex_unlock(&spool->writing);
}

void spool_append(struct spool *spool, const struct record *record)
{
	static const uint64_t zeroes;

	spool_begin(spool);
	if (!spool->is_closed) {
		spool_put(spool, record, record->size);
		spool_put(spool, &zeroes, RECORD_PADDED(record->size) - record->size);
	}
	spool_end(spool);
}

void spool_close(struct spool *spool)
{
	spool_begin(spool);
	pthread_mutex_lock(&spool->lock);
	spool->is_closed = true;
	spool->is_urgent = true;
	pthread_mutex_unlock(&spool->lock);
	spool_end(spool);
}

void spool_join(struct spool *spool, struct spool_reader *reader)
{
	LOCKED(&spool->lock);

	*reader = (struct spool_reader){ .next = spool->readers };
	spool->readers = reader;
}

void spool_leave(struct spool *spool, struct spool_reader *reader)
{
	LOCKED(&spool->lock);

	reader->is_gone = true;
	pthread_cond_signal(&spool->has_room);
}

/* The file keeps these bytes until the reader's position has passed them. */
static long read_spilled(struct spool *spool, const struct spool_reader *reader, void *to,
			 size_t size)
{
	off_t offset = (off_t)(reader->position - spool->spill_start);
	ssize_t got;

	size = MIN(size, spool->memory_start - reader->position);
	pthread_mutex_unlock(&spool->lock);
	got = pread(spool->file, to, size, offset);
	pthread_mutex_lock(&spool->lock);
	return got > 0 && !reader->is_gone ? got : -EIO;
}

long spool_read(struct spool *spool, struct spool_reader *reader, void *to, size_t size,
		uint64_t deadline_ns)
{
	LOCKED(&spool->lock);
	size_t offset = reader->position % SPOOL_MEMORY;
	long got;

	while (reader->position == spool->published && !spool->is_closed)
		if (!thread_wait_until(&spool->has_data, &spool->lock, deadline_ns))
			return -EAGAIN;
	if (reader->is_gone)
		return -ENOBUFS;
	if (reader->position < spool->memory_start) {
		got = read_spilled(spool, reader, to, size);
	} else {
		got = (long)MIN(size,
				MIN(spool->published - reader->position, SPOOL_MEMORY - offset));
		memcpy(to, spool->memory + offset, (size_t)got);
	}
	reader->position += got > 0 ? (uint64_t)got : 0;
	pthread_cond_signal(&spool->has_room);
	return got;
}

uint64_t spool_published(struct spool *spool)
{
	LOCKED(&spool->lock);

	return spool->published;
}

uint64_t spool_backlog(struct spool *spool)
{
	LOCKED(&spool->lock);

	return spool->published - oldest_needed(spool);
}
