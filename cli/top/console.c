#include "top/console.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "message.h"
#include "must.h"
#include "support/cleanup.h"
#include "support/scratch.h"

#define KEPT_SIZE (64 << 10)
#define LONGEST_LINE 512

static struct {
	int file;     /* -1 until it is open */
	int saved[3]; /* the standard descriptors that are diverted; -1 for the others */
	off_t shown;  /* how much of the file has been replayed or dropped */
	bool dropped;
} console = { .file = -1, .saved = { -1, -1, -1 } };

bool console_open(bool has_command)
{
	AUTO_CLOSE int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

	/* A command may outlive us and go on writing, which must not fill the memory. */
	console.file = has_command ? scratch_open() : memfd_create("messages", MFD_CLOEXEC);
	if (nothing < 0 || console.file < 0 || fcntl(console.file, F_SETFL, O_APPEND) < 0) {
		message_print("cannot make a file in %s (%m): set TMPDIR", scratch_folder());
		return false;
	}
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		console.saved[fd] = isatty(fd) ? fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1;
		if (console.saved[fd] >= 0)
			dup2(fd == STDIN_FILENO ? nothing : console.file, fd);
	}
	atexit(console_replay);
	return true;
}

void console_restore(int fd)
{
	AUTO_CLOSE int saved = TAKE(console.saved[fd], -1);

	if (saved >= 0)
		dup2(saved, fd);
}

/* Returns the file's size. */
static off_t drop_old_text(void)
{
	off_t size = lseek(console.file, 0, SEEK_END);

	if (size - console.shown > KEPT_SIZE) {
		console.shown = size - KEPT_SIZE;
		console.dropped = true;
	}
	if (console.shown)
		fallocate(console.file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
			  console.shown);
	return size;
}

char *console_last_line(void)
{
	char text[LONGEST_LINE];
	off_t from = drop_old_text() - LONGEST_LINE;
	ssize_t size = pread(console.file, text, sizeof(text), MAX(from, console.shown));
	const char *start;

	while (size > 0 && strchr("\r\n", text[size - 1]))
		size--;
	size = MAX(size, 0);
	start = memrchr(text, '\n', (size_t)size);
	start = start ? start + 1 : text;
	return must_format("%.*s", (int)(text + size - start), start);
}

void console_replay(void)
{
	char text[KEPT_SIZE];
	ssize_t size;

	if (console.file < 0)
		return;
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		console_restore(fd);
	drop_old_text();
	if (TAKE(console.dropped, false))
		message_print("this is only the last %d KiB of the command's output",
			      KEPT_SIZE >> 10);
	size = pread(console.file, text, sizeof(text), console.shown);
	if (size > 0)
		console.shown += (off_t)fwrite(text, 1, (size_t)size, stdout);
	fflush(stdout);
}
