/* Capture files that are damaged, cut, or of version 1. */
#include <criterion/criterion.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "decode/capture.h"
#include "random.h"
#include "reader.h"
#include "support/cleanup.h"

static uint8_t bytes[1 << 16];

static size_t fixture_load(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t size = read(fd, bytes, sizeof(bytes));

	cr_assert(size > 0 && size < (ssize_t)sizeof(bytes));
	return (size_t)size;
}

static void bytes_read(struct reader *reader, size_t size)
{
	AUTO_FCLOSE FILE *file = fdopen(memfd_create("capture", MFD_CLOEXEC), "w");

	cr_assert(fwrite(bytes, 1, size, file) == size && !fflush(file));
	reader_read_files(reader, &file, 1);
}

static void assert_flips_are_noticed(const char *path)
{
	size_t size = fixture_load(path);
	struct random random = { size };
	READER(reader);

	bytes_read(&reader, size);
	cr_assert(reader.result == 0 && !*reader.warnings && *reader.lines);
	for (size_t round = 0; round < 1200; round++) {
		/* Each bit of the header and of the first block's head, and then any. */
		size_t bit = round < 8 * offsetof(struct capture_start, session)
				     ? round
				     : random_below(&random, 8 * size);

		bytes[bit / 8] ^= 1U << bit % 8;
		bytes_read(&reader, size);
		if (reader.result == 0)
			cr_assert_fail("bit %zu: %s", bit, reader.warnings);
		bytes[bit / 8] ^= 1U << bit % 8;
	}
}

Test(capture, any_flipped_bit_is_refused)
{
	assert_flips_are_noticed(SOURCE_ROOT "/tests/fixtures/version2/raw.tpr");
	assert_flips_are_noticed(SOURCE_ROOT "/tests/fixtures/version2/decoded.tpr");
}

Test(capture, a_cut_at_any_byte_gives_what_came_before_it)
{
	size_t size = fixture_load(SOURCE_ROOT "/tests/fixtures/version2/decoded.tpr");
	READER(whole);
	READER(reader);

	bytes_read(&whole, size);
	for (size_t cut = CAPTURE_MAGIC_SIZE; cut < size; cut += 3) {
		bytes_read(&reader, cut);
		if (reader.result || !strstr(reader.warnings, "is cut short") ||
		    strncmp(reader.lines, whole.lines, strlen(reader.lines)) != 0)
			cr_assert_fail("cut at %zu: %s", cut, reader.error.message);
	}
}

static void check_ids(void *context, const struct traceprobe_event *event)
{
	uint64_t *parent_id = context;

	cr_assert_eq(event->self_ns, event->depth ? 5 : 15);
	if (event->depth)
		*parent_id = event->parent_id;
	else
		cr_assert(event->span_id && event->span_id == *parent_id);
}

Test(capture, decoded_spans_of_version_1_get_their_ids)
{
	/* A span of two hits, its times, "c" and its name, and thread 3/4, with no names. */
	static const char events[2][18] = { "\0\0\2\0\24\5\0\1c\1b\3\4\1\0\0\0",
					    "\0\0\2\0\12\24\0\1c\1a\3\4\1\0\0\0" };
	const struct record_session session = capture_session(&(struct trace_summary){ 0 });
	const struct record head = { sizeof(head) + 17, RECORD_EVENT, 0 },
			    end = { sizeof(end), RECORD_END, 0 };
	uint8_t *at = mempcpy(bytes, CAPTURE_MAGIC "\1\0\0\0\0\0\0", sizeof(struct capture_header));
	uint64_t parent_id = 0;
	READER(reader);

	at = mempcpy(at, &session, sizeof(session));
	for (size_t i = 0; i < 2; i++, at += RECORD_PADDED(head.size))
		memcpy(mempcpy(at, &head, sizeof(head)), events[i], sizeof(events[i]));
	at = mempcpy(at, &end, sizeof(end));
	reader.check = check_ids;
	reader.context = &parent_id;
	bytes_read(&reader, (size_t)(at - bytes));
	assert_lines(reader, "X c/b 3:4 20+5\nX c/a 3:4 10+20\n");
	cr_assert_str_empty(reader.warnings);
}
