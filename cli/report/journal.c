#include "report/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "must.h"

/* Not /tmp, which is often memory. */
const char *journal_folder(void)
{
	const char *chosen = getenv("TMPDIR");

	return chosen && *chosen ? chosen : "/var/tmp";
}

static off_t end_of_file(const struct journal *journal)
{
	return (off_t)(journal->spilled_blocks * sizeof(journal->block));
}

static void open_file(struct journal *journal)
{
	char *path = must_format("%s/traceprobe-XXXXXX", journal_folder());

	journal->fd = mkostemp(path, O_CLOEXEC);
	journal->has_file = journal->fd >= 0;
	if (journal->has_file)
		unlink(path);
	else
		journal->errnum = errno;
	free(path);
}

void journal_spill(struct journal *journal)
{
	ssize_t size;

	journal->count = 0;
	if (!journal->has_file && !journal->errnum)
		open_file(journal);
	if (journal->errnum)
		return;
	size = pwrite(journal->fd, journal->block, sizeof(journal->block), end_of_file(journal));
	if (size == sizeof(journal->block))
		journal->spilled_blocks++;
	else
		journal->errnum = size < 0 ? errno : ENOSPC;
}

bool journal_refill(struct journal *journal)
{
	ssize_t size;

	if (!journal->spilled_blocks || journal->errnum)
		return false;
	journal->spilled_blocks--;
	size = pread(journal->fd, journal->block, sizeof(journal->block), end_of_file(journal));
	if (size == sizeof(journal->block))
		journal->count = JOURNAL_BLOCK;
	else
		journal->errnum = size < 0 ? errno : EIO;
	return journal->count;
}

void journal_close(struct journal *journal)
{
	if (journal->has_file)
		close(journal->fd);
}
