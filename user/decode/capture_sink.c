/* Writes events that are already decoded as a capture file, one EVENT record for each. */
#include <sys/param.h>

#include "decode/capture.h"
#include "decode/packed.h"
#include "sites/shape.h"
#include "sites/site.h"
#include "support/cleanup.h"
#include "support/text.h"

#define FLUSH_SIZE (256U << 10)

enum site_state {
	SITE_UNSEEN,
	SITE_DEFINED,
	SITE_UNFIT
};

struct capture_sink {
	struct sink sink;
	struct destination *destination;
	const struct trace_summary *summary;
	ARRAY(char) bytes;
	ARRAY(uint8_t) site_states;
	uint64_t buffered_hits;
	struct traceprobe_error failure;
	struct traceprobe_arg args[RECORD_MAX_VALUES];
};

struct record_session capture_session(const struct trace_summary *summary)
{
	struct record_session session = {
		.head = { sizeof(session), RECORD_SESSION, 0 },
		.origin_ns = summary->origin_ns,
		.origin_wall_ns = summary->origin_wall_ns,
		.min_duration_ns = summary->min_duration_ns,
		.sample = summary->sample,
	};

	memcpy(session.host, summary->host, sizeof(session.host));
	memcpy(session.boot_id, summary->boot_id, sizeof(session.boot_id));
	return session;
}

static char *room_for(struct capture_sink *self, size_t size)
{
	if (ARRAY_RESERVE(self->bytes, self->bytes.count + size + sizeof(uint64_t)))
		return self->bytes.items + self->bytes.count;
	error_no_memory(&self->failure);
	return NULL;
}

static void commit(struct capture_sink *self, uint32_t size)
{
	memset(self->bytes.items + self->bytes.count + size, 0, RECORD_PADDED(size) - size);
	self->bytes.count += RECORD_PADDED(size);
	self->destination->size += RECORD_PADDED(size);
}

static void append(struct capture_sink *self, const void *record, uint32_t size)
{
	char *to = room_for(self, size);

	if (to) {
		memcpy(to, record, size);
		commit(self, size);
	}
}

static int sink_flush(struct sink *sink, struct traceprobe_error *error)
{
	struct capture_sink *self = SINK_OWNER(sink, struct capture_sink);

	if (!self->failure.errnum && self->bytes.count) {
		/* The write counts these bytes again. */
		self->destination->size -= self->bytes.count;
		if (destination_write(self->destination, self->bytes.items, self->bytes.count,
				      &self->failure) == 0)
			self->destination->saved_hits += self->buffered_hits;
	}
	self->bytes.count = self->buffered_hits = 0;
	if (self->failure.errnum && error)
		*error = self->failure;
	return -self->failure.errnum;
}

static enum site_state site_define(struct capture_sink *self, const struct traceprobe_site *shown)
{
	struct site_value values[RECORD_MAX_VALUES] = { { "",
							  { .type = TRACEPROBE_VALUE_POINTER } } };
	struct site site = {
		.category = shown->category,
		.name = shown->name,
		.file = shown->file,
		.values = values,
		.line = shown->line,
		.kind = shape_kind_code(shown->kind),
		.flags = strcmp(shown->lane, "buffered") ? 0 : TRACEPROBE_SITE_BUFFERED,
	};
	AUTO_FREE struct record_site *record = NULL;

	site.value_count = shape_has_id(site.kind);
	if (site.value_count + shown->arg_count > RECORD_MAX_VALUES)
		return SITE_UNFIT;
	for (size_t i = 0; i < shown->arg_count; i++)
		values[site.value_count++] =
			(struct site_value){ shown->arg_keys[i],
					     { .type = shape_type_code(shown->arg_types[i]) } };
	record = site_record(&site, shown->object);
	if (!record || !shape_is_valid(site.kind, site.flags, record->types, site.value_count))
		return SITE_UNFIT;
	record->id = shown->id;
	append(self, record, record->head.size);
	return SITE_DEFINED;
}

static bool site_is_defined(struct capture_sink *self, const struct traceprobe_site *site)
{
	if (!site || !site->id || site->id >= RECORD_MAX_SITES ||
	    !ARRAY_RESERVE(self->site_states, site->id + 1))
		return false;
	if (self->site_states.items[site->id] == SITE_UNSEEN)
		self->site_states.items[site->id] = site_define(self, site);
	return self->site_states.items[site->id] == SITE_DEFINED;
}

static void sink_event(struct sink *sink, const struct traceprobe_event *given)
{
	struct capture_sink *self = SINK_OWNER(sink, struct capture_sink);
	struct record head = { .type = RECORD_EVENT };
	struct traceprobe_event event = *given;
	size_t size;
	char *to;

	if (self->failure.errnum)
		return;
	if (!site_is_defined(self, event.site)) {
		event.site = NULL;
	} else if (event.flags & TRACEPROBE_EVENT_REGULAR &&
		   event.arg_count == event.site->arg_count) {
		head.flags = RECORD_EVENT_REGULAR;
		event.category = event.name = TEXT("");
		for (uint32_t i = 0; i < event.arg_count; i++)
			self->args[i] = (struct traceprobe_arg){ TEXT(""), given->args[i].type,
								 given->args[i].value };
		event.args = self->args;
	}
	size = sizeof(head) + packed_bound(&event);
	if (size > RECORD_MAX_SIZE)
		error_system(&self->failure, E2BIG,
			     "an event is larger than the %u MiB that %s can hold: write JSON",
			     RECORD_MAX_SIZE >> 20, self->destination->name);
	if (self->failure.errnum || !(to = room_for(self, size)))
		return;
	head.size = (uint32_t)(sizeof(head) + packed_write(&event, to + sizeof(head)));
	memcpy(to, &head, sizeof(head));
	commit(self, head.size);
	self->buffered_hits += event.hits;
	if (self->bytes.count >= FLUSH_SIZE)
		sink_flush(sink, NULL);
}

static int sink_close(struct sink *sink, struct traceprobe_error *error)
{
	struct capture_sink *self = SINK_OWNER(sink, struct capture_sink);
	const struct trace_summary *summary = self->summary;
	struct record_totals totals = {
		{ sizeof(totals), RECORD_TOTALS, 0 },
		summary->events,
		summary->lost,
		summary->unmatched_ends,
		summary->non_finite,
		summary->uncertain_gaps,
		summary->unknown_events,
	};
	struct record end = { sizeof(end), RECORD_END, 0 };
	int result;

	append(self, &totals, sizeof(totals));
	append(self, &end, sizeof(end));
	result = sink_flush(sink, error);
	free(self->bytes.items);
	free(self->site_states.items);
	free(self);
	return result;
}

struct sink *capture_sink_open(struct destination *destination, const struct trace_summary *summary,
			       struct traceprobe_error *error)
{
	struct capture_sink *self = calloc(1, sizeof(*self));
	struct record_session session = capture_session(summary);

	if (!self) {
		error_no_memory(error);
		return NULL;
	}
	self->sink = (struct sink){ .event = sink_event, .flush = sink_flush, .close = sink_close };
	self->destination = destination;
	self->summary = summary;
	append(self, &CAPTURE_HEADER, sizeof(struct capture_header));
	append(self, &session, sizeof(session));
	return &self->sink;
}
