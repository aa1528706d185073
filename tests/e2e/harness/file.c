/* Whole files and text. */
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "internal.h"
#include "support/cleanup.h"

char *file_read(const char *path, size_t *size)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	char block[65536], *text = NULL;
	size_t length = 0;
	ssize_t got;

	cr_assert(fd >= 0, "cannot open %s: %s", path, strerror(errno));
	FILE *copy = open_memstream(&text, &length);

	cr_assert_not_null(copy);
	while ((got = read(fd, block, sizeof(block))) > 0)
		fwrite(block, 1, (size_t)got, copy);
	cr_assert(!fclose(copy) && !got, "cannot read %s", path);
	if (size)
		*size = length;
	return test_own(text);
}

void file_write(const char *path, const void *data, size_t size)
{
	AUTO_CLOSE int fd = -1;
	uint64_t deadline = 0;

	while ((fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644)) < 0 &&
	       errno == ETXTBSY)
		test_retry(&deadline, "the kernel to let go of a program that has run");
	cr_assert(fd >= 0 && write(fd, data, size) == (ssize_t)size, "cannot write %s: %s", path,
		  strerror(errno));
}

void file_write_text(const char *path, const char *text)
{
	file_write(path, text, strlen(text));
}

bool file_exists(const char *path)
{
	return access(path, F_OK) == 0;
}

void file_copy(const char *from, const char *to)
{
	size_t size;
	const char *data = file_read(from, &size);

	file_write(to, data, size);
	cr_assert_eq(chmod(to, 0755), 0);
}

/* Not with strstr, for which ASan checks all the rest of the text at each call. */
size_t text_count(const char *text, const char *part)
{
	size_t count = 0, size = strlen(part);

	for (; *text; text++)
		if (*text == *part && !strncmp(text, part, size)) {
			count++;
			text += size - 1;
		}
	return count;
}
