/* SPDX-License-Identifier: MIT */
/*
 * Copies a text whose address may be bad. The fault cannot be caught, as the signal handlers are
 * the program's, so no page is touched until it is known to be readable. That is known for free of
 * the site's own file, the live part of the stack, and malloc's heaps. For any other page the
 * kernel is asked.
 */
#include <errno.h>

#include "agent.h"

#define FUTEX_CMP_REQUEUE_PRIVATE 132
#define MAIN_STACK_BYTES (8U << 20)
#define THREAD_STACK_BYTES (128U << 10)
#define THREAD_HEAP_SIZE (UINT64_C(64) << 20)
#define DISTRUSTED_BITS 32768U
#define ONES UINT64_C(0x0101010101010101)

/* glibc's end of the main heap. */
extern void *__curbrk __attribute__((weak)); /* NOLINT(bugprone-reserved-identifier) */

/* How each of glibc's other heaps begins. One that holds its own arena is never unmapped. */
struct thread_heap {
	uintptr_t arena, previous, size, most_size;
};

/* By a hash of the page: the program has made it unreadable at some time. */
static uint8_t distrusted[DISTRUSTED_BITS / 8];

/* This compares the word, and wakes and moves nobody. */
int agent_probe(uintptr_t address)
{
	static uint32_t other;
	const long result =
		SYSCALL(futex, (long)address & -4, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, (long)&other);

	return result == -EFAULT ? 0 : result >= 0 || result == -EAGAIN ? 1 : -1;
}

void agent_distrust(uintptr_t start, size_t size)
{
	/* Runtimes protect vast reservations, which are nowhere that is trusted. */
	if (size > (size_t)DISTRUSTED_BITS * SMALLEST_PAGE / 8)
		return;
	for (uintptr_t page = start / SMALLEST_PAGE; page * SMALLEST_PAGE < start + size; page++)
		__atomic_fetch_or(&distrusted[page % DISTRUSTED_BITS / 8], 1 << page % 8,
				  __ATOMIC_RELAXED);
}

INLINE bool is_within(uintptr_t address, uintptr_t start, uintptr_t end)
{
	return address >= start && address < end;
}

INLINE bool is_trusted(const struct agent_module *module, uintptr_t address)
{
	const uintptr_t stack = (uintptr_t)__builtin_frame_address(0),
			page = address / SMALLEST_PAGE;
	/* A thread's own variables are at the top of its stack. */
	const uintptr_t top = (uintptr_t)&agent_thread, heap = agent_thread.heap;

	if (distrusted[page % DISTRUSTED_BITS / 8] >> page % 8 & 1)
		return false;
	return (&__curbrk && agent.state.heap_start &&
		is_within(address, agent.state.heap_start, (uintptr_t)__curbrk)) ||
	       is_within(address, module->readable[0].start, module->readable[0].end) ||
	       (heap &&
		is_within(address, heap, heap + ((const struct thread_heap *)heap)->size)) ||
	       is_within(address, module->readable[1].start, module->readable[1].end) ||
	       (agent.stack_top - stack < MAIN_STACK_BYTES &&
		is_within(address, stack, agent.stack_top)) ||
	       (top - stack < THREAD_STACK_BYTES && is_within(address, stack, top));
}

static __attribute__((noinline)) int page_probe(uintptr_t address)
{
	static THREAD_LOCAL uintptr_t no_heap;
	const uintptr_t base = address & -THREAD_HEAP_SIZE;
	const struct thread_heap *heap = (const struct thread_heap *)base;
	const int is_readable = agent_probe(address);

	if (is_readable <= 0 || !&__curbrk || base == no_heap || base == agent_thread.heap)
		return is_readable;
	if (agent_probe(base) > 0 && is_within(heap->arena, (uintptr_t)(heap + 1), base + 128) &&
	    !heap->previous && heap->size <= heap->most_size && heap->most_size <= THREAD_HEAP_SIZE)
		agent_thread.heap = base;
	else
		no_heap = base;
	return is_readable;
}

INLINE int page_check(const struct agent_module *module, uintptr_t address)
{
	return LIKELY(is_trusted(module, address)) ? 1 : page_probe(address);
}

INLINE int range_check(const struct agent_module *module, uintptr_t start, size_t size)
{
	int is_readable = start + size >= start;

	for (uintptr_t at = start; is_readable > 0 && at < start + size;
	     at = (at | (SMALLEST_PAGE - 1)) + 1)
		is_readable = page_check(module, at);
	return is_readable;
}

/* Copies by aligned words, none of which reaches a page that the text does not. Stops past `most`.
 */
INLINE int string_copy(char *to, const struct agent_module *module, uintptr_t start, size_t most,
		       size_t *size)
{
	size_t step = sizeof(uint64_t) - start % sizeof(uint64_t), done = 0;
	int is_readable = page_check(module, start);
	uint64_t word, zeros;

	if (is_readable <= 0)
		return is_readable;
	COPY_FIXED(&word, (const char *)(start & -sizeof(word)), sizeof(word));
	word = word >> start % 8 * 8 | ~UINT64_C(0) << (step * 8 - 1) << 1;
	for (;; step = sizeof(word)) {
		COPY_FIXED(to + done, &word, sizeof(word));
		zeros = (word - ONES) & ~word & ONES << 7;
		done += zeros ? (unsigned)__builtin_ctzll(zeros) / 8 : step;
		if (zeros || done > most ||
		    ((start + done) % SMALLEST_PAGE == 0 &&
		     (is_readable = page_check(module, start + done)) <= 0))
			break;
		COPY_FIXED(&word, (const char *)start + done, sizeof(word));
	}
	*size = done;
	return is_readable;
}

/* Gives the text's address and its whole size, and copies it if `most` bytes of it can be read. */
static __attribute__((noinline)) int sized_copy(char *to, const struct agent_module *module,
						uintptr_t *address, size_t most, size_t *size)
{
	int is_readable = range_check(module, *address, 2 * sizeof(uint64_t));

	if (is_readable <= 0)
		return is_readable;
	*size = ((const uint64_t *)*address)[1];
	*address = ((const uint64_t *)*address)[0];
	most = !*address ? 0 : *size < most ? *size : most;
	is_readable = range_check(module, *address, most);
	if (is_readable > 0)
		bytes_copy(to, (const char *)*address, most);
	return is_readable;
}

char *agent_text_write(char *at, const char *end, const struct agent_site *site, size_t index,
		       uintptr_t address, unsigned slot)
{
	const struct agent_module *module = &agent.modules[site->module];
	char *const to = at + sizeof(uint32_t);
	const size_t room = (size_t)(end - to), wanted = agent.state.sessions[slot].max_string;
	const size_t limit = wanted < site->longest_text ? wanted : site->longest_text;
	const size_t most = limit < room ? limit : room;
	int is_readable = 1;
	size_t size = 0;
	uint32_t word;

	if (to > end)
		return NULL;
	if (TRACEPROBE_VALUE_IS_SIZED(site->types[index])) {
		uintptr_t text = address;
		size_t whole = 0;

		is_readable = sized_copy(to, module, &text, most, &whole);
		address = text;
		size = whole;
	} else if (address) {
		is_readable = string_copy(to, module, address, most, &size);
	}
	if (is_readable < 0)
		ADD(agent.arena->leases[slot].unchecked_texts, 1);
	word = is_readable <= 0 ? TRACEPROBE_STRING_UNREADABLE
	       : !address	? TRACEPROBE_STRING_NULL
	       : size > limit	? (uint32_t)limit | TRACEPROBE_STRING_CUT
				: (uint32_t)size;
	size = word & TRACEPROBE_STRING_SIZE_MASK;
	COPY_FIXED(at, &word, sizeof(word));
	return size <= room ? to + size : NULL;
}
