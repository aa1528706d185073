#include "write/perfetto_kernel.h"

#include "support/text.h"

/* The kernel's values, as sched_switch reports them. */
enum task_state {
	TASK_RUNNABLE = 0,
	TASK_SLEEPING = 1,
	TASK_BLOCKED = 2
};

/* Priorities are not recorded, and Perfetto would label a thread with none as real-time. */
#define DEFAULT_PRIORITY 120

/* Stands for whatever is not traced. */
static const struct perfetto_run idle = { .name = "swapper" };

struct ftrace_packet {
	char *packet, *bundle, *event, *fields;
};

static struct ftrace_packet open_ftrace(char *at, int32_t cpu, uint64_t time_ns, int32_t tid,
					unsigned field)
{
	struct ftrace_packet open = { .packet = protobuf_open(at, TRACE_PACKET) };

	open.bundle = protobuf_open(open.packet, PACKET_FTRACE);
	at = protobuf_number(open.bundle, BUNDLE_CPU, cpu < 0 ? 0 : (uint32_t)cpu);
	open.event = protobuf_open(at, BUNDLE_EVENT);
	at = protobuf_number(open.event, FTRACE_TIME, time_ns);
	open.fields = protobuf_open(protobuf_number(at, FTRACE_TID, (uint32_t)tid), field);
	return open;
}

static char *close_ftrace(const struct ftrace_packet *open, char *at)
{
	at = protobuf_close(open->event, protobuf_close(open->fields, at));
	return protobuf_close(open->packet, protobuf_close(open->bundle, at));
}

static char *put_switch(char *at, int32_t cpu, uint64_t time_ns, const struct perfetto_run *prev,
			enum task_state state, const struct perfetto_run *next)
{
	struct ftrace_packet open = open_ftrace(at, cpu, time_ns, prev->tid, FTRACE_SWITCH);

	at = protobuf_string(open.fields, SWITCH_PREV_NAME, text_of(prev->name));
	at = protobuf_number(at, SWITCH_PREV_TID, (uint32_t)prev->tid);
	at = protobuf_number(at, SWITCH_PREV_STATE, state);
	at = protobuf_number(at, SWITCH_PREV_PRIORITY, DEFAULT_PRIORITY);
	at = protobuf_number(at, SWITCH_NEXT_PRIORITY, DEFAULT_PRIORITY);
	at = protobuf_string(at, SWITCH_NEXT_NAME, text_of(next->name));
	return close_ftrace(&open, protobuf_number(at, SWITCH_NEXT_TID, (uint32_t)next->tid));
}

static char *put_waking(char *at, const struct traceprobe_event *event)
{
	struct ftrace_packet open =
		open_ftrace(at, event->cpu, event->time_ns, event->waker_tid, FTRACE_WAKING);

	at = protobuf_string(open.fields, WAKING_NAME, event->thread->name);
	at = protobuf_number(at, WAKING_TID, (uint32_t)event->thread->tid);
	return close_ftrace(&open, protobuf_number(at, WAKING_CPU, (uint32_t)event->cpu));
}

static char *leave_cpu(struct perfetto_run *run, char *at, enum task_state state)
{
	if (run->tid)
		at = put_switch(at, run->cpu, run->end_ns, run, state, &idle);
	run->tid = 0;
	return at;
}

char *perfetto_end_run(struct perfetto_run *run, char *at)
{
	return leave_cpu(run, at, TASK_SLEEPING);
}

/* It begins 1 ns late, so that it sorts after the end of the run before it on that CPU. */
static char *enter_cpu(struct perfetto_run *run, char *at, const struct traceprobe_event *event)
{
	struct traceprobe_text name = event->thread->name;

	*run = (struct perfetto_run){ event->thread->tid, event->cpu,
				      .end_ns = event->time_ns + event->duration_ns };
	put_bytes(run->name, name.data,
		  name.size < sizeof(run->name) ? name.size : sizeof(run->name) - 1);
	return put_switch(at, run->cpu, event->time_ns + !!event->duration_ns, &idle, TASK_RUNNABLE,
			  run);
}

char *perfetto_put_state(struct perfetto_run *runs, char *at, const struct traceprobe_event *event)
{
	struct perfetto_run *run = &runs[(uint32_t)event->thread->tid % PERFETTO_RUN_SLOTS];
	bool follows = run->tid == event->thread->tid && event->time_ns <= run->end_ns + 1;

	if (!follows)
		at = perfetto_end_run(run, at);
	switch (event->state) {
	case TRACEPROBE_THREAD_RUNNING:
		return enter_cpu(run, leave_cpu(run, at, TASK_RUNNABLE), event);
	case TRACEPROBE_THREAD_RUNNABLE:
		return follows ? leave_cpu(run, at, TASK_RUNNABLE) : put_waking(at, event);
	case TRACEPROBE_THREAD_BLOCKED:
		return leave_cpu(run, at, TASK_BLOCKED);
	default:
		return leave_cpu(run, at, TASK_SLEEPING);
	}
}

/* We know frames by name alone, so each function is one frame, and all lie in one mapping. */
static uint64_t intern_frame(struct perfetto_stacks *stacks, const struct sequence *sequence,
			     char **cursor, struct traceprobe_text name)
{
	struct definition mapping = sequence_define(sequence, &stacks->mappings, TEXT(""));
	struct definition_packet open;
	char *at = *cursor;
	uint64_t id = sequence_intern(sequence, &at, &stacks->functions, INTERNED_FUNCTION, name);

	if (at == *cursor || !mapping.id)
		return mapping.id ? id : 0;
	if (mapping.is_due) {
		at = sequence_open_definition(sequence, at, INTERNED_MAPPING, mapping.id, &open);
		at = sequence_close_definition(&open, at);
	}
	at = sequence_open_definition(sequence, at, INTERNED_FRAME, id, &open);
	at = protobuf_number(protobuf_number(at, FRAME_FUNCTION, id), FRAME_MAPPING, mapping.id);
	*cursor = sequence_close_definition(&open, protobuf_number(at, FRAME_PC, id));
	return id;
}

static uint64_t intern_stack(struct perfetto_stacks *stacks, const struct sequence *sequence,
			     char **at, const struct traceprobe_event *event)
{
	size_t count = event->frame_count;
	struct definition_packet open;
	struct definition stack;
	uint64_t *frames;

	if (!ARRAY_RESERVE(stacks->frames, count))
		return 0;
	frames = stacks->frames.items;
	for (size_t i = 0; i < count; i++) {
		frames[i] = intern_frame(stacks, sequence, at, event->frames[count - 1 - i]);
		if (!frames[i])
			return 0;
	}
	stack = sequence_define(
		sequence, &stacks->stacks,
		(struct traceprobe_text){ (char *)frames, count * sizeof(*frames) });
	if (stack.is_due) {
		*at = sequence_open_definition(sequence, *at, INTERNED_STACK, stack.id, &open);
		for (size_t i = 0; i < count; i++)
			*at = protobuf_number(*at, STACK_FRAME, frames[i]);
		*at = sequence_close_definition(&open, *at);
	}
	return stack.id;
}

char *perfetto_put_sample(struct perfetto_stacks *stacks, struct sequence *sequence, char *at,
			  const struct traceprobe_event *event)
{
	uint64_t stack = intern_stack(stacks, sequence, &at, event);
	char *packet, *sample;

	if (!stack)
		return NULL;
	packet = protobuf_open(at, TRACE_PACKET);
	sample =
		protobuf_open(sequence_stamp(sequence, packet, event->time_ns), PACKET_PERF_SAMPLE);
	at = protobuf_number(sample, SAMPLE_CPU, event->cpu < 0 ? 0 : (uint32_t)event->cpu);
	at = protobuf_number(at, SAMPLE_PID, (uint32_t)event->thread->pid);
	at = protobuf_number(at, SAMPLE_TID, (uint32_t)event->thread->tid);
	at = protobuf_number(protobuf_number(at, SAMPLE_STACK, stack), SAMPLE_MODE, MODE_USER);
	return protobuf_close(packet, protobuf_close(sample, at));
}
