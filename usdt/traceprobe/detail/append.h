/* SPDX-License-Identifier: MIT */
/*
 * What sites call. This is the short path, for a batch that is ready for the event. Anything else
 * is left to batch.h.
 */
#ifndef TRACEPROBE_DETAIL_APPEND_H
#define TRACEPROBE_DETAIL_APPEND_H

#include "batch.h"

/*
 * The caller's batch, marked busy, if it has a shortcut to it and the batch is young and has room
 * for `size` bytes of values. Otherwise NULL. Reading the counter is slow, and the loads that find
 * the batch come before it so that they finish meanwhile.
 */
TRACEPROBE_INLINE_ struct traceprobe_batch *traceprobe_batch_enter_(uint32_t size, uint64_t *age,
								    uint64_t *cursor)
{
	struct traceprobe_batch *batch = traceprobe_shortcut_take_();

	if (!batch || traceprobe_clock_is_forbidden_())
		return 0;
	const uint64_t now = traceprobe_cycles_();

	if (__builtin_expect(batch->busy, 0))
		return 0;
	traceprobe_set_busy_(batch, 1);
	*age = now - batch->base;
	*cursor = batch->cursor;
	if (__builtin_expect(*age < batch->window, 1) &&
	    __builtin_expect(TRACEPROBE_CURSOR_BYTES(*cursor) <=
				     TRACEPROBE_BATCH_CAPACITY - TRACEPROBE_EVENT_HEADER_SIZE -
					     size,
			     1))
		return batch;
	traceprobe_set_busy_(batch, 0);
	return 0;
}

TRACEPROBE_INLINE_ void traceprobe_append_four_(int is_scope, uint64_t mark, uint32_t ends,
						uint64_t a, uint64_t b, uint64_t c, uint64_t d)
{
	const uint32_t id_size = is_scope ? TRACEPROBE_ID_SIZE_ : 0;
	uint64_t age, cursor;
	struct traceprobe_batch *batch = traceprobe_batch_enter_(id_size + 4 * 8, &age, &cursor);

	if (!batch) {
		traceprobe_v2_append_slowly(mark, ends | (is_scope ? TRACEPROBE_OF_SCOPE_ : 0), a,
					    b, c, d);
		return;
	}
	char *at = traceprobe_event_open_(batch, cursor, age, traceprobe_key_(mark));

	traceprobe_store_four_(at + id_size, ends, a, b, c, d);
	traceprobe_event_commit_(batch, cursor + TRACEPROBE_STEP_(id_size + (ends >> 24)));
}

/* Apart, and with the same parameters, so that its caller can leave them in their registers. */
TRACEPROBE_ONCE_ void traceprobe_v2_append_two_slowly(uint64_t mark, uint64_t a, uint64_t a_size,
						      uint64_t b, uint64_t step, int is_scope)
{
	const uint32_t size = TRACEPROBE_CURSOR_BYTES(step) - TRACEPROBE_EVENT_HEADER_SIZE -
			      (is_scope ? TRACEPROBE_ID_SIZE_ : 0);

	traceprobe_v2_append_slowly(mark,
				    ((uint32_t)a_size + size * 0x01010100U) |
					    (is_scope ? TRACEPROBE_OF_SCOPE_ : 0),
				    a, b, 0, 0);
}

/* Most events have no more values than this, so their sites do its arithmetic when compiled. */
TRACEPROBE_INLINE_ void traceprobe_append_two_(int is_scope, uint64_t mark, uint64_t a,
					       uint64_t a_size, uint64_t b, uint64_t step)
{
	uint64_t age, cursor;
	struct traceprobe_batch *batch =
		traceprobe_batch_enter_(TRACEPROBE_ID_SIZE_ + 2 * 8, &age, &cursor);

	if (!batch) {
		traceprobe_v2_append_two_slowly(mark, a, a_size, b, step, is_scope);
		return;
	}
	char *at = traceprobe_event_open_(batch, cursor, age, traceprobe_key_(mark));

	at += is_scope ? TRACEPROBE_ID_SIZE_ : 0;
	traceprobe_store_(at, a);
	traceprobe_store_(at + a_size, b);
	traceprobe_event_commit_(batch, cursor + step);
}

TRACEPROBE_ONCE_ void traceprobe_v2_append_four(uint64_t mark, uint32_t ends, uint64_t a,
						uint64_t b, uint64_t c, uint64_t d)
{
	traceprobe_append_four_(0, mark, ends, a, b, c, d);
}

TRACEPROBE_ONCE_ void traceprobe_v2_append_scope_four(uint64_t mark, uint32_t ends, uint64_t a,
						      uint64_t b, uint64_t c, uint64_t d)
{
	traceprobe_append_four_(1, mark, ends, a, b, c, d);
}

TRACEPROBE_ONCE_ void traceprobe_v2_append_two(uint64_t mark, uint64_t a, uint64_t a_size,
					       uint64_t b, uint64_t step)
{
	traceprobe_append_two_(0, mark, a, a_size, b, step);
}

TRACEPROBE_ONCE_ void traceprobe_v2_append_scope_two(uint64_t mark, uint64_t a, uint64_t a_size,
						     uint64_t b, uint64_t step)
{
	traceprobe_append_two_(1, mark, a, a_size, b, step);
}

TRACEPROBE_ONCE_ void traceprobe_v2_append_any(uint64_t mark, int is_scope, uint64_t types,
					       unsigned count, const uint64_t *words,
					       uint32_t max_string)
{
	uint64_t age, cursor;
	struct traceprobe_batch *batch =
		traceprobe_batch_enter_(TRACEPROBE_ID_SIZE_ + 8 * count, &age, &cursor);

	if (!batch) {
		traceprobe_v2_append_any_slowly(mark, is_scope, types, count, words, max_string);
		return;
	}
	char *const start = traceprobe_event_open_(batch, cursor, age, traceprobe_key_(mark)),
		    *at = start + (is_scope ? TRACEPROBE_ID_SIZE_ : 0);
	size_t room =
		(size_t)((char *)(batch + 1) + TRACEPROBE_BATCH_CAPACITY - at) - 8 * (size_t)count;

	for (unsigned i = 0; i < count; i++) {
		const unsigned type = traceprobe_type_at_(types, count, i);
		struct traceprobe_sized_ text = { 0, 0 };

		if (!TRACEPROBE_VALUE_IS_STRING(type)) {
			traceprobe_store_(at, words[i]);
			at += TRACEPROBE_VALUE_SIZE(type);
			continue;
		}
		traceprobe_store_(at,
				  traceprobe_string_measure_(&text, type, words[i], max_string));
		if (text.size > room) {
			traceprobe_set_busy_(batch, 0);
			traceprobe_v2_append_any_slowly(mark, is_scope, types, count, words,
							max_string);
			return;
		}
		traceprobe_copy_(at + sizeof(uint32_t), text.data, text.size);
		at += sizeof(uint32_t) + text.size;
		room -= text.size;
	}
	traceprobe_event_commit_(batch, cursor + TRACEPROBE_STEP_((uint32_t)(at - start)));
}

TRACEPROBE_ONCE_ void traceprobe_v2_append_end(uint64_t mark)
{
	uint64_t age, cursor;
	struct traceprobe_batch *batch =
		traceprobe_batch_enter_(TRACEPROBE_ID_SIZE_, &age, &cursor);
	const uint64_t key = traceprobe_key_(mark) | TRACEPROBE_EVENT_SCOPE_END;

	if (!batch) {
		traceprobe_v2_append_slowly(mark, TRACEPROBE_OF_SCOPE_ | TRACEPROBE_OF_END_, 0, 0,
					    0, 0);
		return;
	}
	traceprobe_event_open_(batch, cursor, age, key);
	traceprobe_event_commit_(batch, cursor + TRACEPROBE_STEP_(TRACEPROBE_ID_SIZE_));
}

#endif
