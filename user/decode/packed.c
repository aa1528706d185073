/*
 * Numbers are LEB128 varints, and a text is its size and then its bytes. In order:
 *
 *	kind, flags, hits, site id, time, duration, id, category, name, thread,
 *	argument count, each argument's key, type and value,
 *	for an async span: the end's argument count and thread,
 *	for a thread state or sample: state, CPU + 1, waker, frame count, frames.
 */
#include "decode/packed.h"

#include <math.h>
#include <sys/param.h>

#include "decode/notice.h"
#include "support/text.h"

#define VARINT_MAX ((size_t)10)

static bool has_kernel_fields(enum traceprobe_event_kind kind)
{
	return kind == TRACEPROBE_EVENT_THREAD_STATE || kind == TRACEPROBE_EVENT_SAMPLE;
}

static size_t thread_bound(const struct traceprobe_thread *thread)
{
	return 5 * VARINT_MAX + thread->name.size + thread->process_name.size;
}

size_t packed_bound(const struct traceprobe_event *event)
{
	size_t size = 16 * VARINT_MAX + event->category.size + event->name.size +
		      thread_bound(event->thread);

	for (const struct traceprobe_arg *arg = event->args; arg < event->args + event->arg_count;
	     arg++)
		size += 3 * VARINT_MAX + arg->key.size +
			(arg_has_text(arg) ? arg->value.text.size : 0);
	if (event->kind == TRACEPROBE_EVENT_ASYNC_SPAN)
		size += thread_bound(event->end_thread);
	if (has_kernel_fields(event->kind))
		for (uint32_t i = 0; i < event->frame_count; i++)
			size += VARINT_MAX + event->frames[i].size;
	return size;
}

static inline uint8_t *put_number(uint8_t *to, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		*to++ = (uint8_t)(number | 0x80);
	*to++ = (uint8_t)number;
	return to;
}

static inline uint8_t *put_text(uint8_t *to, struct traceprobe_text text)
{
	to = put_number(to, text.size);
	return text.size ? mempcpy(to, text.data, text.size) : to;
}

static uint8_t *put_thread(uint8_t *to, const struct traceprobe_thread *thread)
{
	to = put_number(to, (uint32_t)thread->pid);
	to = put_number(to, (uint32_t)thread->tid);
	to = put_number(to, thread->revision);
	return put_text(put_text(to, thread->name), thread->process_name);
}

size_t packed_write(const struct traceprobe_event *event, void *buffer)
{
	uint32_t arg_count = MIN(event->arg_count, PACKED_MAX_ARGS);
	uint8_t *to = buffer;

	to = put_number(to, event->kind);
	to = put_number(to, event->flags);
	to = put_number(to, event->hits);
	to = put_number(to, event->site ? event->site->id : 0);
	to = put_number(to, event->time_ns);
	to = put_number(to, event->duration_ns);
	to = put_number(to, event->id);
	to = put_text(put_text(to, event->category), event->name);
	to = put_number(put_thread(to, event->thread), arg_count);
	for (uint32_t i = 0; i < arg_count; i++) {
		const struct traceprobe_arg *arg = &event->args[i];

		to = put_number(put_text(to, arg->key), arg->type);
		to = arg_has_text(arg) ? put_text(to, arg->value.text)
				       : put_number(to, arg->value.u);
	}
	if (event->kind == TRACEPROBE_EVENT_ASYNC_SPAN)
		to = put_thread(put_number(to, MIN(event->end_arg_count, arg_count)),
				event->end_thread);
	if (has_kernel_fields(event->kind)) {
		uint32_t frame_count = MIN(event->frame_count, PACKED_MAX_FRAMES);

		to = put_number(to, event->state);
		to = put_number(to, (uint32_t)event->cpu + 1);
		to = put_number(put_number(to, (uint32_t)event->waker_tid), frame_count);
		for (uint32_t i = 0; i < frame_count; i++)
			to = put_text(to, event->frames[i]);
	}
	return (size_t)(to - (uint8_t *)buffer);
}

/* After a fault `bad` stays set, and what is read is harmless. */
struct cursor {
	const uint8_t *at, *end;
	bool bad;
};

static uint64_t get_number(struct cursor *from, uint64_t largest)
{
	uint64_t number = 0;

	for (unsigned shift = 0; shift < 64 && from->at < from->end; shift += 7) {
		uint8_t byte = *from->at++;

		number |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80 && number <= largest)
			return number;
		if (byte < 0x80)
			break;
	}
	from->bad = true;
	return 0;
}

static struct traceprobe_text get_text(struct cursor *from)
{
	size_t size = get_number(from, UINT32_MAX);

	if (size > (size_t)(from->end - from->at)) {
		from->bad = true;
		return TEXT("");
	}
	from->at += size;
	return (struct traceprobe_text){ (const char *)from->at - size, size };
}

static const struct traceprobe_thread *get_thread(struct cursor *from,
						  struct traceprobe_thread *thread)
{
	thread->pid = (int32_t)get_number(from, UINT32_MAX);
	thread->tid = (int32_t)get_number(from, UINT32_MAX);
	thread->revision = get_number(from, UINT64_MAX);
	thread->name = get_text(from);
	thread->process_name = get_text(from);
	from->bad |= !thread->revision;
	return thread;
}

static bool is_counter_value(const struct traceprobe_arg *arg)
{
	if (arg->type == TRACEPROBE_TYPE_FLOAT || arg->type == TRACEPROBE_TYPE_DOUBLE)
		return isfinite(arg->value.d);
	return arg->type <= TRACEPROBE_TYPE_BOOL;
}

static void get_args(struct cursor *from, struct unpacked *out)
{
	out->event.args = out->args;
	out->event.arg_count = (uint32_t)get_number(from, PACKED_MAX_ARGS);
	for (struct traceprobe_arg *arg = out->args; arg < out->args + out->event.arg_count;
	     arg++) {
		arg->key = get_text(from);
		arg->type = get_number(from, TRACEPROBE_TYPE_JSON);
		if (arg_has_text(arg))
			arg->value.text = get_text(from);
		else
			arg->value.u = get_number(from, UINT64_MAX);
	}
	if (out->event.kind == TRACEPROBE_EVENT_COUNTER)
		from->bad |= out->event.arg_count != 1 || !is_counter_value(out->args);
}

bool packed_read(const void *bytes, size_t size, struct unpacked *out, uint32_t *site_id)
{
	struct cursor from = { bytes, (const uint8_t *)bytes + size, false };
	struct traceprobe_event *event = &out->event;

	*event = (struct traceprobe_event){ .kind = get_number(&from, TRACEPROBE_EVENT_RENAME) };
	event->flags = (uint32_t)get_number(&from, UINT32_MAX) & ~TRACEPROBE_EVENT_REGULAR;
	event->hits = (uint32_t)get_number(&from, UINT16_MAX);
	*site_id = (uint32_t)get_number(&from, UINT32_MAX);
	event->time_ns = get_number(&from, INT64_MAX);
	event->duration_ns = get_number(&from, INT64_MAX - event->time_ns);
	event->id = get_number(&from, UINT64_MAX);
	event->category = get_text(&from);
	event->name = get_text(&from);
	if (event->flags & TRACEPROBE_EVENT_NOTICE)
		event->notice = notice_named(event->name);
	event->thread = get_thread(&from, &out->thread);
	get_args(&from, out);
	if (event->kind == TRACEPROBE_EVENT_ASYNC_SPAN) {
		event->end_arg_count = (uint32_t)get_number(&from, event->arg_count);
		event->end_thread = get_thread(&from, &out->end_thread);
	}
	if (has_kernel_fields(event->kind)) {
		event->state = get_number(&from, TRACEPROBE_THREAD_BLOCKED);
		event->cpu = (int32_t)get_number(&from, INT32_MAX) - 1;
		event->waker_tid = (int32_t)get_number(&from, UINT32_MAX);
		event->frames = out->frames;
		event->frame_count = (uint32_t)get_number(&from, PACKED_MAX_FRAMES);
		for (uint32_t i = 0; i < event->frame_count; i++)
			out->frames[i] = get_text(&from);
	}
	return !from.bad && from.at == from.end;
}
