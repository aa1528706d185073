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

	if (!batch)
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

TRACEPROBE_ONCE_ void traceprobe_v1_append_four(uintptr_t site, uint32_t ends, uint64_t a,
						uint64_t b, uint64_t c, uint64_t d)
{
	uint64_t age, cursor;
	struct traceprobe_batch *batch = traceprobe_batch_enter_(4 * sizeof(a), &age, &cursor);

	if (!batch) {
		traceprobe_v1_append_slowly(traceprobe_key_(site), ends, a, b, c, d);
		return;
	}
	traceprobe_store_four_(traceprobe_event_open_(batch, cursor, age, traceprobe_key_(site)),
			       ends, a, b, c, d);
	traceprobe_event_commit_(batch, cursor + TRACEPROBE_STEP_(ends >> 24));
}

/* Apart, and with the same parameters, so that its caller can leave them in their registers. */
TRACEPROBE_ONCE_ void traceprobe_v1_append_two_slowly(uint32_t key, uint64_t a, uint64_t a_size,
						      uint64_t b, uint64_t step)
{
	const uint32_t size = TRACEPROBE_CURSOR_BYTES(step) - TRACEPROBE_EVENT_HEADER_SIZE;

	traceprobe_v1_append_slowly(key, (uint32_t)a_size + size * 0x01010100U, a, b, 0, 0);
}

/* Most events have no more values than this, so their sites do its arithmetic when compiled. */
TRACEPROBE_ONCE_ void traceprobe_v1_append_two(uintptr_t site, uint64_t a, uint64_t a_size,
					       uint64_t b, uint64_t step)
{
	const uint32_t key = traceprobe_key_(site);
	uint64_t age, cursor;
	struct traceprobe_batch *batch = traceprobe_batch_enter_(2 * sizeof(a), &age, &cursor);

	if (!batch) {
		traceprobe_v1_append_two_slowly(key, a, a_size, b, step);
		return;
	}
	char *at = traceprobe_event_open_(batch, cursor, age, key);

	traceprobe_store_(at, a);
	traceprobe_store_(at + a_size, b);
	traceprobe_event_commit_(batch, cursor + step);
}

TRACEPROBE_ONCE_ void traceprobe_v1_append_any(uintptr_t site, uint64_t types, unsigned count,
					       const uint64_t *words, uint32_t max_string)
{
	uint64_t age, cursor;
	struct traceprobe_batch *batch = traceprobe_batch_enter_(8 * count, &age, &cursor);

	if (!batch) {
		traceprobe_v1_append_any_slowly(site, types, count, words, max_string);
		return;
	}
	char *const start = traceprobe_event_open_(batch, cursor, age, traceprobe_key_(site)),
		    *at = start;
	size_t room = (size_t)((char *)(batch + 1) + TRACEPROBE_BATCH_CAPACITY - start) -
		      8 * (size_t)count;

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
			traceprobe_v1_append_any_slowly(site, types, count, words, max_string);
			return;
		}
		if (text.size)
			__builtin_memcpy(at + sizeof(uint32_t), text.data, text.size);
		at += sizeof(uint32_t) + text.size;
		room -= text.size;
	}
	traceprobe_event_commit_(batch, cursor + TRACEPROBE_STEP_((uint32_t)(at - start)));
}

TRACEPROBE_ONCE_ void traceprobe_v1_append_end(uintptr_t site)
{
	uint64_t age, cursor;
	struct traceprobe_batch *batch = traceprobe_batch_enter_(0, &age, &cursor);
	const uint32_t key = traceprobe_key_(site) | TRACEPROBE_EVENT_SCOPE_END;

	if (!batch) {
		traceprobe_v1_append_slowly(key, 0, 0, 0, 0, 0);
		return;
	}
	traceprobe_event_open_(batch, cursor, age, key);
	traceprobe_event_commit_(batch, cursor + TRACEPROBE_STEP_(0));
}

#endif
