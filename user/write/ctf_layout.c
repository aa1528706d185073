#include "write/ctf_layout.h"

#include <ctype.h>

#include "support/clock.h"
#include "write/bytes.h"
#include "write/content.h"
#include "write/number.h"
#include "write/stream.h"

#define PACKET_MAGIC 0xc1fc1fc1
#define UUID_SIZE 36

/* The metadata's names for arguments' types. All the rest are strings. */
static const char *const type_names[] = {
	[TRACEPROBE_TYPE_INT] = "i64",	     [TRACEPROBE_TYPE_UINT] = "u64",
	[TRACEPROBE_TYPE_BOOL] = "u8",	     [TRACEPROBE_TYPE_FLOAT] = "f32",
	[TRACEPROBE_TYPE_DOUBLE] = "f64",    [TRACEPROBE_TYPE_POINTER] = "x64",
	[TRACEPROBE_TYPE_STRING] = "string",
};

static enum traceprobe_type field_type(const struct traceprobe_arg *arg)
{
	return arg->type < TRACEPROBE_TYPE_STRING ? arg->type : TRACEPROBE_TYPE_STRING;
}

/* The inside of a string literal. Readers print names as they are, so controls become "?". */
static char *put_literal(char *at, struct traceprobe_text text)
{
	/* Valid UTF-8 takes at most 3 bytes for 1, and is put where the escapes cannot reach it. */
	char *from = at + 3 * text.size, *end = escape_put(from, text, ESCAPE_BINARY);

	while (from < end) {
		uint8_t byte = (uint8_t)*from++;

		if (byte == '"' || byte == '\\')
			*at++ = '\\';
		*at++ = (char)(byte < ' ' || byte == 0x7f ? '?' : byte);
	}
	return at;
}

static bool is_uuid(const char *text)
{
	for (size_t i = 0; i < UUID_SIZE; i++)
		if (i == 8 || i == 13 || i == 18 || i == 23 ? text[i] != '-'
							    : !isxdigit((uint8_t)text[i]))
			return false;
	return true;
}

/* LTTng's clock: CLOCK_MONOTONIC, known by the boot's id, and offset to the epoch. */
static char *declare_clock(char *at, const struct trace_summary *summary)
{
	uint64_t offset_ns = summary->origin_wall_ns > summary->origin_ns
				     ? summary->origin_wall_ns - summary->origin_ns
				     : 0;

	at = PUT(at, "clock {\n\tname = monotonic;\n\tfreq = 1000000000;\n\tabsolute = true;\n");
	if (is_uuid(summary->boot_id))
		at = PUT(put_bytes(PUT(at, "\tuuid = \""), summary->boot_id, UUID_SIZE), "\";\n");
	at = number_put_unsigned(PUT(at, "\toffset_s = "), offset_ns / NS_PER_S);
	at = number_put_unsigned(PUT(at, ";\n\toffset = "), offset_ns % NS_PER_S);
	return PUT(at, ";\n};\n");
}

char *ctf_declare_trace(char *at, const struct trace_summary *summary)
{
	at = PUT(at,
		 "/* CTF 1.8 */\n"
		 "typealias integer { size = 8; align = 8; } := u8;\n"
		 "typealias integer { size = 32; align = 8; } := u32;\n"
		 "typealias integer { size = 64; align = 8; } := u64;\n"
		 "typealias integer { size = 64; align = 8; base = 16; } := x64;\n"
		 "typealias integer { size = 32; align = 8; signed = true; } := i32;\n"
		 "typealias integer { size = 64; align = 8; signed = true; } := i64;\n"
		 "typealias floating_point { exp_dig = 8; mant_dig = 24; align = 8; } := f32;\n"
		 "typealias floating_point { exp_dig = 11; mant_dig = 53; align = 8; } := f64;\n"
		 "trace {\n\tmajor = 1;\n\tminor = 8;\n\tbyte_order = le;\n"
		 "\tpacket.header := struct { u32 magic; };\n};\n");
	at = PUT(declare_clock(at, summary),
		 "typealias integer { size = 64; align = 8; map = clock.monotonic.value; } := ns;\n"
		 "stream {\n\tpacket.context := struct {\n"
		 "\t\tns timestamp_begin; ns timestamp_end; u64 content_size; u64 packet_size;\n"
		 "\t};\n\tevent.header := struct { u32 id; ns timestamp; };\n"
		 "\tevent.context := struct {\n\t\ti32 _vpid; i32 _vtid; string _procname;\n"
		 "\t\tenum : u8 { ");
	for (enum traceprobe_event_kind kind = 0; kind <= TRACEPROBE_EVENT_WAIT; kind++)
		at = PUT(put_text(PUT(at, "\""), text_of(content_kind_name(kind))), "\", ");
	return PUT(at, "} _kind;\n\t\tu64 _start_ns;\n\t};\n};\n");
}

void ctf_put_packet_header(char *at, size_t size, uint64_t first_ns, uint64_t last_ns)
{
	at = put_little_endian(at, PACKET_MAGIC, 4);
	at = put_little_endian(put_little_endian(at, first_ns, 8), last_ns, 8);
	put_little_endian(put_little_endian(at, size * 8, 8), size * 8, 8);
}

static char *declare_number(char *at, const char *name, uint64_t value)
{
	at = PUT(put_text(PUT(at, "\t"), text_of(name)), " = ");
	return PUT(number_put_unsigned(at, value < INT64_MAX ? value : INT64_MAX), ";\n");
}

char *ctf_declare_summary(char *at, const struct trace_summary *summary, bool last)
{
	char *start = at;

	at = PUT(at, "env {\n\ttracer_name = \"traceprobe\";\n"
		     "\ttracer_version = \"" TRACEPROBE_VERSION "\";\n\thostname = \"");
	at = PUT(put_literal(at, content_host(summary)), "\";\n");
	at = declare_number(at, "clock_origin_ns", summary->origin_ns);
	at = declare_number(at, "min_duration_ns", summary->min_duration_ns);
	at = declare_number(at, "sample", summary->sample);
	at = declare_number(at, "events", summary->events);
	at = declare_number(at, "lost", summary->lost);
	at = declare_number(at, "unmatched_ends", summary->unmatched_ends);
	at = declare_number(at, "non_finite", summary->non_finite);
	at = declare_number(at, "uncertain_gaps", summary->uncertain_gaps);
	at = declare_number(at, "unknown_events", summary->unknown_events);
	return stream_pad(start, PUT(at, "};\n"), last);
}

/*
 * A key as an identifier and its semicolon. Readers drop the underscore in front, which keeps it
 * from being a keyword. If one of the `earlier` fields has come out the same, it gets its position.
 */
static char *declare_field(char *at, const char *earlier, struct traceprobe_text key,
			   uint32_t index)
{
	char *name = at;

	at = PUT(at, " _");
	for (size_t i = 0; i < key.size; i++)
		*at++ = isascii(key.data[i]) && isalnum(key.data[i]) ? key.data[i] : '_';
	if (!key.size)
		at = PUT(at, "arg");
	while (memmem(earlier, (size_t)(name - earlier), name, (size_t)(PUT(at, ";") - name)))
		at = number_put_unsigned(PUT(at, "_"), index);
	return at + 1;
}

char *ctf_declare_class(char *at, const struct traceprobe_event *event)
{
	const char *fields;

	at = put_literal(PUT(at, "\tname = \""), event->category);
	at = put_literal(PUT(at, ":"), event->kind == TRACEPROBE_EVENT_SAMPLE
					       ? TEXT("sample")
					       : content_name(event));
	at = PUT(at, "\";\n");
	if (content_has_duration(event) || content_has_id(event) || content_has_cpu(event)) {
		at = PUT(at, "\tcontext := struct {");
		if (content_has_duration(event))
			at = PUT(at, " u64 _duration_ns; u8 _" UNFINISHED_KEY ";");
		if (content_has_id(event))
			at = PUT(at, " x64 _id;");
		if (content_has_cpu(event))
			at = PUT(at, " i32 _cpu;");
		if (event->kind == TRACEPROBE_EVENT_THREAD_STATE)
			at = PUT(at, " i32 _waker_tid;");
		at = PUT(at, " };\n");
	}
	fields = at = PUT(at, "\tfields := struct {");
	/* babeltrace2 2.0 aborts on a sequence in an event's context. */
	if (content_has_stack(event))
		at = PUT(at, " u32 _depth; string _stack[_depth];");
	if (event->kind == TRACEPROBE_EVENT_WAIT)
		at = PUT(at, " u32 _waker_depth; string _waker_stack[_waker_depth];");
	for (uint32_t i = 0; i < event->arg_count; i++) {
		at = put_text(PUT(at, " "), text_of(type_names[field_type(&event->args[i])]));
		at = declare_field(at, fields, event->args[i].key, i);
	}
	return PUT(at, " };\n");
}

uint64_t ctf_class_variant(const struct traceprobe_event *event)
{
	uint64_t variant = event->kind == TRACEPROBE_EVENT_THREAD_STATE ? event->state : 0;

	for (uint32_t i = 0; i < event->arg_count; i++)
		variant = variant << 3 | field_type(&event->args[i]);
	return variant;
}

static char *put_string(char *at, struct traceprobe_text text)
{
	return PUT(escape_put(at, text, ESCAPE_BINARY), "\0");
}

static char *put_stack(char *at, const struct traceprobe_text *frames, uint32_t count)
{
	at = put_little_endian(at, count, 4);
	for (uint32_t i = 0; i < count; i++)
		at = put_string(at, frames[i]);
	return at;
}

static char *put_field(char *at, const struct traceprobe_arg *arg)
{
	union {
		float value;
		uint32_t bits;
	} single;

	switch (arg->type) {
	case TRACEPROBE_TYPE_BOOL:
		return put_little_endian(at, arg->value.u, 1);
	case TRACEPROBE_TYPE_FLOAT:
		single.value = (float)arg->value.d;
		return put_little_endian(at, single.bits, 4);
	case TRACEPROBE_TYPE_INT:
	case TRACEPROBE_TYPE_UINT:
	case TRACEPROBE_TYPE_DOUBLE:
	case TRACEPROBE_TYPE_POINTER:
		return put_little_endian(at, arg->value.u, 8);
	case TRACEPROBE_TYPE_STRING:
	case TRACEPROBE_TYPE_JSON:
		return put_string(at, arg->value.text);
	case TRACEPROBE_TYPE_CUT_STRING:
		return PUT(escape_put_cut(at, arg->value.text, ESCAPE_BINARY), "\0");
	case TRACEPROBE_TYPE_NULL:
		return PUT(at, "(null)\0");
	default:
		return PUT(at, UNREADABLE_TEXT "\0");
	}
}

char *ctf_put_event(char *at, uint32_t class_id, uint64_t stamp_ns,
		    const struct traceprobe_event *event)
{
	at = put_little_endian(put_little_endian(at, class_id, 4), stamp_ns, 8);
	at = put_little_endian(at, (uint32_t)event->thread->pid, 4);
	at = put_little_endian(at, (uint32_t)event->thread->tid, 4);
	at = put_little_endian(put_string(at, event->thread->name), event->kind, 1);
	at = put_little_endian(at, event->time_ns, 8);
	if (content_has_duration(event)) {
		at = put_little_endian(at, event->duration_ns, 8);
		*at++ = !!(event->flags & TRACEPROBE_EVENT_UNFINISHED);
	}
	if (content_has_id(event))
		at = put_little_endian(at, event->id, 8);
	if (content_has_cpu(event))
		at = put_little_endian(at, (uint32_t)event->cpu, 4);
	if (event->kind == TRACEPROBE_EVENT_THREAD_STATE)
		at = put_little_endian(at, (uint32_t)event->waker_tid, 4);
	if (content_has_stack(event))
		at = put_stack(at, event->frames, event->frame_count);
	if (event->kind == TRACEPROBE_EVENT_WAIT)
		at = put_stack(at, event->waker_frames, event->waker_frame_count);
	for (uint32_t i = 0; i < event->arg_count; i++)
		at = put_field(at, &event->args[i]);
	return at;
}
