/*
 * Both kinds of file have a tree of frames, of which a sample names the innermost: "stackFrames" in
 * a trace, and "nodes" in a CPU profile. A unit may be scanned twice, to the same effect.
 */
#include <stdio.h>
#include <sys/param.h>

#include "read/chrome.h"
#include "support/text.h"

/* Its number + 1, or 0 if memory ran out. */
static uint32_t frame_find(struct chrome *chrome, struct traceprobe_text id)
{
	uint32_t number, empty;

	if (!numbering_add(&chrome->frame_names, "[unknown]", strlen("[unknown]"), &empty) ||
	    !numbering_add(&chrome->frame_ids, id.data, id.size, &number) ||
	    !ARRAY_RESERVE(chrome->frames, (size_t)number + 1)) {
		chrome->store->errnum = ENOMEM;
		return 0;
	}
	chrome->frames.count = chrome->frame_ids.texts.count;
	return number + 1;
}

static void frame_define(struct chrome *chrome, uint32_t frame, struct traceprobe_text name,
			 struct traceprobe_text parent_id)
{
	uint32_t parent = parent_id.size ? frame_find(chrome, parent_id) : 0;

	if (!frame)
		return;
	if (parent)
		chrome->frames.items[frame - 1].parent = parent;
	if (name.size && !numbering_add(&chrome->frame_names, name.data, name.size,
					&chrome->frames.items[frame - 1].name))
		chrome->store->errnum = ENOMEM;
}

void chrome_scan_frame(struct chrome *chrome)
{
	struct json_scanner *scanner = &chrome->scanner;
	struct traceprobe_text id, key, name = TEXT(""), parent = TEXT("");
	struct json_value value;

	if (!json_key(scanner, &id))
		return;
	if (!json_enter(scanner, '{')) {
		json_value(scanner, &value);
		return;
	}
	while (json_next_key(scanner, &key) && json_value(scanner, &value)) {
		if (text_equal(key, TEXT("name")))
			name = value.text;
		else if (text_equal(key, TEXT("parent")) && value.type != VALUE_NULL)
			parent = value.text;
	}
	if (!scanner->fault)
		frame_define(chrome, frame_find(chrome, id), name, parent);
}

/* The children are numbers, which a compact array has only commas between. */
static void children_adopt(struct chrome *chrome, struct traceprobe_text array,
			   struct traceprobe_text parent_id)
{
	const char *end = array.data + array.size - 1;

	for (const char *at = array.data + 1, *next; at < end; at = next + 1) {
		next = memchr(at, ',', (size_t)(end - at)) ?: end;
		frame_define(
			chrome,
			frame_find(chrome, (struct traceprobe_text){ at, (size_t)(next - at) }),
			TEXT(""), parent_id);
	}
}

void chrome_scan_node(struct chrome *chrome)
{
	struct json_scanner *scanner = &chrome->scanner;
	struct traceprobe_text key, id = TEXT(""), name = TEXT("(anonymous)"), parent = TEXT("");
	struct traceprobe_text children = TEXT("[]");
	struct json_value value;

	if (!json_enter(scanner, '{')) {
		json_value(scanner, &value);
		return;
	}
	while (json_next_key(scanner, &key)) {
		if (text_equal(key, TEXT("callFrame")) && json_enter(scanner, '{')) {
			while (json_next_key(scanner, &key) && json_value(scanner, &value))
				if (text_equal(key, TEXT("functionName")) && value.text.size)
					name = value.text;
		} else if (!json_value(scanner, &value)) {
			return;
		} else if (text_equal(key, TEXT("id"))) {
			id = value.text;
		} else if (text_equal(key, TEXT("parent"))) {
			parent = value.text;
		} else if (text_equal(key, TEXT("children")) && value.type == VALUE_NESTED) {
			children = value.text;
		}
	}
	if (scanner->fault)
		return;
	frame_define(chrome, frame_find(chrome, id), name, parent);
	children_adopt(chrome, children, id);
}

void chrome_add_profile_value(struct chrome *chrome, const struct json_value *value, bool is_delta)
{
	int64_t delta_ns = 0;

	if (is_delta && !chrome_read_time(value, &delta_ns))
		delta_ns = 0;
	if (is_delta ? !ARRAY_PUSH(chrome->profile_deltas, delta_ns)
		     : !ARRAY_PUSH(chrome->profile_frames, frame_find(chrome, value->text)))
		chrome->store->errnum = ENOMEM;
}

/* Only its name says whose it is: Node's is CPU.DATE.TIME.PID.THREAD.N.cpuprofile. */
static uint32_t profile_thread(struct chrome *chrome)
{
	const char *base = strrchr(chrome->name, '/');
	char pid[8], worker[8];

	if (sscanf(base ? base + 1 : chrome->name, "CPU.%*[0-9].%*[0-9].%7[0-9].%7[0-9].", pid,
		   worker) != 2)
		return 0;
	return store_thread(chrome->store, (int32_t)strtol(pid, NULL, 10),
			    (int32_t)(strtol(worker, NULL, 10) ?: strtol(pid, NULL, 10)));
}

void chrome_add_profile(struct chrome *chrome)
{
	const struct traceprobe_event sample = { .kind = TRACEPROBE_EVENT_SAMPLE,
						 .category = TEXT("v8.cpu_profile"),
						 .hits = 1,
						 .cpu = -1 };
	size_t count = MIN(chrome->profile_frames.count, chrome->profile_deltas.count);
	struct entry entry = { .time_ns = chrome->profile_start_ns,
			       .thread = count ? profile_thread(chrome) : 0,
			       .kind = TRACEPROBE_EVENT_SAMPLE };

	chrome->left_out['P'] += chrome->profile_frames.count - count;
	chrome->event_count += count;
	for (size_t i = 0; i < count; i++) {
		entry.time_ns += chrome->profile_deltas.items[i];
		entry.time_ns = MAX(MIN(entry.time_ns, STORE_MAX_NS), -STORE_MAX_NS);
		entry.id = chrome->profile_frames.items[i];
		store_add(chrome->store, &chrome->store->events, entry, &sample);
	}
}

bool chrome_take_stack(struct chrome *chrome, struct entry *entry, struct unpacked *sample)
{
	const struct json_value *frame = chrome_field(&chrome->object, FIELD_SF);
	const struct json_value *stack = chrome_field(&chrome->object, FIELD_STACK);
	struct traceprobe_event *event = &sample->event;

	event->kind = TRACEPROBE_EVENT_SAMPLE;
	event->cpu = -1;
	event->arg_count = 0;
	event->frames = sample->frames;
	if (frame->type > VALUE_NULL) {
		entry->id = frame_find(chrome, frame->text);
	} else if (stack->type == VALUE_NESTED) {
		/* This one begins with the outermost. */
		event->frame_count =
			json_strings(stack->text, sample->waker_frames, PACKED_MAX_FRAMES);
		for (uint32_t i = 0; i < event->frame_count; i++)
			sample->frames[i] = sample->waker_frames[event->frame_count - 1 - i];
	}
	return entry->id || event->frame_count;
}

void chrome_complete_stack(const struct chrome *chrome, struct unpacked *sample)
{
	struct traceprobe_event *event = &sample->event;

	for (uint64_t number = event->id; number;) {
		const struct chrome_frame *frame = &chrome->frames.items[number - 1];
		struct traceprobe_text name = chrome->frame_names.texts.items[frame->name];

		number = frame->parent;
		if (event->frame_count == PACKED_MAX_FRAMES) {
			sample->frames[PACKED_MAX_FRAMES - 1] = TEXT(CHROME_CUT_FRAME);
			event->flags |= TRACEPROBE_EVENT_STACK_CUT;
			break;
		}
		if (number || !event->frame_count || !text_equal(name, TEXT("(root)")))
			sample->frames[event->frame_count++] = name;
	}
}
