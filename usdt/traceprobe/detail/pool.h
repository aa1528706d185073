/* SPDX-License-Identifier: MIT */
/*
 * Gives each traced thread a batch. Every executable or library has its own pool, in .bss, where it
 * costs no memory until it is touched and goes away with the file.
 *
 * Getting a batch takes no system call, which a seccomp filter might punish, and no thread-local
 * storage, which in a dlopened library either calls malloc or can make the dlopen fail. A thread
 * owns a slot in a hash table, by its pthread_t, and most events take a shortcut past that.
 */
#ifndef TRACEPROBE_DETAIL_POOL_H
#define TRACEPROBE_DETAIL_POOL_H

#include "libc.h"
#include "note.h"

#define TRACEPROBE_POOL_BATCHES_ 1024
#define TRACEPROBE_POOL_SLOT_BITS_ 12
#define TRACEPROBE_POOL_SEARCH_ 16
#define TRACEPROBE_POOL_SHORTCUTS_ 4096U

/* The linker keeps one definition in each file. */
#ifdef __cplusplus
#define TRACEPROBE_ONCE_ \
	extern "C" inline \
		__attribute__((visibility("hidden"), noinline, nothrow, no_sanitize("thread")))
#else
#define TRACEPROBE_ONCE_ \
	__attribute__((weak, visibility("hidden"), noinline, nothrow, no_sanitize("thread")))
#endif

struct traceprobe_slot_ {
	uintptr_t owner; /* a pthread_t, or 0 */
	int tid;	 /* of the thread that last announced the batch */
	uint32_t offset; /* of the batch in the pool; 0 while the owner is still getting one */
};

struct traceprobe_pool_ {
	/* By tid, and one word as threads may share it: a thread's tag XOR its batch's number. */
	uint64_t shortcuts[TRACEPROBE_POOL_SHORTCUTS_];
	struct traceprobe_slot_ slots[1 << TRACEPROBE_POOL_SLOT_BITS_];
	unsigned char taken[TRACEPROBE_POOL_BATCHES_];
	/* 0, then 1 while the key is made or if there is none, then 2 + key. */
	unsigned int key_state;
	unsigned char drained;
};

#define TRACEPROBE_POOL_HEAD_SIZE_ (2 * TRACEPROBE_BATCH_SIZE)
#define TRACEPROBE_POOL_SIZE_ \
	(TRACEPROBE_POOL_HEAD_SIZE_ + TRACEPROBE_POOL_BATCHES_ * TRACEPROBE_BATCH_SIZE)
typedef char traceprobe_pool_head_fits_
	[sizeof(struct traceprobe_pool_) <= TRACEPROBE_POOL_HEAD_SIZE_ ? 1 : -1];

/* clang-format off */
/* The pool, the probe that hands a batch over, and a semaphore that asks for clock_gettime. */
#define TRACEPROBE_POOL_TEXT_ \
	".ifndef traceprobe_v1_pool\n" \
	TRACEPROBE_GROUP_(".bss.traceprobe", "aw", "nobits", "traceprobe_v1_pool") \
	".balign " TRACEPROBE_LARGEST_PAGE_ "\n" TRACEPROBE_LABEL_("traceprobe_v1_pool") \
	".zero " TRACEPROBE_TEXT_(TRACEPROBE_POOL_SIZE_) "\n.popsection\n" \
	TRACEPROBE_GROUP_(".text.traceprobe", "ax", "progbits", "traceprobe_v1_pool") \
	".balign 16\n" TRACEPROBE_LABEL_("traceprobe_v1_handover") TRACEPROBE_PROBE_ "ret\n" \
	"979:nop\nret\n.popsection\n" \
	TRACEPROBE_SEMAPHORES_("traceprobe_v1_pool") \
	TRACEPROBE_LABEL_("traceprobe_v1_in_ns") ".2byte 0\n.popsection\n" \
	TRACEPROBE_FILE_NOTE_("traceprobe_v1_pool", TRACEPROBE_KIND_POOL, \
		"traceprobe_v1_handover,traceprobe_v1_in_ns,traceprobe_v1_pool,979b") \
	".endif\n"

/* A group of its own, as the linker may take the pool from an object of version 1. */
#define TRACEPROBE_NO_CLOCK_TEXT_ \
	".ifndef traceprobe_v2_no_clock\n" \
	TRACEPROBE_GROUP_(".text.traceprobe", "ax", "progbits", "traceprobe_v2_no_clock") \
	".balign 4\n979:nop\nret\n.popsection\n" \
	TRACEPROBE_SEMAPHORES_("traceprobe_v2_no_clock") TRACEPROBE_KEEP_ "979b\n" \
	TRACEPROBE_LABEL_("traceprobe_v2_no_clock") ".2byte 0\n.popsection\n" \
	TRACEPROBE_FILE_NOTE_("traceprobe_v2_no_clock", TRACEPROBE_KIND_NO_CLOCK, \
		"979b,traceprobe_v2_no_clock,0,0") \
	".endif\n"
/* clang-format on */

TRACEPROBE_INLINE_ struct traceprobe_pool_ *traceprobe_pool_get_(void)
{
	struct traceprobe_pool_ *pool;

	TRACEPROBE_ASM_(TRACEPROBE_POOL_TEXT_ TRACEPROBE_ADDRESS_OF_("traceprobe_v1_pool")
			: [out] "=r"(pool));
	return pool;
}

TRACEPROBE_INLINE_ struct traceprobe_batch *traceprobe_batch_at_(struct traceprobe_pool_ *pool,
								 uint64_t offset)
{
	return (struct traceprobe_batch *)(void *)((char *)pool + offset);
}

TRACEPROBE_INLINE_ uint32_t traceprobe_batch_offset_(uint32_t index)
{
	return TRACEPROBE_POOL_HEAD_SIZE_ + index * TRACEPROBE_BATCH_SIZE;
}

/* A call to a nop, unless a session has a probe on it. The call steps over the red zone. */
TRACEPROBE_INLINE_ void traceprobe_hand_over_(struct traceprobe_batch *batch, long why)
{
#ifdef __x86_64__
	__asm__ __volatile__("leaq -128(%%rsp),%%rsp\ncall traceprobe_v1_handover\n"
			     "leaq 128(%%rsp),%%rsp"
			     :
			     : "D"(batch), "S"(why)
			     : "memory");
#else
	__asm__ __volatile__("mov x0,%0\nmov x1,%1\nbl traceprobe_v1_handover"
			     :
			     : "r"(batch), "r"(why)
			     : "memory", "x0", "x1", "x16", "x17", "x30");
#endif
}

TRACEPROBE_INLINE_ uintptr_t traceprobe_thread_self_(void)
{
#ifdef __x86_64__
	uintptr_t self;

	__asm__ __volatile__("movq %%fs:0,%0" : "=r"(self));
	return self;
#else
	return traceprobe_libc_pthread_self();
#endif
}

/* Where libc is known to keep the tid. A wrong guess only sends events down the long path. */
TRACEPROBE_INLINE_ int traceprobe_thread_id_guess_(uintptr_t self)
{
#if defined(__GLIBC__) && defined(__x86_64__)
	return ((const int *)self)[180];
#elif defined(__GLIBC__)
	return ((const int *)self)[52];
#elif defined(__x86_64__)
	return ((const int *)self)[12];
#else
	return ((const int *)self)[8];
#endif
}

TRACEPROBE_INLINE_ struct traceprobe_slot_ *traceprobe_slot_at_(struct traceprobe_pool_ *pool,
								uintptr_t self, unsigned step)
{
	const uint32_t home = (uint32_t)self * 0x9e3779b1U >> (32 - TRACEPROBE_POOL_SLOT_BITS_);

	return &pool->slots[(home + step) % (1U << TRACEPROBE_POOL_SLOT_BITS_)];
}

TRACEPROBE_INLINE_ uint64_t *traceprobe_shortcut_at_(struct traceprobe_pool_ *pool, int tid)
{
	return &pool->shortcuts[(unsigned)tid % TRACEPROBE_POOL_SHORTCUTS_];
}

/*
 * A tid has 22 bits, and two pthread_t are far more than 64 bytes apart. So of the threads that
 * share a shortcut, any two differ above a batch's number, even one on another's old stack.
 */
TRACEPROBE_INLINE_ uint64_t traceprobe_thread_tag_(uintptr_t self, int tid)
{
	uint64_t tag = self << 16 ^ (unsigned)tid;

	/* Or GCC keeps both parts alive, and runs out of registers. */
	__asm__("" : "+r"(tag));
	return tag;
}

/* The caller's batch, or NULL. */
TRACEPROBE_INLINE_ struct traceprobe_batch *traceprobe_shortcut_take_(void)
{
	struct traceprobe_pool_ *pool = traceprobe_pool_get_();
	const uintptr_t self = traceprobe_thread_self_();
	const int tid = traceprobe_thread_id_guess_(self);
	const uint64_t tag = traceprobe_thread_tag_(self, tid);
	const uint64_t number =
		tag ^ __atomic_load_n(traceprobe_shortcut_at_(pool, tid), __ATOMIC_RELAXED);

	if (__builtin_expect(number >= TRACEPROBE_POOL_SHORTCUTS_, 0))
		return 0;
	struct traceprobe_batch *batch = traceprobe_batch_at_(pool, number * TRACEPROBE_BATCH_SIZE);

	if (!batch)
		__builtin_unreachable();
	return batch;
}

TRACEPROBE_INLINE_ void traceprobe_shortcut_make_(const struct traceprobe_batch *batch)
{
	struct traceprobe_pool_ *pool = traceprobe_pool_get_();
	const uintptr_t self = traceprobe_thread_self_();
	const uint64_t number = ((uintptr_t)batch - (uintptr_t)pool) / TRACEPROBE_BATCH_SIZE;
	const int tid = traceprobe_thread_id_guess_(self);

	if (tid == traceprobe_thread_id_(self))
		__atomic_store_n(traceprobe_shortcut_at_(pool, tid),
				 traceprobe_thread_tag_(self, tid) ^ number, __ATOMIC_RELAXED);
}

/* The slot passes to that thread, or with 0 to none. No shortcut may outlive its owner. */
TRACEPROBE_INLINE_ void traceprobe_slot_pass_(struct traceprobe_pool_ *pool,
					      struct traceprobe_slot_ *slot, int tid)
{
	if (slot->tid)
		__atomic_store_n(traceprobe_shortcut_at_(pool, slot->tid), 0, __ATOMIC_RELAXED);
	slot->tid = tid;
}

/* The thread's slot, which it takes if it has none. NULL if there is none to be had. */
TRACEPROBE_INLINE_ struct traceprobe_slot_ *traceprobe_slot_find_(struct traceprobe_pool_ *pool,
								  uintptr_t self)
{
	struct traceprobe_slot_ *slot = 0;

	for (unsigned step = 0; step < TRACEPROBE_POOL_SEARCH_; step++) {
		struct traceprobe_slot_ *candidate = traceprobe_slot_at_(pool, self, step);
		const uintptr_t owner = __atomic_load_n(&candidate->owner, __ATOMIC_RELAXED);

		if (owner == self)
			return candidate->offset ? candidate : 0;
		if (!owner && !slot)
			slot = candidate;
	}
	uintptr_t nobody = 0;

	if (!slot || !__atomic_compare_exchange_n(&slot->owner, &nobody, self, 0, __ATOMIC_ACQUIRE,
						  __ATOMIC_RELAXED))
		return 0;
	for (uint32_t i = 0; i < TRACEPROBE_POOL_BATCHES_; i++)
		if (!__atomic_load_n(&pool->taken[i], __ATOMIC_RELAXED) &&
		    !__atomic_exchange_n(&pool->taken[i], 1, __ATOMIC_ACQUIRE)) {
			slot->offset = traceprobe_batch_offset_(i);
			return slot;
		}
	__atomic_store_n(&slot->owner, 0, __ATOMIC_RELEASE);
	return 0;
}

/* Runs after the file's other destructors. At dlclose, every thread's tail goes with the file. */
TRACEPROBE_ONCE_ __attribute__((destructor(101))) void traceprobe_v1_drain(void)
{
	struct traceprobe_pool_ *pool = traceprobe_pool_get_();

	if (!__atomic_load_n(&pool->key_state, __ATOMIC_RELAXED) && !pool->taken[0])
		return;
	if (__atomic_exchange_n(&pool->drained, 1, __ATOMIC_RELAXED))
		return;
	for (uint32_t i = 0; i < TRACEPROBE_POOL_BATCHES_; i++)
		if (__atomic_load_n(&pool->taken[i], __ATOMIC_RELAXED))
			traceprobe_hand_over_(
				traceprobe_batch_at_(pool, traceprobe_batch_offset_(i)),
				TRACEPROBE_HANDOVER_DRAIN);
}

#endif
