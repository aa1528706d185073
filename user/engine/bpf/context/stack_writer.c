#include "engine/bpf/context/stack_writer.h"

#include <sys/param.h>

#include "support/text.h"

_Static_assert(4 * INTERN_MEMORY_LIMIT < RECORD_FRAME_MEMORY, "a reader keeps all that is in use");

static uint32_t frame_number(struct stack_writer *writer, const char *name)
{
	struct traceprobe_text text = { name, strnlen(name, FRAME_MAX_NAME) };
	struct interned known = intern_get(&writer->names, text);
	struct {
		struct record_stamp stamp;
		char name[FRAME_MAX_NAME];
	} record;

	if (known.is_new) {
		record.stamp =
			(struct record_stamp){ { (uint32_t)(sizeof(record.stamp) + text.size),
						 RECORD_FRAME, 0 },
					       .id = (uint32_t)known.id };
		memcpy(record.name, text.data, text.size);
		spool_append_quietly(writer->spool, &record.stamp.head);
	}
	return (uint32_t)known.id;
}

void stack_writer_number(struct stack_writer *writer, const struct named_stack *stack,
			 struct stack_ids *ids)
{
	if (intern_is_full(&writer->names))
		intern_clear(&writer->names);
	ids->count = (uint32_t)stack->count;
	ids->is_cut = stack->is_cut;
	for (size_t i = 0; i < stack->count; i++)
		ids->ids[i] = frame_number(writer, stack->frames[i]);
}

static void *ids_put(void *to, const struct stack_ids *ids)
{
	return ids ? mempcpy(to, ids->ids, ids->count * sizeof(ids->ids[0])) : to;
}

static void stack_append(struct stack_writer *writer, struct record_stack *record, uint16_t type,
			 const struct stack_ids *ids, const void *end)
{
	struct record *head = &record->names.stamp.head;

	record->frame_count = ids->count;
	head->size = (uint32_t)((const char *)end - (const char *)record);
	head->type = type;
	head->flags |= ids->is_cut ? RECORD_STACK_CUT : 0;
	spool_append_quietly(writer->spool, head);
}

void stack_write_sample(struct stack_writer *writer, const struct record_stack *record,
			const struct stack_ids *ids)
{
	struct {
		struct record_stack stack;
		char rest[sizeof(ids->ids)];
	} whole;

	whole.stack = *record;
	stack_append(writer, &whole.stack, RECORD_STACK, ids, ids_put(whole.rest, ids));
}

void stack_write_wait(struct stack_writer *writer, const struct record_wait *record,
		      const struct stack_ids *ids, const struct stack_ids *waker,
		      const struct call_fields *fields)
{
	struct {
		struct record_wait wait;
		char rest[2 * sizeof(ids->ids) + sizeof(fields->bytes)];
	} whole;

	whole.wait = *record;
	whole.wait.waker_frame_count = waker ? waker->count : 0;
	stack_append(writer, &whole.wait.stack, RECORD_WAIT, ids,
		     mempcpy(ids_put(ids_put(whole.rest, ids), waker), fields->bytes,
			     MIN(fields->size, sizeof(fields->bytes))));
}
