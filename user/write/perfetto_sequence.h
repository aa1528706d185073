/*
 * Perfetto keeps interned names, a default track and a running clock for each sequence of packets.
 * A thread that has one to itself needs no track in its events, and only the time since its last.
 * Threads take the sequences in turn, and share them when there are more.
 */
#pragma once

#include "support/intern.h"
#include "write/perfetto_fields.h"
#include "write/protobuf.h"

#define SEQUENCE_COUNT 64

/* Clocks of a sequence's own. */
enum {
	CLOCK_SINCE_LAST = 64,
	CLOCK_SINCE_ORIGIN = 65
};

struct sequence {
	uint32_t id;
	uint32_t streak; /* how many events in a row `guest` has had */
	uint64_t bit;	 /* stands for it in a set of sequences */
	uint64_t origin_ns, clock_ns;
	uint64_t track, guest; /* the default track, or 0 while the sequence has no state */
};

/* Declares the sequence's clocks. */
char *sequence_start(struct sequence *sequence, char *at, uint32_t index, uint64_t origin_ns);

/* Comes before an event on a thread's track, which it may make the default. */
char *sequence_claim(struct sequence *sequence, char *at, uint64_t track);

/* An interned string or message. Its table's records are sets of the sequences that have it. */
struct definition {
	uint64_t id; /* 0 if memory ran out */
	bool is_due; /* the sequence has yet to be told of it */
};

struct definition sequence_define(const struct sequence *sequence, struct intern *table,
				  struct traceprobe_text key);

/* A packet that tells the sequence of one thing, whose fields go between the two calls. */
struct definition_packet {
	char *packet, *data, *entry;
};

char *sequence_open_definition(const struct sequence *sequence, char *at, unsigned field,
			       uint64_t id, struct definition_packet *open);
char *sequence_close_definition(const struct definition_packet *open, char *at);

/* The text's id, or 0 if memory ran out. Any packet that is due goes to `*at`. */
uint64_t sequence_intern(const struct sequence *sequence, char **at, struct intern *table,
			 unsigned field, struct traceprobe_text text);

/* Ties the trace's clock, which Perfetto takes for CLOCK_BOOTTIME, to the others. */
char *sequence_put_trace_clocks(char *at, uint64_t origin_ns, uint64_t origin_wall_ns);

/* A packet's sequence and time. A span is written after its contents, so time can go back. */
static inline char *sequence_stamp(struct sequence *sequence, char *at, uint64_t time_ns)
{
	uint64_t last_ns = sequence->clock_ns;

	at = protobuf_number(at, PACKET_SEQUENCE, sequence->id);
	if (time_ns < last_ns) {
		at = protobuf_number(at, PACKET_CLOCK, CLOCK_SINCE_ORIGIN);
		return protobuf_number(at, PACKET_TIMESTAMP, time_ns - sequence->origin_ns);
	}
	sequence->clock_ns = time_ns;
	return protobuf_number(at, PACKET_TIMESTAMP, time_ns - last_ns);
}
