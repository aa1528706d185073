/* The input is a capture file, which goes through the JSON writer as it does in `convert`. */
#include <fcntl.h>

#include "decode/capture.h"
#include "read/capture_reader.h"
#include "target.h"
#include "write/format.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct destination nowhere = { .fd = open("/dev/null", O_WRONLY | O_CLOEXEC),
				       .name = "nowhere" };
	const struct format *json = format_choose("json", "", &nowhere.gzip, NULL);
	struct traceprobe_error error;
	struct capture *capture;
	int fd = file_of(data, size);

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
