/* A CTF trace's bytes, each beside the metadata that declares them. */
#pragma once

#include "decode/sink.h"

#define CTF_PREAMBLE_BOUND 4096
#define CTF_PACKET_HEADER_SIZE 36

/* Metadata: the types, the clock and the stream. */
char *ctf_declare_trace(char *at, const struct trace_summary *summary);

/* Metadata: the summary, as the trace's environment. It is a stream_trailer_fn. */
char *ctf_declare_summary(char *at, const struct trace_summary *summary, bool last);

/* Metadata: the inside of an `event` block, but for its id. Events of one class give one text. */
char *ctf_declare_class(char *at, const struct traceprobe_event *event);

/* Differs between regular events of one site if their classes do. */
uint64_t ctf_class_variant(const struct traceprobe_event *event);

void ctf_put_packet_header(char *at, size_t size, uint64_t first_ns, uint64_t last_ns);
char *ctf_put_event(char *at, uint32_t class_id, uint64_t stamp_ns,
		    const struct traceprobe_event *event);
