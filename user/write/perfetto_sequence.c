#include "write/perfetto_sequence.h"

/* Sequence 1 is by custom the tracing service's. */
#define FIRST_SEQUENCE 2

/* After this many events in a row, a change of the default track has paid for itself. */
#define TAKEOVER_STREAK 8

static char *put_clock(char *at, unsigned id, uint64_t time_ns)
{
	char *clock = protobuf_open(at, SNAPSHOT_CLOCK);

	at = protobuf_number(protobuf_number(clock, SNAPSHOT_ID, id), SNAPSHOT_TIME, time_ns);
	if (id == CLOCK_SINCE_LAST)
		at = protobuf_number(at, SNAPSHOT_INCREMENTAL, true);
	return protobuf_close(clock, at);
}

char *sequence_put_trace_clocks(char *at, uint64_t origin_ns, uint64_t origin_wall_ns)
{
	char *packet = protobuf_open(at, TRACE_PACKET);
	char *snapshot = protobuf_open(packet, PACKET_CLOCK_SNAPSHOT);

	at = put_clock(put_clock(snapshot, BUILTIN_BOOTTIME, origin_ns), BUILTIN_MONOTONIC,
		       origin_ns);
	if (origin_wall_ns)
		at = put_clock(at, BUILTIN_REALTIME, origin_wall_ns);
	return protobuf_close(packet, protobuf_close(snapshot, at));
}

char *sequence_start(struct sequence *sequence, char *at, uint32_t index, uint64_t origin_ns)
{
	char *packet = protobuf_open(at, TRACE_PACKET), *snapshot;

	*sequence = (struct sequence){ .id = FIRST_SEQUENCE + index,
				       .bit = UINT64_C(1) << index,
				       .origin_ns = origin_ns,
				       .clock_ns = origin_ns };
	at = protobuf_number(packet, PACKET_SEQUENCE, sequence->id);
	snapshot = protobuf_open(at, PACKET_CLOCK_SNAPSHOT);
	at = put_clock(snapshot, BUILTIN_BOOTTIME, origin_ns);
	at = put_clock(put_clock(at, CLOCK_SINCE_LAST, 0), CLOCK_SINCE_ORIGIN, 0);
	return protobuf_close(packet, protobuf_close(snapshot, at));
}

char *sequence_claim(struct sequence *sequence, char *at, uint64_t track)
{
	char *packet, *defaults, *event;

	sequence->streak = sequence->guest == track ? sequence->streak + 1 : 1;
	sequence->guest = track;
	if (sequence->track == track || (sequence->track && sequence->streak < TAKEOVER_STREAK))
		return at;

	packet = protobuf_open(at, TRACE_PACKET);
	at = protobuf_number(packet, PACKET_SEQUENCE, sequence->id);
	if (!sequence->track)
		at = protobuf_number(at, PACKET_FLAGS, FLAG_STATE_CLEARED);
	sequence->track = track;
	defaults = protobuf_open(at, PACKET_DEFAULTS);
	at = protobuf_number(defaults, DEFAULTS_CLOCK, CLOCK_SINCE_LAST);
	event = protobuf_open(at, DEFAULTS_TRACK_EVENT);
	at = protobuf_close(event, protobuf_number(event, EVENT_TRACK, track));
	return protobuf_close(packet, protobuf_close(defaults, at));
}

struct definition sequence_define(const struct sequence *sequence, struct intern *table,
				  struct traceprobe_text key)
{
	struct interned found;
	uint64_t *told;

	table->extra = sizeof(*told);
	found = intern_get(table, key);
	told = found.record;
	if (!told || *told & sequence->bit)
		return (struct definition){ found.id, false };
	*told |= sequence->bit;
	return (struct definition){ found.id, true };
}

char *sequence_open_definition(const struct sequence *sequence, char *at, unsigned field,
			       uint64_t id, struct definition_packet *open)
{
	open->packet = protobuf_open(at, TRACE_PACKET);
	at = protobuf_number(open->packet, PACKET_SEQUENCE, sequence->id);
	open->data = protobuf_open(at, PACKET_INTERNED);
	open->entry = protobuf_open(open->data, field);
	return protobuf_number(open->entry, ENTRY_ID, id);
}

char *sequence_close_definition(const struct definition_packet *open, char *at)
{
	return protobuf_close(open->packet,
			      protobuf_close(open->data, protobuf_close(open->entry, at)));
}

uint64_t sequence_intern(const struct sequence *sequence, char **at, struct intern *table,
			 unsigned field, struct traceprobe_text text)
{
	struct definition definition = sequence_define(sequence, table, text);
	struct definition_packet open;

	if (definition.is_due) {
		*at = sequence_open_definition(sequence, *at, field, definition.id, &open);
		*at = sequence_close_definition(&open, protobuf_string(*at, ENTRY_TEXT, text));
	}
	return definition.id;
}
