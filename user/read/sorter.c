#include "read/sorter.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "support/cleanup.h"
#include "support/scratch.h"

#define RUN_SIZE ((size_t)8 << 20)
/* The runs share this much for reading. */
#define READ_MEMORY ((size_t)4 << 20)
#define SMALLEST_READ ((size_t)4096)

struct sorted_run {
	off_t next, end; /* in the scratch file */
	char *buffer;
	size_t at, count; /* its next entry is at `at`, though a large one's event is not */
	size_t capacity;
};

static size_t padded(size_t size)
{
	return roundup(size, _Alignof(struct entry));
}

static struct entry *entry_at(char *bytes, size_t offset)
{
	return (struct entry *)(bytes + offset);
}

static int offsets_compare(const void *left, const void *right, void *context)
{
	const struct sorter *sorter = context;

	return sorter->precedes(entry_at(sorter->bytes.items, *(const uint32_t *)right),
				entry_at(sorter->bytes.items, *(const uint32_t *)left),
				sorter->context)
		       ? 1
		       : -1;
}

static void buffer_sort(struct sorter *sorter)
{
	if (sorter->offsets.count)
		qsort_r(sorter->offsets.items, sorter->offsets.count, sizeof(uint32_t),
			offsets_compare, sorter);
}

static bool scratch_prepare(struct sorter *sorter)
{
	int fd = sorter->scratch ? -1 : scratch_open();

	if (fd >= 0 && !(sorter->scratch = fdopen(fd, "w")))
		cleanup_fd(&fd);
	return sorter->scratch;
}

static void buffer_spill(struct sorter *sorter)
{
	struct sorted_run run = { 0 };
	char piece[65536];
	size_t used = 0;

	if (!scratch_prepare(sorter)) {
		sorter->errnum = errno;
		return;
	}
	buffer_sort(sorter);
	run.next = ftello(sorter->scratch);
	/* Gathered first, as a call for each entry would cost more than sorting them does. */
	ARRAY_EACH(offset, sorter->offsets) {
		const struct entry *entry = entry_at(sorter->bytes.items, *offset);
		size_t size = padded(entry_size(entry));

		if (used + size > sizeof(piece))
			fwrite(piece, 1, TAKE(used, 0), sorter->scratch);
		if (size > sizeof(piece))
			fwrite(entry, 1, size, sorter->scratch);
		else
			used = (size_t)((char *)mempcpy(piece + used, entry, size) - piece);
	}
	fwrite(piece, 1, used, sorter->scratch);
	run.end = run.next + (off_t)sorter->bytes.count;
	if (fflush(sorter->scratch) || ferror(sorter->scratch) || !ARRAY_PUSH(sorter->runs, run))
		sorter->errnum = errno ?: EIO;
	sorter->bytes.count = sorter->offsets.count = 0;
}

struct entry *sorter_reserve(struct sorter *sorter, size_t size)
{
	size = padded(sizeof(struct entry) + size);
	if (!sorter->errnum && sorter->bytes.count && sorter->bytes.count + size > RUN_SIZE)
		buffer_spill(sorter);
	if (!sorter->errnum && (!ARRAY_RESERVE(sorter->bytes, sorter->bytes.count + size) ||
				!ARRAY_RESERVE(sorter->offsets, sorter->offsets.count + 1)))
		sorter->errnum = ENOMEM;
	return sorter->errnum ? NULL : entry_at(sorter->bytes.items, sorter->bytes.count);
}

void sorter_commit(struct sorter *sorter)
{
	sorter->offsets.items[sorter->offsets.count++] = (uint32_t)sorter->bytes.count;
	sorter->bytes.count +=
		padded(entry_size(entry_at(sorter->bytes.items, sorter->bytes.count)));
}

static bool scratch_read(struct sorter *sorter, void *to, size_t size, off_t offset)
{
	ssize_t got = pread(fileno(sorter->scratch), to, size, offset);

	if (got != (ssize_t)size)
		sorter->errnum = got < 0 ? errno : EIO;
	return !sorter->errnum;
}

/* Brings in the run's next entry. False at its end. */
static bool run_load(struct sorter *sorter, struct sorted_run *run)
{
	size_t left = run->count - MIN(run->count, run->at);

	if (run->next == run->end)
		return false;
	if (left >= sizeof(struct entry) && left >= entry_size(entry_at(run->buffer, run->at)))
		return true;
	run->at = 0;
	run->count = MIN(run->capacity, (size_t)(run->end - run->next));
	return scratch_read(sorter, run->buffer, run->count, run->next);
}

static bool run_precedes(const void *left, const void *right, const void *context)
{
	const struct sorted_run *a = left, *b = right;
	const struct sorter *sorter = context;

	return sorter->precedes(entry_at(a->buffer, a->at), entry_at(b->buffer, b->at),
				sorter->context);
}

void sorter_finish(struct sorter *sorter)
{
	if (!sorter->scratch) {
		buffer_sort(sorter);
		return;
	}
	if (!sorter->errnum)
		buffer_spill(sorter);
	ARRAY_EACH(run, sorter->runs) {
		run->capacity = MAX(READ_MEMORY / sorter->runs.count, SMALLEST_READ);
		run->buffer = malloc(run->capacity);
		if (!run->buffer || (run_load(sorter, run) &&
				     !heap_push(&sorter->merging, run, run_precedes, sorter)))
			sorter->errnum = ENOMEM;
	}
}

struct entry *sorter_next(struct sorter *sorter)
{
	struct sorted_run *run = sorter->current;
	struct entry *entry;

	if (!sorter->scratch)
		return sorter->errnum || sorter->next == sorter->offsets.count
			       ? NULL
			       : entry_at(sorter->bytes.items,
					  sorter->offsets.items[sorter->next++]);
	if (run) {
		size_t size = padded(entry_size(entry_at(run->buffer, run->at)));

		run->at += size;
		run->next += (off_t)size;
		heap_replace(&sorter->merging, run_load(sorter, run) ? run : NULL, run_precedes,
			     sorter);
	}
	run = sorter->current =
		sorter->merging.count && !sorter->errnum ? sorter->merging.items[0] : NULL;
	if (!run)
		return NULL;
	entry = entry_at(run->buffer, run->at);
	if (run->at + entry_size(entry) <= run->count)
		return entry;
	/* It came through `bytes`, so it fits there. */
	return scratch_read(sorter, sorter->bytes.items, entry_size(entry), run->next)
		       ? entry_at(sorter->bytes.items, 0)
		       : NULL;
}

void sorter_free(struct sorter *sorter)
{
	if (sorter->scratch)
		fclose(sorter->scratch);
	ARRAY_EACH(run, sorter->runs)
		free(run->buffer);
	free(sorter->runs.items);
	free(sorter->merging.items);
	free(sorter->bytes.items);
	free(sorter->offsets.items);
	*sorter = (struct sorter){ .errnum = sorter->errnum };
}
