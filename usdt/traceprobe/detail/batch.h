/* SPDX-License-Identifier: MIT */
/*
 * Appends events to the thread's batch. abi.h has the layout.
 *
 * A batch is used in generations. Each begins with a hand-over, in which BPF copies what is left of
 * the last one and learns who owns the batch, and ends when the batch is full or some milliseconds
 * old. So a session that has been attached for that long knows every batch that can hold its
 * events, and can fetch their tails without the thread's help.
 *
 * Only the owner writes. It publishes an event by storing `cursor` with release order. A signal
 * handler that finds `busy` set, like a thread that got no batch, uses a small one on its stack.
 */
#ifndef TRACEPROBE_DETAIL_BATCH_H
#define TRACEPROBE_DETAIL_BATCH_H

#include "release.h"

#define TRACEPROBE_STACK_BATCH_SIZE_ 2048
#define TRACEPROBE_ID_SIZE_ 4U
#define TRACEPROBE_COPY_STEP_ 32
#define TRACEPROBE_LONGEST_WINDOW_ (1U << TRACEPROBE_EVENT_TIME_BITS)
/* What an event with so many bytes of values adds to the cursor. */
#define TRACEPROBE_STEP_(size) TRACEPROBE_CURSOR_ADD(0, TRACEPROBE_EVENT_HEADER_SIZE + (size))

TRACEPROBE_INLINE_ uint64_t traceprobe_cycles_(void)
{
#ifdef __x86_64__
	return __builtin_ia32_rdtsc();
#else
	uint64_t cycles;

	__asm__ __volatile__("mrs %0,cntvct_el0" : "=r"(cycles));
	return cycles;
#endif
}

/* At most TRACEPROBE_GENERATION_NS. A TSC runs at 1 GHz or more, and arm64's counter may not. */
TRACEPROBE_INLINE_ uint32_t traceprobe_cycle_window_(void)
{
#ifdef __aarch64__
	uint64_t hz;

	__asm__("mrs %0,cntfrq_el0" : "=r"(hz));
	if (hz / 64 < TRACEPROBE_LONGEST_WINDOW_)
		return (uint32_t)(hz / 64);
#endif
	return TRACEPROBE_LONGEST_WINDOW_;
}

TRACEPROBE_INLINE_ unsigned char traceprobe_wants_ns_(void)
{
	int on;

	__asm__ __volatile__(TRACEPROBE_READ_SEMAPHORE_("traceprobe_v1_in_ns")
			     : [out] TRACEPROBE_SEMAPHORE_OUTPUT_(on));
	return on != 0;
}

/* Where a sandbox forbids the cycle counter, clock_gettime would die of it too, in the vDSO. */
TRACEPROBE_INLINE_ int traceprobe_clock_is_forbidden_(void)
{
	int on;

	TRACEPROBE_ASM_ __volatile__(
		TRACEPROBE_NO_CLOCK_TEXT_ TRACEPROBE_READ_SEMAPHORE_("traceprobe_v2_no_clock")
		: [out] TRACEPROBE_SEMAPHORE_OUTPUT_(on));
	return (int)__builtin_expect(on != 0, 0);
}

TRACEPROBE_INLINE_ uint64_t traceprobe_now_(unsigned char in_ns)
{
	return in_ns ? traceprobe_clock_ns_(TRACEPROBE_MONOTONIC_) : traceprobe_cycles_();
}

TRACEPROBE_INLINE_ void traceprobe_set_busy_(struct traceprobe_batch *batch, unsigned char busy)
{
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	__atomic_store_n(&batch->busy, busy, __ATOMIC_RELAXED);
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
}

TRACEPROBE_INLINE_ void traceprobe_store_(char *at, uint64_t word)
{
	*(traceprobe_bytes_ *)at = (int64_t)word;
}

TRACEPROBE_INLINE_ void traceprobe_copy_step_(char *to, const char *from)
{
	typedef char half
		__attribute__((vector_size(TRACEPROBE_COPY_STEP_ / 2), may_alias, aligned(1)));

	((half *)to)[0] = ((const half *)from)[0];
	((half *)to)[1] = ((const half *)from)[1];
	/* Or the compiler makes a loop of these into a call of memcpy. */
	__asm__ __volatile__("");
}

/*
 * Not memcpy, which ThreadSanitizer intercepts even in code that it has not compiled. It would see
 * two threads write one batch, and not the atomics by which that passed between them.
 */
TRACEPROBE_INLINE_ void traceprobe_copy_(char *to, const char *from, size_t size)
{
	const size_t word = sizeof(traceprobe_bytes_);
	size_t i = 0;

	if (size < word) {
		for (; i < size; i++)
			((volatile char *)to)[i] = from[i];
		return;
	}
	for (; i + TRACEPROBE_COPY_STEP_ <= size; i += TRACEPROBE_COPY_STEP_)
		traceprobe_copy_step_(to + i, from + i);
	for (; i + word < size; i += word)
		*(volatile traceprobe_bytes_ *)(to + i) = *(const traceprobe_bytes_ *)(from + i);
	*(traceprobe_bytes_ *)(to + size - word) = *(const traceprobe_bytes_ *)(from + size - word);
}

/*
 * A mark is a site's address, with a scope's id mixed into its upper half. This gives the event's
 * key and, above it, the id as it follows the key in a batch.
 */
TRACEPROBE_INLINE_ uint64_t traceprobe_key_(uint64_t mark)
{
	return ((uintptr_t)traceprobe_pool_get_() - mark) & ~(uint64_t)TRACEPROBE_EVENT_SCOPE_END;
}

/* Writes the header of the next event, and returns where its values go. The id is already there. */
TRACEPROBE_INLINE_ char *traceprobe_event_open_(struct traceprobe_batch *batch, uint64_t cursor,
						uint64_t age, uint64_t key)
{
	char *at = (char *)(batch + 1) + TRACEPROBE_CURSOR_BYTES(cursor);

	traceprobe_store_(at, age);
	traceprobe_store_(at + TRACEPROBE_EVENT_TIME_BITS / 8, key);
	return at + TRACEPROBE_EVENT_HEADER_SIZE;
}

TRACEPROBE_INLINE_ void traceprobe_event_commit_(struct traceprobe_batch *batch, uint64_t cursor)
{
	__atomic_store_n(&batch->cursor, cursor, __ATOMIC_RELEASE);
	traceprobe_set_busy_(batch, 0);
}

/* An event's values as pieces to copy. A string is two: its size word and its bytes. */
struct traceprobe_pieces_ {
	const void *data[2 * TRACEPROBE_MAX_VALUES];
	uint32_t sizes[2 * TRACEPROBE_MAX_VALUES];
	unsigned count;
	uint32_t total;
};

TRACEPROBE_INLINE_ void traceprobe_piece_add_(struct traceprobe_pieces_ *pieces, const void *data,
					      uint32_t size)
{
	pieces->data[pieces->count] = data;
	pieces->sizes[pieces->count++] = size;
	pieces->total += size;
}

TRACEPROBE_INLINE_ void traceprobe_event_fill_(struct traceprobe_batch *batch, uint64_t now,
					       uint32_t key,
					       const struct traceprobe_pieces_ *pieces)
{
	char *at = traceprobe_event_open_(batch, batch->cursor, now - batch->base, key);

	for (unsigned i = 0; i < pieces->count; at += pieces->sizes[i++])
		traceprobe_copy_(at, (const char *)pieces->data[i], pieces->sizes[i]);
	traceprobe_event_commit_(batch, batch->cursor + TRACEPROBE_STEP_(pieces->total));
}

/* An empty batch lets a session see if the thread may read the clock, before it first does. */
TRACEPROBE_INLINE_ void traceprobe_thread_announce_(void)
{
	struct traceprobe_batch empty = { 0, 0, 0, 0, TRACEPROBE_CLOCK_NONE, 0, { 0, 0 } };

	traceprobe_hand_over_(&empty, TRACEPROBE_HANDOVER_SINGLE);
}

/* The caller's batch, marked busy, or NULL. `fresh` says that it needs a new generation. */
TRACEPROBE_INLINE_ struct traceprobe_batch *traceprobe_batch_claim_(int *fresh)
{
	struct traceprobe_pool_ *pool = traceprobe_pool_get_();
	const uintptr_t self = traceprobe_thread_self_();
	struct traceprobe_slot_ *slot =
		traceprobe_clock_is_forbidden_() ? 0 : traceprobe_slot_find_(pool, self);

	if (!slot)
		return 0;
	struct traceprobe_batch *batch = traceprobe_batch_at_(pool, slot->offset);

	*fresh = slot->tid == 0 || (slot->tid != traceprobe_thread_id_guess_(self) &&
				    slot->tid != traceprobe_thread_id_(self));
	if (*fresh) {
		traceprobe_thread_announce_();
		if (traceprobe_clock_is_forbidden_())
			return 0;
		/* Whatever state a dead thread or a forking parent left it in is void. */
		traceprobe_set_busy_(batch, 1);
		traceprobe_slot_pass_(pool, slot, traceprobe_thread_id_(self));
		traceprobe_release_at_exit_(pool, slot);
	} else if (__atomic_load_n(&batch->busy, __ATOMIC_RELAXED)) {
		return 0;
	}
	traceprobe_set_busy_(batch, 1);
	return batch;
}

TRACEPROBE_ONCE_ void traceprobe_v2_append_single(uint32_t key,
						  const struct traceprobe_pieces_ *pieces)
{
	struct traceprobe_batch
		single[2 + TRACEPROBE_STACK_BATCH_SIZE_ / sizeof(struct traceprobe_batch)];

	__builtin_memset(single, 0, sizeof(single[0]));
	if (traceprobe_clock_is_forbidden_()) {
		single->in_ns = TRACEPROBE_CLOCK_NONE;
	} else {
		single->in_ns = traceprobe_wants_ns_();
		single->base = traceprobe_now_(single->in_ns);
	}
	traceprobe_event_fill_(single, single->base, key, pieces);
	traceprobe_hand_over_(single, TRACEPROBE_HANDOVER_SINGLE);
}

/* The long path, which can do everything. */
TRACEPROBE_ONCE_ void traceprobe_v2_append_pieces(struct traceprobe_batch *batch, int fresh,
						  uint32_t key,
						  const struct traceprobe_pieces_ *pieces)
{
	if (!batch) {
		traceprobe_v2_append_single(key, pieces);
		return;
	}
	const unsigned char in_ns = traceprobe_wants_ns_();
	const uint32_t window = in_ns ? TRACEPROBE_LONGEST_WINDOW_ : traceprobe_cycle_window_();
	const uint64_t now = traceprobe_now_(in_ns);

	if (fresh || in_ns != batch->in_ns || now - batch->base >= window ||
	    TRACEPROBE_CURSOR_BYTES(batch->cursor) + TRACEPROBE_EVENT_HEADER_SIZE + pieces->total >
		    TRACEPROBE_BATCH_CAPACITY) {
		/* Generations start anywhere, so that two batches' cursors are seldom alike. */
		if (!batch->token) {
			batch->token = now | 1;
			batch->cursor = now << 48;
		}
		traceprobe_hand_over_(batch, TRACEPROBE_HANDOVER_NEXT);
		__atomic_store_n(&batch->cursor, TRACEPROBE_CURSOR_NEXT(batch->cursor),
				 __ATOMIC_RELAXED);
		batch->base = now;
		batch->in_ns = in_ns;
		batch->window = in_ns ? 0 : window;
		traceprobe_shortcut_make_(batch);
	}
	traceprobe_event_fill_(batch, now, key, pieces);
}

/* Returns the string's size word. A string that an event has no room for is cut, and marked so. */
TRACEPROBE_INLINE_ uint32_t traceprobe_string_measure_(struct traceprobe_sized_ *text,
						       unsigned type, uint64_t word, uint32_t limit)
{
	if (TRACEPROBE_VALUE_IS_SIZED(type))
		*text = *(const struct traceprobe_sized_ *)word;
	else if ((text->data = (const char *)word))
		text->size = traceprobe_libc_strnlen(text->data, (size_t)limit + 1);
	if (!text->data) {
		text->size = 0;
		return TRACEPROBE_STRING_NULL;
	}
	if (text->size <= limit)
		return (uint32_t)text->size;
	text->size = limit;
	return limit | TRACEPROBE_STRING_CUT;
}

TRACEPROBE_INLINE_ unsigned traceprobe_type_at_(uint64_t types, unsigned count, unsigned index)
{
	return (types >> TRACEPROBE_TYPE_BITS_ * (count - 1 - index)) & 31;
}

TRACEPROBE_ONCE_ void traceprobe_v2_append_any_slowly(uint64_t mark, int is_scope, uint64_t types,
						      unsigned count, const uint64_t *words,
						      uint32_t max_string)
{
	const uint32_t id = (uint32_t)(traceprobe_key_(mark) >> 32);
	uint32_t size_words[TRACEPROBE_MAX_VALUES];
	struct traceprobe_pieces_ pieces;
	int fresh = 0;
	struct traceprobe_batch *batch = traceprobe_batch_claim_(&fresh);
	uint32_t room = (batch ? TRACEPROBE_BATCH_CAPACITY : TRACEPROBE_STACK_BATCH_SIZE_) -
			TRACEPROBE_EVENT_HEADER_SIZE - TRACEPROBE_ID_SIZE_ - 8 * count;

	pieces.count = pieces.total = 0;
	if (is_scope)
		traceprobe_piece_add_(&pieces, &id, sizeof(id));
	for (unsigned i = 0; i < count; i++) {
		const unsigned type = traceprobe_type_at_(types, count, i);
		struct traceprobe_sized_ text = { 0, 0 };

		if (!TRACEPROBE_VALUE_IS_STRING(type)) {
			traceprobe_piece_add_(&pieces, &words[i], TRACEPROBE_VALUE_SIZE(type));
			continue;
		}
		size_words[i] = traceprobe_string_measure_(&text, type, words[i],
							   max_string < room ? max_string : room);
		traceprobe_piece_add_(&pieces, &size_words[i], sizeof(size_words[i]));
		if (text.size)
			traceprobe_piece_add_(&pieces, text.data, (uint32_t)text.size);
		room -= (uint32_t)text.size;
	}
	traceprobe_v2_append_pieces(batch, fresh, (uint32_t)traceprobe_key_(mark), &pieces);
}

/* `ends` has a byte for each value: the offset at which it ends. */
TRACEPROBE_INLINE_ void traceprobe_store_four_(char *at, uint32_t ends, uint64_t a, uint64_t b,
					       uint64_t c, uint64_t d)
{
	traceprobe_store_(at, a);
	traceprobe_store_(at + (ends & 255), b);
	traceprobe_store_(at + (ends >> 8 & 255), c);
	traceprobe_store_(at + (ends >> 16 & 255), d);
}

/* Above the offsets in `ends`, these two say what event it is. */
#define TRACEPROBE_OF_SCOPE_ 0x40000000U
#define TRACEPROBE_OF_END_ TRACEPROBE_EVENT_SCOPE_END

TRACEPROBE_ONCE_ void traceprobe_v2_append_slowly(uint64_t mark, uint32_t ends, uint64_t a,
						  uint64_t b, uint64_t c, uint64_t d)
{
	struct traceprobe_pieces_ pieces;
	const uint64_t key = traceprobe_key_(mark) | (ends & TRACEPROBE_OF_END_);
	const uint32_t id = (uint32_t)(key >> 32);
	char values[4 * sizeof(a)];
	int fresh = 0;
	struct traceprobe_batch *batch = traceprobe_batch_claim_(&fresh);

	pieces.count = pieces.total = 0;
	traceprobe_store_four_(values, ends, a, b, c, d);
	if (ends & TRACEPROBE_OF_SCOPE_)
		traceprobe_piece_add_(&pieces, &id, sizeof(id));
	traceprobe_piece_add_(&pieces, values, ends >> 24 & 63);
	traceprobe_v2_append_pieces(batch, fresh, (uint32_t)key, &pieces);
}

#endif
