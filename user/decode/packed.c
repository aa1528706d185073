/*
 * Numbers are LEB128 varints, and a text is its size and then its bytes. In order:
 *
 *	kind, flags, hits, site id, time, duration, id, category, name, in version 1 the thread,
 *	argument count, each argument's key, type and value,
 *	for an async span: the end's argument count and thread,
 *	for a thread state, sample or wait: state, CPU + 1, waker, frame count, frames,
 *	for a wait: the waker's pid, name, frame count and frames,
 *	if any is there: a byte of `enum extra`, and those that it names, with ids as plain bytes.
 *
 * A thread is its pid, tid, revision, name and process name; packed apart, it goes on with its
 * cgroup and container id.
 */
#include "decode/packed.h"

#include <math.h>
#include <sys/param.h>

#include "decode/notice.h"
#include "decode/span_ids.h"
#include "support/text.h"

#define VARINT_MAX ((size_t)10)
#define VARINT32_MAX ((size_t)5) /* of a 32-bit number, or a text's size */

enum extra {
	EXTRA_SPAN = 1,	  /* the span's id, and its duration less its self time */
	EXTRA_PARENT = 2, /* the parent's id */
	EXTRA_TRACE = 4,  /* the trace's id, unless it is zeros or follows from the span's */
	EXTRA_DEPTH = 8,
	EXTRA_TRACK = 16,
};

static bool has_kernel_fields(enum traceprobe_event_kind kind)
{
	return kind == TRACEPROBE_EVENT_THREAD_STATE || kind == TRACEPROBE_EVENT_SAMPLE ||
	       kind == TRACEPROBE_EVENT_WAIT;
}

size_t packed_thread_bound(const struct traceprobe_thread *thread)
{
	return VARINT_MAX + 6 * VARINT32_MAX + thread->name.size + thread->process_name.size +
	       thread->cgroup.size + thread->container_id.size;
}

static size_t frames_bound(const struct traceprobe_text *frames, uint32_t count)
{
	size_t size = 4 * VARINT32_MAX; /* with the fields before them */

	for (uint32_t i = 0; i < count; i++)
		size += VARINT_MAX + frames[i].size;
	return size;
}

size_t packed_bound(const struct traceprobe_event *event)
{
	size_t size = 4 * VARINT_MAX + 10 * VARINT32_MAX + offsetof(struct span_ids, depth) +
		      event->category.size + event->name.size + event->track.size;

	for (uint32_t i = 0; i < event->arg_count; i++)
		size += VARINT32_MAX + 1 + VARINT_MAX + event->args[i].key.size +
			(arg_has_text(&event->args[i]) ? event->args[i].value.text.size : 0);
	if (event->kind == TRACEPROBE_EVENT_ASYNC_SPAN)
		size += VARINT32_MAX + packed_thread_bound(event->end_thread);
	if (has_kernel_fields(event->kind))
		size += frames_bound(event->frames, event->frame_count);
	if (event->kind == TRACEPROBE_EVENT_WAIT)
		size += event->waker_name.size +
			frames_bound(event->waker_frames, event->waker_frame_count);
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

size_t packed_thread_write(const struct traceprobe_thread *thread, void *buffer)
{
	uint8_t *to = put_text(put_thread(buffer, thread), thread->cgroup);

	return (size_t)(put_text(to, thread->container_id) - (uint8_t *)buffer);
}

static uint8_t *put_frames(uint8_t *to, const struct traceprobe_text *frames, uint32_t count)
{
	count = MIN(count, PACKED_MAX_FRAMES);
	to = put_number(to, count);
	for (uint32_t i = 0; i < count; i++)
		to = put_text(to, frames[i]);
	return to;
}

static uint8_t *put_kernel_fields(uint8_t *to, const struct traceprobe_event *event)
{
	to = put_number(to, event->state);
	to = put_number(to, (uint32_t)event->cpu + 1);
	to = put_number(to, (uint32_t)event->waker_tid);
	to = put_frames(to, event->frames, event->frame_count);
	if (event->kind != TRACEPROBE_EVENT_WAIT)
		return to;
	to = put_text(put_number(to, (uint32_t)event->waker_pid), event->waker_name);
	return put_frames(to, event->waker_frames, event->waker_frame_count);
}

static uint8_t *put_extras(uint8_t *start, const struct traceprobe_event *event)
{
	uint8_t implied[sizeof(event->trace_id)], *to = start + 1, extras = 0;

	if (event->span_id) {
		extras |= EXTRA_SPAN;
		to = mempcpy(to, &event->span_id, sizeof(event->span_id));
		to = put_number(to, event->duration_ns - MIN(event->self_ns, event->duration_ns));
	}
	if (event->parent_id) {
		extras |= EXTRA_PARENT;
		to = mempcpy(to, &event->parent_id, sizeof(event->parent_id));
	}
	trace_id_of_root(implied, event->span_id);
	if (memcmp(implied, event->trace_id, sizeof(implied)) != 0) {
		extras |= EXTRA_TRACE;
		to = mempcpy(to, event->trace_id, sizeof(event->trace_id));
	}
	if (event->depth) {
		extras |= EXTRA_DEPTH;
		to = put_number(to, event->depth);
	}
	if (event->track.size) {
		extras |= EXTRA_TRACK;
		to = put_text(to, event->track);
	}
	*start = extras;
	return extras ? to : start;
}

size_t packed_write(const struct traceprobe_event *event, bool omits_names, void *buffer)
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
	to = put_text(to, omits_names ? TEXT("") : event->category);
	to = put_text(to, omits_names ? TEXT("") : event->name);
	to = put_number(to, arg_count);
	for (uint32_t i = 0; i < arg_count; i++) {
		const struct traceprobe_arg *arg = &event->args[i];

		to = put_number(put_text(to, omits_names ? TEXT("") : arg->key), arg->type);
		to = arg_has_text(arg) ? put_text(to, arg->value.text)
				       : put_number(to, arg->value.u);
	}
	if (event->kind == TRACEPROBE_EVENT_ASYNC_SPAN)
		to = put_thread(put_number(to, MIN(event->end_arg_count, arg_count)),
				event->end_thread);
	if (has_kernel_fields(event->kind))
		to = put_kernel_fields(to, event);
	return (size_t)(put_extras(to, event) - (uint8_t *)buffer);
}

/* After a fault `bad` stays set, and what is read is harmless. */
struct cursor {
	const uint8_t *at, *end;
	bool bad;
};

static inline uint64_t get_number(struct cursor *from, uint64_t largest)
{
	uint64_t number = 0;

	if (from->at < from->end && *from->at < 0x80 && *from->at <= largest)
		return *from->at++;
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

static inline struct traceprobe_text get_text(struct cursor *from)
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
	thread->cgroup = thread->container_id = TEXT("");
	from->bad |= !thread->revision;
	return thread;
}

bool packed_thread_read(const void *bytes, size_t size, struct traceprobe_thread *out)
{
	struct cursor from = { bytes, (const uint8_t *)bytes + size, false };

	get_thread(&from, out);
	out->cgroup = get_text(&from);
	out->container_id = get_text(&from);
	return !from.bad && from.at == from.end;
}

static bool is_counter_value(const struct traceprobe_arg *arg)
{
	if (arg->type == TRACEPROBE_TYPE_FLOAT || arg->type == TRACEPROBE_TYPE_DOUBLE)
		return isfinite(arg->value.d);
	return arg->type <= TRACEPROBE_TYPE_BOOL;
}

static inline void get_args(struct cursor *from, struct unpacked *out)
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

static uint32_t get_frames(struct cursor *from, struct traceprobe_text *frames)
{
	uint32_t count = (uint32_t)get_number(from, PACKED_MAX_FRAMES);

	for (uint32_t i = 0; i < count; i++)
		frames[i] = get_text(from);
	return count;
}

/* Takes the cursor by value, which lets that of the usual event stay in registers. */
static struct cursor get_rare_fields(struct cursor from, struct unpacked *out)
{
	struct traceprobe_event *event = &out->event;

	if (event->kind == TRACEPROBE_EVENT_ASYNC_SPAN) {
		event->end_arg_count = (uint32_t)get_number(&from, event->arg_count);
		event->end_thread = get_thread(&from, &out->end_thread);
		out->end_thread.cgroup = event->thread->cgroup;
		out->end_thread.container_id = event->thread->container_id;
		return from;
	}
	event->state = get_number(&from, TRACEPROBE_THREAD_BLOCKED);
	event->cpu = (int32_t)get_number(&from, INT32_MAX) - 1;
	event->waker_tid = (int32_t)get_number(&from, UINT32_MAX);
	event->frames = out->frames;
	event->frame_count = get_frames(&from, out->frames);
	if (event->kind == TRACEPROBE_EVENT_WAIT) {
		event->waker_pid = (int32_t)get_number(&from, UINT32_MAX);
		event->waker_name = get_text(&from);
		event->waker_frames = out->waker_frames;
		event->waker_frame_count = get_frames(&from, out->waker_frames);
	}
	return from;
}

static inline void get_bytes(struct cursor *from, void *to, size_t size)
{
	from->bad |= size > (size_t)(from->end - from->at);
	if (from->bad)
		return;
	memcpy(to, from->at, size);
	from->at += size;
}

static inline void get_extras(struct cursor *from, struct traceprobe_event *event)
{
	unsigned extras = from->at < from->end ? *from->at++ : 0;

	if (extras & EXTRA_SPAN) {
		get_bytes(from, &event->span_id, sizeof(event->span_id));
		event->self_ns = event->duration_ns - get_number(from, event->duration_ns);
		trace_id_of_root(event->trace_id, event->span_id);
	}
	if (extras & EXTRA_PARENT)
		get_bytes(from, &event->parent_id, sizeof(event->parent_id));
	if (extras & EXTRA_TRACE)
		get_bytes(from, event->trace_id, sizeof(event->trace_id));
	if (extras & EXTRA_DEPTH)
		event->depth = (uint32_t)get_number(from, UINT16_MAX);
	if (extras & EXTRA_TRACK)
		event->track = get_text(from);
}

bool packed_read(const void *bytes, size_t size, const struct traceprobe_thread *thread,
		 struct unpacked *out)
{
	static const struct traceprobe_event blank = { .track = { "", 0 },
						       .waker_name = { "", 0 } };
	struct cursor from = { bytes, (const uint8_t *)bytes + size, false };
	struct traceprobe_event *event = &out->event;

	*event = blank;
	event->kind = get_number(&from, TRACEPROBE_EVENT_WAIT);
	event->flags = (uint32_t)get_number(&from, UINT32_MAX) & ~TRACEPROBE_EVENT_REGULAR;
	event->hits = (uint32_t)get_number(&from, UINT16_MAX);
	out->site_id = (uint32_t)get_number(&from, UINT32_MAX);
	event->time_ns = get_number(&from, INT64_MAX);
	event->duration_ns = get_number(&from, INT64_MAX - event->time_ns);
	event->id = get_number(&from, UINT64_MAX);
	event->category = get_text(&from);
	event->name = get_text(&from);
	if (event->flags & TRACEPROBE_EVENT_NOTICE)
		event->notice = notice_named(event->name);
	event->thread = thread;
	if (!thread) {
		struct cursor own = from;

		event->thread = get_thread(&own, &out->thread);
		from = own;
	}
	get_args(&from, out);
	if (event->kind == TRACEPROBE_EVENT_ASYNC_SPAN || has_kernel_fields(event->kind))
		from = get_rare_fields(from, out);
	get_extras(&from, event);
	return !from.bad && from.at == from.end;
}

bool packed_set_site(struct unpacked *out, const struct traceprobe_site *site, bool omits_names)
{
	struct traceprobe_event *event = &out->event;

	event->site = site;
	if (!omits_names)
		return true;
	if (!site || event->arg_count != site->arg_count)
		return false;
	event->flags |= TRACEPROBE_EVENT_REGULAR;
	event->category = text_of(site->category);
	event->name = text_of(site->name);
	for (uint32_t i = 0; i < event->arg_count; i++)
		out->args[i].key = text_of(site->arg_keys[i]);
	return true;
}
