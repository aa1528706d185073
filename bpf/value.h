/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Reads a site's values from the thread that hit it.
 *
 * A program can be preempted, so it has no per-CPU scratch space to build a record in. Strings are
 * therefore measured first, and then copied straight to their place. The programs are sleepable,
 * and so can fault in a page that the process has not touched.
 *
 * Before Linux 6.7 the verifier checks a bpf_loop callback with its first round's values only, so
 * no callback here branches on something that an earlier round wrote.
 */
#pragma once

#include "thread.h"

#define MEASURE_STEP 64
#define COPY_STEP 128

static __always_inline __u64 register_read(const struct hit *hit, __u64 number)
{
	barrier_var(number);
	return number < REGISTER_COUNT ? hit->registers[number] : 0;
}

/*
 * Go moves stacks, and goroutines between threads. What stays is the goroutine's g, which begins
 * with its stack's bounds and is over 256 bytes long, and the depth below the top of that stack.
 */
static __always_inline __u64 go_frame(__u64 stack_pointer, __u64 g)
{
	__u64 bounds[2];

	if (bpf_copy_from_user(bounds, sizeof(bounds), (void *)g) || stack_pointer < bounds[0] ||
	    stack_pointer > bounds[1])
		return stack_pointer;
	return (g >> 8) << 32 | (__u32) ~(bounds[1] - stack_pointer);
}

static __always_inline bool memory_read(__u64 *value, __u64 size, __u64 address)
{
	*value = 0;
	barrier_var(size);
	return size <= sizeof(*value) && !bpf_copy_from_user(value, size, (void *)address);
}

static __always_inline bool pointers_follow(const struct operand *operand, __u64 *value)
{
	for (__u32 i = 0; i < OPERAND_MAX_LOADS && i < operand->load_count; i++) {
		bool is_last = i + 1 == operand->load_count;

		if (!*value)
			return false;
		*value += operand->offsets[i];
		if (is_last && operand->array_size)
			break;
		if (!memory_read(value,
				 is_last ? TRACEPROBE_VALUE_SIZE(operand->type) : sizeof(*value),
				 *value))
			return false;
	}
	return true;
}

static __always_inline __u64 bits_take(const struct operand *operand, __u64 value)
{
	__u64 unused = (64 - operand->bit_size) & 63;

	value <<= (unused - operand->bit_offset) & 63;
	return operand->type < TRACEPROBE_VALUE_UNSIGNED ? (__u64)((__s64)value >> unused)
							 : value >> unused;
}

static __always_inline bool operand_read(const struct hit *hit, const struct operand *operand,
					 __u64 *value)
{
	__u64 base = register_read(hit, operand->base);

	*value = 0;
	if (operand->mode == OPERAND_REGISTER) {
		*value = (base >> (operand->shift & 63)) + operand->number;
	} else if (operand->mode == OPERAND_CONSTANT) {
		*value = operand->number;
	} else if (operand->mode == OPERAND_GO_FRAME) {
		*value = go_frame(base, register_read(hit, operand->index));
	} else {
		base += operand->number +
			(register_read(hit, operand->index) << (operand->shift & 63));
		return operand->mode == OPERAND_MEMORY &&
		       memory_read(value, TRACEPROBE_VALUE_SIZE(operand->type), base);
	}
	if (!pointers_follow(operand, value))
		return false;
	if (operand->bit_size)
		*value = bits_take(operand, *value);
	return true;
}

struct measure {
	__u64 address;
	__u64 size;
	__u64 limit;
};

/* Steps end at multiples of their size, so that none reaches a page that the string does not. */
static long measure_step(__u32 round, struct measure *measure)
{
	__u64 boundary = (measure->address & -MEASURE_STEP) + (__u64)round * MEASURE_STEP;
	__u64 from = round ? boundary : measure->address;
	__u64 size = MEASURE_STEP - (from & (MEASURE_STEP - 1));
	char bytes[MEASURE_STEP + 8];
	long copied = bpf_probe_read_user_str(bytes, size + 1, (void *)from);

	/* That reads one byte more than it keeps, and cannot fault a page in. */
	if (copied <= 0) {
		bytes[size] = 0;
		if (bpf_copy_from_user(bytes, size, (void *)from)) {
			measure->size = TRACEPROBE_STRING_UNREADABLE;
			return 1;
		}
		copied = bpf_probe_read_kernel_str(bytes, size + 1, bytes);
	}
	measure->size = from - measure->address + copied - 1;
	return copied <= (long)size || measure->size > measure->limit;
}

/* Returns the string's size word. */
static __always_inline __u32 string_measure(__u64 address, __u64 given_size, __u32 is_sized)
{
	struct measure measure = { address, given_size, settings.max_string };
	char byte;

	if (!address)
		return TRACEPROBE_STRING_NULL;
	if (!is_sized) {
		bpf_loop(settings.max_string / MEASURE_STEP + 2, measure_step, &measure, 0);
		if (measure.size == TRACEPROBE_STRING_UNREADABLE)
			return TRACEPROBE_STRING_UNREADABLE;
	} else if (given_size && bpf_copy_from_user(&byte, 1, (void *)address)) {
		return TRACEPROBE_STRING_UNREADABLE;
	}
	return measure.size > settings.max_string ? settings.max_string | TRACEPROBE_STRING_CUT
						  : measure.size;
}

/* Replaces a string's address by its size word. `size` is negative if it ends with a NUL. */
static __always_inline __u64 string_prepare(__u64 *word, __u8 type, __s64 size)
{
	__u64 sized[2] = { *word, size };
	bool is_sized = TRACEPROBE_VALUE_IS_SIZED(type);

	if (is_sized && bpf_copy_from_user(sized, sizeof(sized), (void *)*word))
		*word = TRACEPROBE_STRING_UNREADABLE;
	else
		*word = string_measure(sized[0], sized[1], is_sized || size >= 0);
	return sized[0];
}

/* Global, so that the verifier checks it once and not for each value. */
__noinline int value_read(struct hit *hit, const struct site_spec *spec, __u64 index)
{
	__u64 word, size = -1, size_at, string = 0;
	const struct operand *operand;
	bool is_read;

	if (!hit || !spec || index >= RECORD_MAX_VALUES)
		return 0;
	operand = &spec->operands[index];
	is_read = operand_read(hit, operand, &word);
	if (TRACEPROBE_VALUE_IS_STRING(operand->type)) {
		size_at = (__u64)operand->length - 1;
		barrier_var(size_at);
		if (size_at < RECORD_MAX_VALUES) {
			is_read &= operand_read(hit, &spec->operands[size_at], &size);
			size = (__u32)size;
		}
		/* Text of no length is empty even at address 0, as Go's is. */
		if (size)
			string = string_prepare(&word, operand->type, size);
		else
			word = 0;
		if (operand->array_size && operand->array_size != OPERAND_ENDLESS_ARRAY &&
		    (word & TRACEPROBE_STRING_SIZE_MASK) >= operand->array_size)
			word = operand->array_size;
		hit->record.stamp.head.size += word & TRACEPROBE_STRING_SIZE_MASK;
	}
	hit->record.stamp.head.flags |= !is_read << index;
	hit->record.values[index] = word;
	hit->strings[index] = string;
	return 0;
}

/* Fills in the values and the record's size. A context cannot be indexed, so it is copied first. */
static __always_inline void hit_read(struct hit *hit, const __u64 *registers,
				     const struct site_spec *spec)
{
	if (!spec->count)
		return;
#pragma unroll
	for (int i = 0; i < REGISTER_COUNT; i++)
		hit->registers[i] = READ_ONCE(registers[i]);
	hit->record.stamp.head.size += spec->count * sizeof(__u64);
	for (__u32 i = 0; i < RECORD_MAX_VALUES && i < spec->count; i++)
		value_read(hit, spec, i);
}

struct copy {
	struct bpf_dynptr *to;
	__u64 from;
	__u32 offset;
	__u32 size;
	long failure;
};

static long copy_step(__u32 round, struct copy *copy)
{
	__u64 done = (__u64)round * COPY_STEP, size = copy->size - done;
	void *to = bpf_dynptr_data(copy->to, copy->offset + done, COPY_STEP);

	if (size > COPY_STEP)
		size = COPY_STEP;
	copy->failure = to ? bpf_copy_from_user(to, size, (void *)(copy->from + done)) : -1;
	return copy->failure != 0;
}

/*
 * Writes the record and its strings to `slot`, which has COPY_STEP bytes to spare. A string that
 * fails halfway keeps its place, and is marked as unreadable.
 */
static __always_inline void hit_write(struct hit *hit, __u32 count, struct bpf_dynptr *slot)
{
	__u64 fixed = sizeof(hit->record.stamp) + count * sizeof(__u64);
	struct copy copy = { .to = slot, .offset = fixed };

	for (__u32 i = 0; i < RECORD_MAX_VALUES && i < count; i++) {
		if (!hit->strings[i])
			continue;
		copy.from = hit->strings[i];
		copy.size = hit->record.values[i] & TRACEPROBE_STRING_SIZE_MASK;
		copy.failure = 0;
		bpf_loop((copy.size + COPY_STEP - 1) / COPY_STEP, copy_step, &copy, 0);
		hit->record.stamp.head.flags |= ((__u64)copy.failure >> 63) << i;
		copy.offset += copy.size;
	}
	barrier_var(fixed);
	if (fixed <= sizeof(hit->record))
		bpf_dynptr_write(slot, 0, &hit->record, fixed, 0);
}
