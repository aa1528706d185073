/*
 * Time may not go back within a CTF stream, and events come only roughly in the order of their
 * ends. So an event is stamped with its end, and goes to the first of several streams that has not
 * passed it. If all have, its stamp is late, and its `start_ns` is still exact.
 */
#include "write/ctf.h"

#include <fcntl.h>
#include <unistd.h>

#include "support/error.h"
#include "support/intern.h"
#include "write/bytes.h"
#include "write/content.h"
#include "write/ctf_layout.h"
#include "write/details.h"
#include "write/number.h"
#include "write/site_cache.h"
#include "write/stream.h"

#define PACKET_SIZE ((size_t)64 * 1024)

/* A class is declared before any packet that uses it is written, so the metadata comes first. */
static const char *const file_names[] = { "metadata", "stream_0", "stream_1",
					  "stream_2", "stream_3", "stream_4",
					  "stream_5", "stream_6", "stream_7" };
#define FILE_COUNT COUNT_OF(file_names)

struct ctf_file {
	struct destination destination;
	struct stream stream;
	/* The packet that is being filled, in the stream's reserved room. */
	size_t size;
	uint32_t hits;
	uint64_t first_ns, last_ns;
};

struct ctf_site {
	struct site_cache_key key;
	uint64_t variant;
	uint32_t class_id;
};

struct ctf_sink {
	struct sink sink;
	struct destination *folder;
	const struct trace_summary *summary;
	struct trace_summary stated; /* what the metadata is to say */
	struct stream *failed;
	struct ctf_file files[FILE_COUNT];
	size_t file_count;
	struct intern classes;
	struct details details;
	struct ctf_site sites[SITE_CACHE_SLOTS];
};

static struct stream *metadata_of(struct ctf_sink *ctf)
{
	return &ctf->files[0].stream;
}

static void take_stock(struct ctf_sink *ctf)
{
	ctf->folder->size = ctf->folder->saved_hits = 0;
	for (struct ctf_file *file = ctf->files; file < ctf->files + FILE_COUNT; file++) {
		ctf->folder->size += file->destination.size + file->size;
		if (file != ctf->files)
			ctf->folder->saved_hits += file->destination.saved_hits;
		if (file->stream.status && !ctf->failed)
			ctf->failed = &file->stream;
	}
	ctf->files[0].destination.saved_hits = ctf->folder->saved_hits;
	ctf->stated = ctf->failed ? summary_of_saved(ctf->summary, ctf->folder->saved_hits)
				  : *ctf->summary;
}

static void end_packet(struct ctf_sink *ctf, struct ctf_file *file)
{
	struct stream *metadata = metadata_of(ctf);
	char *packet = file->size ? stream_reserve(&file->stream, file->size) : NULL;

	if (metadata->buffer.count)
		stream_flush(metadata, NULL);
	if (packet && !metadata->status) {
		ctf_put_packet_header(packet, file->size, file->first_ns, file->last_ns);
		stream_commit(&file->stream, packet + file->size, file->hits);
	}
	file->size = file->hits = 0;
	take_stock(ctf);
}

/* The id of the event's class, or 0 after a failure. */
static uint32_t declare_class(struct ctf_sink *ctf, const struct traceprobe_event *event)
{
	struct stream *metadata = metadata_of(ctf);
	char *at = stream_reserve(metadata, content_bound(event)), *body;
	struct interned class;

	if (!at)
		return 0;
	if (intern_is_full(&ctf->classes))
		intern_clear(&ctf->classes);
	body = PUT(at, "event {\n");
	at = ctf_declare_class(body, event);
	class = intern_get(&ctf->classes, (struct traceprobe_text){ body, (size_t)(at - body) });
	if (!class.id)
		stream_fail(metadata, ENOMEM);
	if (class.is_new)
		stream_commit(metadata,
			      PUT(number_put_unsigned(PUT(at, "\tid = "), class.id), ";\n};\n"), 0);
	return (uint32_t) class.id;
}

static uint32_t find_class(struct ctf_sink *ctf, const struct traceprobe_event *event)
{
	struct ctf_site *site;
	uint64_t variant;

	if (!site_cache_takes(event))
		return declare_class(ctf, event);
	site = &ctf->sites[site_cache_slot(event)];
	variant = ctf_class_variant(event);
	if (!site_cache_claim(&site->key, event) || site->variant != variant) {
		site->variant = variant;
		site->class_id = declare_class(ctf, event);
	}
	return site->class_id;
}

static void take_event(struct sink *sink, const struct traceprobe_event *event)
{
	struct ctf_sink *ctf = SINK_OWNER(sink, struct ctf_sink);
	uint64_t end_ns = event->time_ns + event->duration_ns;
	struct ctf_file *file = &ctf->files[1];
	size_t used;
	uint32_t class_id;
	char *packet;

	if (ctf->failed || event->kind == TRACEPROBE_EVENT_RENAME)
		return;
	event = details_add(&ctf->details, event, DETAIL_IDS | DETAIL_TRACK | DETAIL_WAKER);
	if (!event) {
		stream_fail(metadata_of(ctf), ENOMEM);
		return;
	}
	while (file->last_ns > end_ns && file < &ctf->files[FILE_COUNT - 1])
		file++;
	used = file->size ? file->size : CTF_PACKET_HEADER_SIZE;
	class_id = find_class(ctf, event);
	packet = stream_reserve(&file->stream, used + content_bound(event));
	if (!class_id || !packet) {
		take_stock(ctf);
		return;
	}
	if (file->last_ns < end_ns)
		file->last_ns = end_ns;
	if (!file->size)
		file->first_ns = file->last_ns;
	used = (size_t)(ctf_put_event(packet + used, class_id, file->last_ns, event) - packet);
	ctf->folder->size += used - file->size;
	file->size = used;
	file->hits += event->hits;
	if (used >= PACKET_SIZE)
		end_packet(ctf, file);
}

static int flush_sink(struct sink *sink, struct traceprobe_error *error)
{
	struct ctf_sink *ctf = SINK_OWNER(sink, struct ctf_sink);

	for (size_t i = 1; i < FILE_COUNT; i++) {
		end_packet(ctf, &ctf->files[i]);
		stream_flush(&ctf->files[i].stream, NULL);
	}
	take_stock(ctf);
	stream_flush(metadata_of(ctf), NULL);
	take_stock(ctf);
	return ctf->failed ? stream_flush(ctf->failed, error) : 0;
}

/* Removes the files that stayed empty. Returns the first failure, starting from `status`. */
static int release(struct ctf_sink *ctf, int status, struct traceprobe_error *error)
{
	for (size_t i = 0; i < ctf->file_count; i++) {
		struct ctf_file *file = &ctf->files[i];
		int closed = stream_close(&file->stream, status ? NULL : error);

		status = status ? status : closed;
		close(file->destination.fd);
		if (!file->destination.size)
			unlinkat(ctf->folder->fd, file_names[i], 0);
	}
	intern_clear(&ctf->classes);
	details_free(&ctf->details);
	free(ctf);
	return status;
}

static int close_sink(struct sink *sink, struct traceprobe_error *error)
{
	return release(SINK_OWNER(sink, struct ctf_sink), flush_sink(sink, error), error);
}

/* All are made now, because the caller may hold the user's rights only during this call. */
static int create_files(struct ctf_sink *ctf, struct traceprobe_error *error)
{
	for (size_t i = 0; i < FILE_COUNT; i++) {
		struct ctf_file *file = &ctf->files[i];
		int fd = openat(ctf->folder->fd, file_names[i],
				O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
		int status;

		if (fd < 0)
			return destination_fail(ctf->folder, errno, error);
		file->destination = (struct destination){ .fd = fd, .name = ctf->folder->name };
		status = stream_open(&file->stream, &file->destination, &ctf->stated,
				     i ? NULL : ctf_declare_summary, error);
		if (status) {
			close(fd);
			return status;
		}
		ctf->file_count++;
	}
	return 0;
}

struct sink *ctf_sink_open(struct destination *destination, const struct trace_summary *summary,
			   struct traceprobe_error *error)
{
	struct ctf_sink *ctf = calloc(1, sizeof(*ctf));
	char preamble[CTF_PREAMBLE_BOUND];
	int status;

	if (!ctf) {
		error_no_memory(error);
		return NULL;
	}
	ctf->sink = (struct sink){ .event = take_event, .flush = flush_sink, .close = close_sink };
	ctf->folder = destination;
	ctf->summary = summary;
	status = create_files(ctf, error);
	if (status) {
		release(ctf, status, NULL);
		return NULL;
	}
	stream_append(metadata_of(ctf), preamble,
		      (size_t)(ctf_declare_trace(preamble, summary) - preamble));
	flush_sink(&ctf->sink, NULL);
	return &ctf->sink;
}
