/* SPDX-License-Identifier: MIT */
/*
 * What sites call. This is the short path, for a batch that is ready for the event. Anything else
 * is left to batch.h.
 */
#ifndef TRACEPROBE_DETAIL_APPEND_H
#define TRACEPROBE_DETAIL_APPEND_H

#include "batch.h"

/*
 * The caller's batch, marked busy, if the thread is in its home slot and the batch is young and has
 * room for `size` bytes of values. Otherwise NULL. `now` is read before this, as the processor then
 * makes these checks while it waits for the counter.
 */
TRACEPROBE_INLINE_ struct traceprobe_batch *traceprobe_batch_enter_(uint64_t now, uint32_t size,
								    uint64_t *age, uint64_t *cursor)
{
	struct traceprobe_pool_ *pool = traceprobe_pool_get_();
	const uintptr_t self = traceprobe_thread_self_();
	const struct traceprobe_slot_ *slot = traceprobe_slot_at_(pool, self, 0);

	if (__builtin_expect(__atomic_load_n(&slot->owner, __ATOMIC_RELAXED) != self, 0) ||
	    __builtin_expect(slot->tid != traceprobe_thread_id_guess_(self), 0))
		return 0;
	struct traceprobe_batch *batch = traceprobe_batch_at_(pool, slot->offset);

	if (__builtin_expect(batch->busy, 0))
		return 0;
	traceprobe_set_busy_(batch, 1);
	*age = now - batch->base;
	*cursor = batch->cursor;
	if (__builtin_expect(*age < batch->window, 1) &&
	    __builtin_expect(TRACEPROBE_CURSOR_BYTES(*cursor) + size <=
				     TRACEPROBE_BATCH_CAPACITY - TRACEPROBE_EVENT_HEADER_SIZE,
			     1)) {
		if (!batch)
			__builtin_unreachable();
		return batch;
	}
	traceprobe_set_busy_(batch, 0);
	return 0;
}

TRACEPROBE_ONCE_ void traceprobe_v1_append_four(uintptr_t site, uint32_t ends, uint64_t a,
						uint64_t b, uint64_t c, uint64_t d)
{
	uint64_t age, cursor;
	struct traceprobe_batch *batch =
		traceprobe_batch_enter_(traceprobe_cycles_(), 4 * sizeof(a), &age, &cursor);

	if (!batch) {
		traceprobe_v1_append_slowly(traceprobe_key_(site), ends, a, b, c, d);
		return;
	}
	traceprobe_store_four_(traceprobe_event_open_(batch, cursor, age, traceprobe_key_(site)),
			       ends, a, b, c, d);
	traceprobe_event_commit_(batch, cursor + TRACEPROBE_STEP_(ends >> 24));
}

/* Apart, and with the same parameters, so that its caller can leave them in their registers. */
TRACEPROBE_ONCE_ void traceprobe_v1_append_two_slowly(uintptr_t site, uint64_t a, uint64_t a_size,
						      uint64_t b, uint64_t step)
{
	const uint32_t size = TRACEPROBE_CURSOR_BYTES(step) - TRACEPROBE_EVENT_HEADER_SIZE;

	traceprobe_v1_append_slowly(traceprobe_key_(site), (uint32_t)a_size + size * 0x01010100U, a,
				    b, 0, 0);
}

/* Most events have no more values than this, so their sites do its arithmetic when compiled. */
TRACEPROBE_ONCE_ void traceprobe_v1_append_two(uintptr_t site, uint64_t a, uint64_t a_size,
					       uint64_t b, uint64_t step)
{
	uint64_t age, cursor;
	struct traceprobe_batch *batch =
		traceprobe_batch_enter_(traceprobe_cycles_(), 2 * sizeof(a), &age, &cursor);

	if (!batch) {
		traceprobe_v1_append_two_slowly(site, a, a_size, b, step);
		return;
	}
	char *at = traceprobe_event_open_(batch, cursor, age, traceprobe_key_(site));

	traceprobe_store_(at, a);
	traceprobe_store_(at + a_size, b);
	traceprobe_event_commit_(batch, cursor + step);
}

TRACEPROBE_ONCE_ void traceprobe_v1_append_any(uintptr_t site, uint64_t types, unsigned count,
					       const uint64_t *words, uint32_t max_string)
{
	uint64_t age, cursor;
	struct traceprobe_batch *batch =
		traceprobe_batch_enter_(traceprobe_cycles_(), 8 * count, &age, &cursor);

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
	struct traceprobe_batch *batch =
		traceprobe_batch_enter_(traceprobe_cycles_(), 0, &age, &cursor);
	const uint32_t key = traceprobe_key_(site) | TRACEPROBE_EVENT_SCOPE_END;

	if (!batch) {
		traceprobe_v1_append_slowly(key, 0, 0, 0, 0, 0);
		return;
	}
	traceprobe_event_open_(batch, cursor, age, key);
	traceprobe_event_commit_(batch, cursor + TRACEPROBE_STEP_(0));
}

#endif
