/* Samples and waits. Naming a stack takes time, so their records may come late. */
#include <sys/param.h>

#include "decode/context/fields.h"
#include "decode/context/kinds.h"
#include "support/text.h"

#define FRAME_OVERHEAD 128
#define LONGEST_FRAME 4096

struct frame_name {
	uint32_t id, size;
	UT_hash_handle hh;
	char text[];
};

static void frame_forget(struct context_state *context, struct frame_name *frame)
{
	context->frame_bytes -= FRAME_OVERHEAD + frame->size;
	HASH_DEL(context->frames, frame);
	free(frame);
}

bool frame_take(struct context_state *context, const struct record_stamp *record)
{
	uint32_t size = record->head.size - (uint32_t)sizeof(*record);
	struct frame_name *frame;

	HASH_FIND_INT(context->frames, &record->id, frame);
	if (frame || size > LONGEST_FRAME)
		return false;
	frame = malloc(sizeof(*frame) + size);
	if (!frame)
		return true;
	*frame = (struct frame_name){ record->id, .size = size };
	memcpy(frame->text, record + 1, size);
	HASH_ADD_INT(context->frames, id, frame);
	if (HASH_ADDED(frame))
		context->frame_bytes += FRAME_OVERHEAD + size;
	else
		free(frame);
	while (context->frames && context->frame_bytes > RECORD_FRAME_MEMORY)
		frame_forget(context, context->frames);
	return true;
}

void frames_free(struct context_state *context)
{
	HASH_FREE_ALL(context->frames);
}

/* Returns where the ids end, or NULL if that is past the record's end. */
static const uint32_t *frames_name(const struct timeline *timeline, const struct record *record,
				   const uint32_t *ids, uint32_t count,
				   struct traceprobe_text frames[static RECORD_STACK_MAX_FRAMES])
{
	if (!ids || count > RECORD_STACK_MAX_FRAMES ||
	    count * sizeof(*ids) >
		    record->size - (size_t)((const char *)ids - (const char *)record))
		return NULL;
	for (uint32_t i = 0; i < count && timeline->sink; i++) {
		const struct frame_name *frame;

		HASH_FIND_INT(timeline->context.frames, &ids[i], frame);
		frames[i] = frame ? (struct traceprobe_text){ frame->text, frame->size }
				  : TEXT("[unknown]");
	}
	return ids + count;
}

/* Returns how many there are, or -1 if they are malformed. */
static int frames_split(const struct record_sample *record, struct traceprobe_text *frames)
{
	const char *at = (const char *)(record + 1);
	size_t left = record->names.stamp.head.size - sizeof(*record);
	int count = 0;

	while (left) {
		size_t size = strnlen(at, left);

		if (size == left || count == RECORD_MAX_FRAMES)
			return -1;
		frames[count++] = (struct traceprobe_text){ at, size };
		at += size + 1;
		left -= size + 1;
	}
	return count;
}

const struct traceprobe_thread *late_thread(struct timeline *timeline,
					    const struct record_names *names,
					    struct traceprobe_thread *ended)
{
	struct thread *thread;

	HASH_FIND_INT(timeline->threads, &names->stamp.tid, thread);
	if (thread && (uint32_t)thread->shown.pid == names->stamp.pid) {
		thread->has_appeared = true;
		return &thread->shown;
	}
	*ended = (struct traceprobe_thread){
		.pid = (int32_t)names->stamp.pid,
		.tid = (int32_t)names->stamp.tid,
		.revision = ++timeline->revisions,
		.name = { names->thread, strnlen(names->thread, sizeof(names->thread)) },
		.process_name = { names->process, strnlen(names->process, sizeof(names->process)) },
	};
	return ended;
}

/* Its category may have gone off and come on again since, so the time that it came on says nothing.
 */
static void stack_deliver(struct timeline *timeline, const struct known_site *site,
			  const struct record_names *names, struct traceprobe_event *event)
{
	struct traceprobe_thread ended;

	if (event->time_ns < timeline->summary.origin_ns ||
	    event->time_ns >= timeline->categories[site->category_id].until)
		return;
	timeline->summary.events++;
	event->thread = late_thread(timeline, names, &ended);
	event->flags |= names->stamp.head.flags & RECORD_STACK_CUT ? TRACEPROBE_EVENT_STACK_CUT : 0;
	event_deliver(timeline, event);
	event->thread = NULL;
}

bool sample_take(struct timeline *timeline, const struct known_site *site,
		 const struct record_sample *record, uint64_t time)
{
	struct traceprobe_event event = context_event(TRACEPROBE_EVENT_SAMPLE, site, NULL, time);
	struct traceprobe_text frames[RECORD_MAX_FRAMES];
	int count = frames_split(record, frames);

	if (count < 0 || record->cpu < 0)
		return false;
	event.cpu = record->cpu;
	event.frames = frames;
	event.frame_count = (uint32_t)count;
	stack_deliver(timeline, site, &record->names, &event);
	return true;
}

bool stack_take(struct timeline *timeline, const struct known_site *site,
		const struct record_stack *record, uint64_t time)
{
	struct traceprobe_event event = context_event(TRACEPROBE_EVENT_SAMPLE, site, NULL, time);
	struct traceprobe_text frames[RECORD_STACK_MAX_FRAMES];

	if (record->cpu < 0 ||
	    !frames_name(timeline, &record->names.stamp.head, (const uint32_t *)(record + 1),
			 record->frame_count, frames))
		return false;
	event.cpu = record->cpu;
	event.frames = frames;
	event.frame_count = record->frame_count;
	stack_deliver(timeline, site, &record->names, &event);
	return true;
}

static bool wait_args_read(const struct record_wait *record, const void *fields,
			   struct field_args *args)
{
	const struct record *head = &record->stack.names.stamp.head;
	struct traceprobe_text call = { record->call, strnlen(record->call, sizeof(record->call)) };

	if (head->flags & RECORD_BEFORE_ATTACH)
		args->args[args->count++] = BEFORE_ATTACH_ARG;
	if (call.size)
		args->args[args->count++] =
			(struct traceprobe_arg){ TEXT("call"), TRACEPROBE_TYPE_STRING,
						 .value.text = call };
	return fields_read(args, fields, (const uint8_t *)head + head->size);
}

bool wait_take(struct timeline *timeline, const struct known_site *site,
	       const struct record_wait *record, uint64_t time)
{
	const struct record *head = &record->stack.names.stamp.head;
	struct traceprobe_event event = context_event(
		TRACEPROBE_EVENT_WAIT, site, NULL, MAX(record->since, timeline->summary.origin_ns));
	uint64_t end = MIN(time, timeline->categories[site->category_id].until);
	struct traceprobe_text frames[2][RECORD_STACK_MAX_FRAMES];
	const uint32_t *at = frames_name(timeline, head, (const uint32_t *)(record + 1),
					 record->stack.frame_count, frames[0]);
	struct traceprobe_arg storage[HIT_MAX_ARGS];
	struct field_args args;

	field_args_begin(&args, storage, 0);
	at = frames_name(timeline, head, at, record->waker_frame_count, frames[1]);
	if (!at || !wait_args_read(record, at, &args) || record->stack.cpu < 0 ||
	    record->state == RECORD_STATE_RUNNING || record->state > RECORD_STATE_MASK ||
	    (record->waker.pid | record->waker.tid) > INT32_MAX)
		return false;
	if (end <= event.time_ns)
		return true;
	event.duration_ns = end - event.time_ns;
	event.state = record->state;
	event.cpu = record->stack.cpu;
	event.args = storage;
	event.arg_count = args.count;
	event.frames = frames[0];
	event.frame_count = record->stack.frame_count;
	event.waker_name = TEXT("");
	if (end < time || head->flags & RECORD_WAIT_UNFINISHED) {
		event.flags = TRACEPROBE_EVENT_UNFINISHED;
	} else {
		event.waker_pid = (int32_t)record->waker.pid;
		event.waker_tid = (int32_t)record->waker.tid;
		event.waker_name = (struct traceprobe_text){
			record->waker.name, strnlen(record->waker.name, sizeof(record->waker.name))
		};
		event.waker_frames = frames[1];
		event.waker_frame_count = record->waker_frame_count;
	}
	stack_deliver(timeline, site, &record->stack.names, &event);
	return true;
}
