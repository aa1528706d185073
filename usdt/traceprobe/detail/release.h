/* SPDX-License-Identifier: MIT */
/*
 * Frees a thread's batch when the thread exits. A library that came by dlopen could be unloaded in
 * the middle of such a destructor, so there the batch passes to the next thread with the same
 * pthread_t, which libc hands out again along with the stack.
 */
#ifndef TRACEPROBE_DETAIL_RELEASE_H
#define TRACEPROBE_DETAIL_RELEASE_H

#include "pool.h"

#ifdef __GLIBC__
TRACEPROBE_LIBC_(int, pthread_key_create, (unsigned *, void (*)(void *)));
TRACEPROBE_LIBC_(int, pthread_setspecific, (unsigned, const void *));
TRACEPROBE_LIBC_(int, madvise, (void *, size_t, int));
TRACEPROBE_LIBC_(int *, __errno_location, (void));
TRACEPROBE_EXTERN_ const char traceprobe_elf_header_[] __asm__("__ehdr_start")
	__attribute__((visibility("hidden")));

/* glibc itself calls madvise(MADV_DONTNEED) at each thread's exit, so filters allow it. */
TRACEPROBE_ONCE_ void traceprobe_v1_release(void *opaque)
{
	struct traceprobe_pool_ *pool = traceprobe_pool_get_();
	struct traceprobe_slot_ *slot = (struct traceprobe_slot_ *)opaque;
	const uint32_t offset = slot->offset;
	const int saved_errno = *traceprobe_libc___errno_location();

	/* A signal handler's event may have set the key again, and so call us twice. */
	if (slot->owner != traceprobe_thread_self_() || !offset)
		return;
	slot->offset = 0;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	traceprobe_slot_pass_(pool, slot, 0);
	traceprobe_hand_over_(traceprobe_batch_at_(pool, offset), TRACEPROBE_HANDOVER_RELEASE);
	traceprobe_libc_madvise(traceprobe_batch_at_(pool, offset), TRACEPROBE_BATCH_SIZE, 4);
	__atomic_store_n(
		&pool->taken[(offset - TRACEPROBE_POOL_HEAD_SIZE_) / TRACEPROBE_BATCH_SIZE], 0,
		__ATOMIC_RELEASE);
	__atomic_store_n(&slot->owner, 0, __ATOMIC_RELEASE);
	*traceprobe_libc___errno_location() = saved_errno;
}

/* The loader's list of files, as <link.h> shows it to debuggers. */
struct traceprobe_link_ {
	uintptr_t base, name, dynamic;
	const struct traceprobe_link_ *next;
};

/* Through the program's DT_DEBUG, as naming _r_debug could copy it away from the debuggers. */
TRACEPROBE_INLINE_ const struct traceprobe_link_ *traceprobe_first_link_(uintptr_t headers)
{
	enum {
		at_phnum = 5,
		pt_dynamic = 2,
		pt_phdr = 6,
		dt_debug = 21,
		header_words = 7
	};
	const uint64_t *header = (const uint64_t *)headers, *tag = 0;
	uintptr_t bias = 0;

	for (unsigned long left = traceprobe_libc_getauxval(at_phnum); left--;
	     header += header_words)
		if ((uint32_t)header[0] == pt_phdr)
			bias = headers - header[2];
		else if ((uint32_t)header[0] == pt_dynamic)
			tag = (const uint64_t *)(bias + header[2]);
	for (; tag && tag[0]; tag += 2)
		if (tag[0] == dt_debug && tag[1])
			return ((const struct traceprobe_link_ *const *)tag[1])[1];
	return 0;
}

/* The files that are listed before the loader came with the program, so that part never changes. */
TRACEPROBE_INLINE_ int traceprobe_is_never_unloaded_(void)
{
	enum {
		at_phdr = 3,
		at_base = 7
	};
	const uintptr_t headers = traceprobe_libc_getauxval(at_phdr);
	const uintptr_t loader = traceprobe_libc_getauxval(at_base);
	const uintptr_t self = (uintptr_t)traceprobe_elf_header_;

	if (headers - self < 4096)
		return 1;
	for (const struct traceprobe_link_ *link = loader ? traceprobe_first_link_(headers) : 0;
	     link && link->base != loader; link = link->next)
		if (link->base == self)
			return 1;
	return 0;
}

/* glibc makes a key without a lock, and sets one of the first 32 without malloc. */
TRACEPROBE_INLINE_ void traceprobe_release_at_exit_(struct traceprobe_pool_ *pool,
						    struct traceprobe_slot_ *slot)
{
	unsigned state = 0, key;

	if (__atomic_compare_exchange_n(&pool->key_state, &state, 1, 0, __ATOMIC_ACQUIRE,
					__ATOMIC_ACQUIRE) &&
	    traceprobe_is_never_unloaded_() &&
	    !traceprobe_libc_pthread_key_create(&key, traceprobe_v1_release) && key < 32) {
		state = 2 + key;
		__atomic_store_n(&pool->key_state, state, __ATOMIC_RELEASE);
	}
	if (state >= 2)
		traceprobe_libc_pthread_setspecific(state - 2, slot);
}
#else
#define traceprobe_release_at_exit_(pool, slot) ((void)0)
#endif

#endif
