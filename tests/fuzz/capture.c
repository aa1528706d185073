/* The input is a capture file, which goes through the JSON writer as it does in `convert`. */
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>

#include "decode/capture.h"
#include "read/capture_reader.h"
#include "target.h"
#include "write/format.h"

/* Or nearly every mutation would stop at a checksum. */
static void checksums_mend(int fd, const uint8_t *data, size_t size)
{
	struct capture_block block;

	if (size < sizeof(struct capture_start) || data[CAPTURE_MAGIC_SIZE] < 2)
		return;
	for (size_t at = offsetof(struct capture_start, block); at + sizeof(block) <= size;
	     at += sizeof(block) + block.size) {
		memcpy(&block, data + at, sizeof(block));
		block = capture_block(data + at + sizeof(block),
				      MIN(block.size, size - at - sizeof(block)));
		REQUIRE(pwrite(fd, &block, sizeof(block), (off_t)at) == sizeof(block));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct destination nowhere = { .fd = open("/dev/null", O_WRONLY | O_CLOEXEC),
				       .name = "nowhere" };
	const struct format *json = format_choose("json", "", &nowhere.gzip, NULL);
	struct traceprobe_error error;
	struct capture *capture;
	int fd = file_of(data, size);

	checksums_mend(fd, data, size);
	lseek(fd, CAPTURE_MAGIC_SIZE, SEEK_SET);
	capture = capture_open(fd, "input", NULL, &error);
	if (capture) {
		struct sink *sink = json->open(&nowhere, capture_summary(capture), &error);

		while (capture_read(capture, sink, &error) > 0)
			continue;
		REQUIRE(sink->close(sink, &error) == 0);
	}
	capture_close(capture);
	close(fd);
	close(nowhere.fd);
	return 0;
}
