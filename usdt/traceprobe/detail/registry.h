/* SPDX-License-Identifier: MIT */
/*
 * Categories that are made at run time, for language bindings and <perfetto.h>. abi.h has the
 * layout of their events.
 *
 * Include it after <traceprobe.h>. Each executable or library has one registry.
 */
#ifndef TRACEPROBE_DETAIL_REGISTRY_H
#define TRACEPROBE_DETAIL_REGISTRY_H

#include "append.h"

/* clang-format off */
#define TRACEPROBE_REGISTRY_SIZE_ (4 + TRACEPROBE_REGISTRY_CAPACITY * TRACEPROBE_REGISTRY_NAME_SIZE)
#define TRACEPROBE_REGISTRY_TEXT_ \
	".ifndef traceprobe_v1_registry\n" \
	TRACEPROBE_GROUP_(".bss.traceprobe", "aw", "nobits", "traceprobe_v1_registry") \
	".balign 8\n" TRACEPROBE_LABEL_("traceprobe_v1_registry") \
	".zero " TRACEPROBE_TEXT_(TRACEPROBE_REGISTRY_SIZE_) "\n.popsection\n" \
	TRACEPROBE_GROUP_(".text.traceprobe", "ax", "progbits", "traceprobe_v1_registry") \
	".balign 16\n" TRACEPROBE_LABEL_("traceprobe_v1_announce") \
	TRACEPROBE_ENTRY_ "979:nop\nret\n" \
	".balign 4\n" TRACEPROBE_LABEL_("traceprobe_v1_anchors") \
	".rept " TRACEPROBE_TEXT_(TRACEPROBE_REGISTRY_CAPACITY) "\n" \
	"nop\n.balign 4\n.endr\n.popsection\n" \
	TRACEPROBE_SEMAPHORES_("traceprobe_v1_registry") \
	TRACEPROBE_LABEL_("traceprobe_v1_semaphores") \
	".zero 2*" TRACEPROBE_TEXT_(TRACEPROBE_REGISTRY_CAPACITY) "\n.popsection\n" \
	TRACEPROBE_FILE_NOTE_("traceprobe_v1_registry", TRACEPROBE_KIND_REGISTRY, \
		"979b,traceprobe_v1_semaphores,traceprobe_v1_registry,traceprobe_v1_anchors") \
	".endif\n"
#define TRACEPROBE_REGISTRY_PART_(type, symbol) __extension__({ \
	type part; \
	TRACEPROBE_ASM_(TRACEPROBE_REGISTRY_TEXT_ TRACEPROBE_ADDRESS_OF_(symbol) : [out] "=r"(part)); \
	part; \
})
/* clang-format on */

TRACEPROBE_INLINE_ struct traceprobe_registry *traceprobe_registry_(void)
{
	return TRACEPROBE_REGISTRY_PART_(struct traceprobe_registry *, "traceprobe_v1_registry");
}

/* Element i is not 0 while a session records category i. */
TRACEPROBE_INLINE_ const volatile uint16_t *traceprobe_registry_semaphores_(void)
{
	return TRACEPROBE_REGISTRY_PART_(const volatile uint16_t *, "traceprobe_v1_semaphores");
}

/*
 * Returns the category's index, adding it if it is new, or -1 if it is too long or there are too
 * many. Calls must not overlap. A session holds the caller here until it has raised the semaphore.
 */
static inline int traceprobe_registry_add_(const char *category)
{
	struct traceprobe_registry *registry = traceprobe_registry_();
	const size_t size = __builtin_strlen(category) + 1;
	const unsigned index = registry->count;

	for (unsigned i = 0; i < index; i++)
		if (!__builtin_strcmp(registry->names[i], category))
			return (int)i;
	if (size > TRACEPROBE_REGISTRY_NAME_SIZE || index == TRACEPROBE_REGISTRY_CAPACITY)
		return -1;
	__builtin_memcpy(registry->names[index], category, size);
	__atomic_store_n(&registry->count, index + 1, __ATOMIC_SEQ_CST);
	TRACEPROBE_REGISTRY_PART_(__typeof__(void (*)(void)), "traceprobe_v1_announce")();
	return (int)index;
}

/* The largest event of a run-time category. */
#define TRACEPROBE_INLINE_MAX_SIZE_ (TRACEPROBE_BATCH_CAPACITY / 2)

/* An event is copied in steps of this size, so as many bytes after it must be readable. */
#define TRACEPROBE_INLINE_MARGIN_ TRACEPROBE_COPY_STEP_

static __attribute__((noinline, cold, unused, no_sanitize("thread"))) void
traceprobe_registry_append_slowly_(uintptr_t site, const char *event, uint32_t size)
{
	const struct traceprobe_sized_ text = traceprobe_str_(event, size);
	const uint64_t word = (uintptr_t)&text;
	struct traceprobe_pieces_ pieces;
	int fresh = 0;
	struct traceprobe_batch *batch = traceprobe_batch_claim_(&fresh);

	/* With no batch, the event may have to be cut to fit the stack's. */
	if (!batch) {
		traceprobe_v2_append_any_slowly(site, 0, TRACEPROBE_VALUE_SIZED_STRING, 1, &word,
						size);
		return;
	}
	pieces.count = pieces.total = 0;
	traceprobe_piece_add_(&pieces, &size, sizeof(size));
	traceprobe_piece_add_(&pieces, event, size);
	traceprobe_v2_append_pieces(batch, fresh, (uint32_t)traceprobe_key_(site), &pieces);
}

/* `size` is at most TRACEPROBE_INLINE_MAX_SIZE_. */
static inline __attribute__((no_sanitize("thread"))) void
traceprobe_registry_append_(unsigned index, const char *event, uint32_t size)
{
	const uintptr_t site = TRACEPROBE_REGISTRY_PART_(uintptr_t, "traceprobe_v1_anchors") +
			       (uintptr_t)index * TRACEPROBE_REGISTRY_ANCHOR_SIZE;
	const uint32_t total = (uint32_t)sizeof(size) + size;
	uint64_t age, cursor;
	struct traceprobe_batch *batch = traceprobe_batch_enter_(total, &age, &cursor);

	if (!batch) {
		traceprobe_registry_append_slowly_(site, event, size);
		return;
	}
	char *at = traceprobe_event_open_(batch, cursor, age, traceprobe_key_(site));

	traceprobe_store_(at, size);
	for (uint32_t i = 0; i < size; i += TRACEPROBE_INLINE_MARGIN_)
		traceprobe_copy_step_(at + sizeof(size) + i, event + i);
	traceprobe_event_commit_(batch, cursor + TRACEPROBE_STEP_(total));
}

#endif
