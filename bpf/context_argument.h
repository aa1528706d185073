/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Turns the arguments of a system call into fields, by the collector's table. No data is read. */
#pragma once

#include "context_descriptor.h"

#define AT_FDCWD (-100)
#define TIMER_ABSTIME 1
#define FUTEX_COMMAND_MASK 0x7f
#define MOST_IOVECS 64

/* An argument, with those on either side. */
struct argument {
	__u64 before, value, after;
	__u64 task;
	struct call_argument spec;
	bool has_memory; /* the task is the current one */
};

static __always_inline int field_add_number(struct call_fields *fields, __u8 key, __u8 form,
					    __u64 number)
{
	__u8 *bytes = field_space(fields);

	if (!bytes)
		return 0;
	*(__u64 *)bytes = number;
	return field_end(fields, bytes, key, form, sizeof(number));
}

static __always_inline __u32 longest_text(void)
{
	return settings.max_string < CALL_MAX_TEXT ? settings.max_string : CALL_MAX_TEXT;
}

/* `copied` is what a helper for strings has returned, that was given room for one byte too many. */
static __always_inline int field_end_text(struct call_fields *fields, __u8 *bytes, __u8 key,
					  long copied)
{
	if (copied <= 0)
		return field_end(fields, bytes, key, RECORD_FORM_UNREADABLE, 0) + 1;
	if (copied - 1 > longest_text())
		return field_end(fields, bytes, key, RECORD_FORM_CUT_TEXT, longest_text());
	return field_end(fields, bytes, key, RECORD_FORM_TEXT, copied - 1);
}

__noinline int field_add_sockaddr(struct call_fields *fields, __u64 address, __u32 given_size)
{
	__u64 size = given_size < LONGEST_SOCKADDR ? given_size : LONGEST_SOCKADDR;
	__u8 *bytes = field_space(fields);

	barrier_var(size);
	if (!bytes || !address || size < sizeof(__u16) || size > LONGEST_SOCKADDR)
		return 0;
	if (bpf_probe_read_user(bytes, size, (void *)address))
		return field_end(fields, bytes, RECORD_KEY_ADDRESS, RECORD_FORM_UNREADABLE, 0) + 1;
	return field_end(fields, bytes, RECORD_KEY_ADDRESS, RECORD_FORM_SOCKADDR, size);
}

__noinline int field_add_total_size(struct call_fields *fields, __u64 address, __u64 count)
{
	__u64 *iovecs = (__u64 *)field_space(fields), total = 0;

	if (!iovecs || count > MOST_IOVECS)
		return 0;
	barrier_var(count);
	if (bpf_probe_read_user(iovecs, count * 16, (void *)address))
		return 0;
#pragma nounroll
	for (__u32 i = 0; i < MOST_IOVECS && i < count; i++)
		total += iovecs[2 * i + 1];
	return field_add_number(fields, RECORD_KEY_SIZE, RECORD_FORM_INT, total);
}

static __always_inline int field_add_fd(struct call_fields *fields, const struct argument *argument,
					__s32 fd)
{
	field_add_number(fields, argument->spec.key, RECORD_FORM_INT, fd);
	field_add_target(fields, argument->spec.key + 1, argument->task, fd);
	return 0;
}

static __always_inline int field_add_pointed(struct call_fields *fields,
					     const struct argument *argument)
{
	void *from = (void *)argument->value;
	__u8 *bytes = field_space(fields), key = argument->spec.key, type = argument->spec.type;
	__u64 words[4] = { 0 };

	if (!bytes || !from || !argument->has_memory)
		return 0;
	if (type == CALL_PATH)
		return field_end_text(fields, bytes, key,
				      bpf_probe_read_user_str(bytes, longest_text() + 2, from));
	if (type == CALL_SOCKADDR)
		return field_add_sockaddr(fields, argument->value, argument->after);
	if (type == CALL_IOVECS)
		return field_add_total_size(fields, argument->value, argument->after);
	if (type == CALL_SOCKADDR_OUT && !bpf_probe_read_user(words, 4, (void *)argument->after))
		return field_add_sockaddr(fields, argument->value, words[0]);
	if (type == CALL_POLL_FDS && argument->after == 1 && !bpf_probe_read_user(words, 4, from))
		return field_add_fd(fields, argument, words[0]);
	if (type == CALL_MSGHDR && !bpf_probe_read_user(words, sizeof(words), from)) {
		field_add_total_size(fields, words[2], words[3]);
		return key == RECORD_KEY_ADDRESS ? field_add_sockaddr(fields, words[0], words[1])
						 : 0;
	}
	if ((type == CALL_TIMESPEC ||
	     (type == CALL_CLOCK_TIME && !(argument->before & TIMER_ABSTIME))) &&
	    !bpf_probe_read_user(words, 16, from) && words[0] < 1ULL << 33)
		field_add_number(fields, key, RECORD_FORM_INT, words[0] * 1000000000 + words[1]);
	return 0;
}

/* Not 0 if its memory was not paged in. The call itself will have seen to that by its end. */
__noinline int field_add(struct call_fields *fields, const struct argument *argument)
{
	__s64 narrow;
	__u8 key;

	if (!fields || !argument)
		return 0;
	narrow = (__s32)argument->value;
	key = argument->spec.key;
	switch (argument->spec.type) {
	case CALL_INT:
		return field_add_number(fields, key, RECORD_FORM_INT, narrow);
	case CALL_LONG:
		return field_add_number(fields, key, RECORD_FORM_INT, argument->value);
	case CALL_POINTER:
		return field_add_number(fields, key, RECORD_FORM_POINTER, argument->value);
	case CALL_FUTEX_OP:
		return field_add_number(fields, key, RECORD_FORM_INT, narrow & FUTEX_COMMAND_MASK);
	case CALL_MILLISECONDS:
		return narrow < 0
			       ? 0
			       : field_add_number(fields, key, RECORD_FORM_INT, narrow * 1000000);
	case CALL_DIRECTORY_FD:
		return narrow == AT_FDCWD ? 0 : field_add_fd(fields, argument, narrow);
	case CALL_FD:
		return field_add_fd(fields, argument, narrow);
	case CALL_ACCEPTED:
		return field_add_target(fields, key, argument->task, argument->value);
	default:
		return field_add_pointed(fields, argument);
	}
}

/* A call in progress. */
struct call_values {
	__u64 words[1 + CALL_ARGUMENTS + 1]; /* so that each has a neighbour on either side */
	__u64 task;
	__u32 number;
	__u8 pending; /* a bit for each argument that is still to be read */
	bool has_memory;
};

static __always_inline void call_values_fill(struct call_values *call, struct task_struct *task,
					     __u32 number, const __u64 *registers)
{
	__u64 arguments[] = SAVED_ARGUMENTS(registers);

	__builtin_memcpy(call->words + 1, arguments, sizeof(arguments));
	call->task = pointer_number(task);
	call->number = number;
	call->pending = (1 << CALL_ARGUMENTS) - 1;
	call->has_memory = true;
}

/* Adds one argument if it is pending. `result` is negative until the call has succeeded. */
__noinline int argument_add(struct call_fields *fields, struct call_values *call, __u64 index,
			    __s64 result)
{
	struct argument argument;

	if (!call || index >= CALL_ARGUMENTS || !(call->pending >> index & 1))
		return 0;
	argument = (struct argument){
		call->words[index],
		call->words[index + 1],
		call->words[index + 2],
		call->task,
		control.context.calls[call->number % CONTROL_MAX_CALLS].arguments[index],
		call->has_memory,
	};
	if (argument.spec.type == CALL_ACCEPTED)
		argument.value = result;
	if (argument.spec.type >= CALL_FIRST_OUTPUT && argument.value && result < 0)
		return 0;
	if (argument.spec.type == CALL_IGNORED || !field_add(fields, &argument))
		call->pending &= ~(1 << index);
	return 0;
}

static __always_inline void arguments_add(struct call_fields *fields, struct call_values *call,
					  __s64 result)
{
	for (__u32 i = 0; i < CALL_ARGUMENTS; i++)
		argument_add(fields, call, i, result);
}
