#include "collect/spill.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "support/cleanup.h"
#include "support/scratch.h"
#include "support/writeback.h"

#define LARGEST_BACKLOG (UINT64_C(16) << 30)
#define DISK_RESERVE (UINT64_C(512) << 20)
#define TRIM_STEP (UINT64_C(16) << 20)
#define HEADROOM (4 * TRIM_STEP)

struct spill {
	int fd;
	uint64_t start;		  /* the position of the file's first byte */
	_Atomic uint64_t trimmed; /* bytes */
	atomic_uint holders;
	struct writeback writeback;
};

struct spill *spill_open(uint64_t position)
{
	int fd = scratch_open();
	struct spill *spill = fd < 0 ? NULL : malloc(sizeof(*spill));

	if (spill)
		*spill = (struct spill){ .fd = fd, .start = position, .holders = 1 };
	else if (fd >= 0)
		close(fd);
	return spill;
}

struct spill *spill_hold(struct spill *spill)
{
	spill->holders++;
	return spill;
}

void spill_drop(struct spill *spill)
{
	if (!spill || --spill->holders)
		return;
	writeback_end(&spill->writeback);
	close(spill->fd);
	free(spill);
}

/* The target may need this disk too, so we never take the last of it. */
static bool has_room(int fd, uint64_t size, uint64_t more)
{
	struct statvfs disk;

	return size + more < LARGEST_BACKLOG && fstatvfs(fd, &disk) == 0 &&
	       disk.f_bavail * disk.f_frsize > DISK_RESERVE + more;
}

bool spill_is_nearly_full(const struct spill *spill, uint64_t position)
{
	AUTO_CLOSE int trial = spill ? -1 : scratch_open();

	return spill ? !has_room(spill->fd, position - spill->start - spill->trimmed, HEADROOM)
		     : !has_room(trial, 0, HEADROOM);
}

bool spill_write(struct spill *spill, uint64_t position, const void *data, size_t size)
{
	uint64_t offset = position - spill->start;

	if (!has_room(spill->fd, offset - spill->trimmed, 0) ||
	    pwrite(spill->fd, data, size, (off_t)offset) != (ssize_t)size)
		return false;
	writeback_advance(&spill->writeback, spill->fd, offset + size);
	return true;
}

long spill_read(const struct spill *spill, uint64_t position, void *to, size_t size)
{
	return pread(spill->fd, to, size, (off_t)(position - spill->start));
}

void spill_trim(struct spill *spill, uint64_t position)
{
	uint64_t from = spill->trimmed, to = (position - spill->start) / TRIM_STEP * TRIM_STEP;

	if (to > from && atomic_compare_exchange_strong(&spill->trimmed, &from, to))
		fallocate(spill->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)from,
			  (off_t)(to - from));
}
