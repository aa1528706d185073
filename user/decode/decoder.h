/*
 * Turns a stream of records, which is untrusted, into events. A live session and a capture file use
 * the same one, and the same bytes give the same events however they are cut into pieces.
 *
 *	bytes -> reorder: sorts by time -> hit: reads values -> spans, async: pairs them -> sink
 */
#pragma once

#include "decode/sink.h"

struct decoder;

struct decoder *decoder_new(void);
void decoder_free(struct decoder *decoder);

/* Calls `function` with each notice, also while there is no sink. */
void decoder_on_notice(struct decoder *decoder, traceprobe_event_fn *function, void *context);

/* Complete once the stream's first record has been decoded. */
const struct trace_summary *decoder_summary(const struct decoder *decoder);

/* Room for the stream's next bytes, or NULL. Fill some of it, and then decode that much. */
void *decoder_space(struct decoder *decoder, size_t size);

/* `sink` may be NULL, to count only. Fails with EBADMSG if the stream is corrupt. */
int decoder_decode(struct decoder *decoder, size_t size, struct sink *sink,
		   struct traceprobe_error *error);

/* How many bytes of whole records it has taken. */
uint64_t decoder_position(const struct decoder *decoder);

/* Events before this time have been delivered. */
uint64_t decoder_progress(const struct decoder *decoder);

/* Whether the stream's last record has been seen. */
bool decoder_saw_end(const struct decoder *decoder);

/* No more bytes will come: delivers what is left, and closes the open spans. */
void decoder_finish(struct decoder *decoder, struct sink *sink);

/* After that, with no END. Of `due` events and losses, those that did not come are lost. */
void decoder_count_cut(struct decoder *decoder, uint64_t due);

/* Gives the sink the spans that are open, as unfinished, and leaves them open. */
void decoder_peek(struct decoder *decoder, struct sink *sink);
