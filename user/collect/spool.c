#include "collect/spool.h"

#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "support/cleanup.h"
#include "support/clock.h"
#include "support/table.h"
#include "support/thread.h"

#define SPILL_STEP (UINT64_C(1) << 20)
/* A reader that is only just behind is cheaper to wait for than the disk is. */
#define GRACE_NS (4 * NS_PER_MS)
/* In many short waits, so that the time for which we are all stopped counts against no reader. */
#define PATIENCE_WAITS 100
#define WAIT_NS (100 * NS_PER_MS)
#define HURRY_STEP (2 * SPILL_STEP)
/* A decoder can do little before the next CLOCK, and waking it costs more than that. */
#define WORTH_WAKING SPILL_STEP

int spool_init(struct spool *spool, int notify_fd, struct traceprobe_error *error)
{
	void *memory = mmap(NULL, SPOOL_MEMORY, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			    -1, 0);

	*spool = (struct spool){
		.memory = memory == MAP_FAILED ? NULL : memory,
		.has_data = PTHREAD_COND_INITIALIZER,
		.has_room = PTHREAD_COND_INITIALIZER,
		.notify_fd = notify_fd,
	};
	thread_lock_init(&spool->writing);
	thread_lock_init(&spool->lock);
	return spool->memory ? 0 : error_no_memory(error);
}

void spool_free(struct spool *spool)
{
	if (spool->memory)
		munmap(spool->memory, SPOOL_MEMORY);
	spill_drop(spool->spill);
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

/* With the lock, which it lets go of meanwhile. Readers do this, as freeing a file takes long. */
static void spill_tidy(struct spool *spool)
{
	uint64_t needed = oldest_needed(spool);
	bool is_needed = spool->is_spilling || needed < spool->memory_start + SPILL_STEP;
	struct spill *spill;

	if (!spool->spill)
		return;
	spill = is_needed ? spill_hold(spool->spill) : TAKE(spool->spill, NULL);
	pthread_mutex_unlock(&spool->lock);
	if (is_needed)
		spill_trim(spill, needed);
	spill_drop(spill);
	pthread_mutex_lock(&spool->lock);
}

/* Writes the oldest step of memory to the file. Readers go on meanwhile. */
static bool step_spill(struct spool *spool)
{
	bool is_written;

	if (!spool->spill && !(spool->spill = spill_open(spool->memory_start)))
		return false;
	spool->is_spilling = true;
	pthread_mutex_unlock(&spool->lock);
	is_written = spill_write(spool->spill, spool->memory_start,
				 spool->memory + spool->memory_start % SPOOL_MEMORY, SPILL_STEP);
	pthread_mutex_lock(&spool->lock);
	spool->is_spilling = false;
	return is_written;
}

/* Before the writer has to wait, so that a reader that can drop its backlog costs others nothing.
 */
static void hurry_laggards(struct spool *spool)
{
	uint64_t end = oldest_needed(spool) + HURRY_STEP;
	struct spool_reader *reader;

	LL_FOREACH(spool->readers, reader) {
		if (reader->position >= end)
			continue;
		reader->urgency = URGENCY_NO_ROOM;
		reader->hurries_until = end;
	}
}

static void wait_for_slowest(struct spool *spool)
{
	struct spool_reader *slowest = slowest_reader(spool);
	uint64_t position = slowest ? slowest->position : 0;

	if (!slowest || position >= spool->memory_start + SPILL_STEP)
		return;
	hurry_laggards(spool);
	for (int waits = 0; !slowest->is_gone && slowest->position == position;)
		if (waits == PATIENCE_WAITS)
			slowest->is_gone = true;
		else
			waits += !thread_wait_until(&spool->has_room, &spool->lock,
						    clock_now() + WAIT_NS);
}

/* Gives the writer the next step of memory. */
static void make_room(struct spool *spool)
{
	uint64_t grace_end = clock_now() + GRACE_NS;
	LOCKED(&spool->lock);

	publish(spool);
	if (spool->published - oldest_needed(spool) >= SPOOL_MEMORY / 2 &&
	    spill_is_nearly_full(spool->spill, spool->memory_start))
		hurry_laggards(spool);
	while (spool->room_end >= spool->memory_start + SPOOL_MEMORY) {
		uint64_t needed = oldest_needed(spool);

		if (needed >= spool->memory_start + SPILL_STEP) {
			spool->memory_start += SPILL_STEP;
		} else if (needed >= spool->memory_start &&
			   thread_wait_until(&spool->has_room, &spool->lock, grace_end)) {
			continue;
		} else if (step_spill(spool)) {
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

static void writing_end(struct spool *spool, uint64_t least_published)
{
	pthread_mutex_lock(&spool->lock);
	if (spool->head - spool->published >= least_published)
		publish(spool);
	pthread_mutex_unlock(&spool->lock);
	pthread_mutex_unlock(&spool->writing);
}

void spool_end(struct spool *spool)
{
	writing_end(spool, WORTH_WAKING);
}

static void append(struct spool *spool, const struct record *record, uint64_t least_published)
{
	static const uint64_t zeroes;

	spool_begin(spool);
	if (!spool->is_closed) {
		spool_put(spool, record, record->size);
		spool_put(spool, &zeroes, RECORD_PADDED(record->size) - record->size);
	}
	writing_end(spool, least_published);
}

void spool_append(struct spool *spool, const struct record *record)
{
	append(spool, record, 0);
}

void spool_append_quietly(struct spool *spool, const struct record *record)
{
	append(spool, record, WORTH_WAKING);
}

void spool_close(struct spool *spool)
{
	spool_begin(spool);
	pthread_mutex_lock(&spool->lock);
	spool->is_closed = true;
	for (struct spool_reader *reader = spool->readers; reader; reader = reader->next)
		reader->urgency = URGENCY_ENDING;
	pthread_mutex_unlock(&spool->lock);
	writing_end(spool, 0);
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
	spill_tidy(spool);
}

/* The file keeps these bytes until the reader's position has passed them. */
static long read_spilled(struct spool *spool, const struct spool_reader *reader, void *to,
			 size_t size)
{
	struct spill *spill = spill_hold(spool->spill);
	long got;

	size = MIN(size, spool->memory_start - reader->position);
	pthread_mutex_unlock(&spool->lock);
	got = spill_read(spill, reader->position, to, size);
	spill_drop(spill);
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
	if (reader->position >= reader->hurries_until && !spool->is_closed)
		reader->urgency = URGENCY_NONE;
	pthread_cond_signal(&spool->has_room);
	spill_tidy(spool);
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
