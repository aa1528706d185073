#include "read/source.h"

#include "read/capture_reader.h"
#include "read/chrome.h"
#include "read/nest.h"
#include "support/cleanup.h"

int source_open(struct source *source, const char *path, const struct job *job)
{
	source->input = input_open(path, job);
	if (!source->input)
		return -job->error->errnum;
	if (input_is_capture(source->input)) {
		int fd = input_capture_fd(source->input);

		if (fd < 0)
			return fd;
		source->capture = capture_open(fd, input_name(path), &job->warnings, job->error);
	} else {
		source->chrome = chrome_read(source->input, input_name(path), job);
		source->store = source->chrome ? source->chrome->store : NULL;
		input_close(TAKE(source->input, NULL));
	}
	return source->capture || source->store ? 0 : -job->error->errnum;
}

const struct trace_summary *source_summary(const struct source *source)
{
	return source->capture ? capture_summary(source->capture) : &source->store->summary;
}

int source_play(struct source *source, struct sink *sink, const struct job *job)
{
	long size;

	if (!source->capture)
		return store_play(source->store, sink, job);
	while ((size = capture_read(source->capture, sink, job->error)) > 0) {
		/* Flushing is how a full disk or a closed pipe shows before the end. */
		int result = sink->flush(sink, job->error) ?: input_progress(source->input);

		if (result < 0)
			return result;
	}
	input_close(TAKE(source->input, NULL));
	return (int)size;
}

void source_close(struct source *source)
{
	if (source->capture)
		capture_close(source->capture);
	input_close(source->input);
	if (!source->chrome)
		store_free(source->store);
	chrome_free(source->chrome);
	*source = (struct source){ 0 };
}
