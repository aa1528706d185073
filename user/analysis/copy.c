#include "analysis/copy.h"

#include <stdio.h>
#include <sys/param.h>

#include "support/text.h"

static size_t size_of_copy(struct traceprobe_text text)
{
	size_t size = text.size + 1;

	for (size_t i = 0; i < text.size; i++)
		size += text.data[i] ? 0 : strlen("\uFFFD");
	return size;
}

/* Makes the text point to its copy in zeroed memory, and returns what follows that. */
static char *move_text(struct traceprobe_text *text, char *copy)
{
	char *to = copy;

	for (size_t i = 0; i < text->size; i++)
		to = text->data[i] ? mempcpy(to, &text->data[i], 1) : stpcpy(to, "\uFFFD");
	*text = (struct traceprobe_text){ copy, (size_t)(to - copy) };
	return to + 1;
}

const char *copy_text(struct arena *arena, struct traceprobe_text text)
{
	char *copy = text.size ? arena_alloc(arena, size_of_copy(text)) : NULL;

	if (copy)
		move_text(&text, copy);
	return copy ?: "";
}

struct arguments copy_args(struct arena *arena, const struct traceprobe_arg *args, uint32_t count)
{
	size_t size = count * sizeof(*args);
	struct arguments copy = { 0 };

	for (size_t i = 0; i < count; i++)
		size += size_of_copy(args[i].key) +
			(arg_has_text(&args[i]) ? size_of_copy(args[i].value.text) : 0);
	if (!count || !(copy.items = arena_alloc(arena, size)))
		return copy;
	for (char *to = (char *)(copy.items + count); copy.count < count; copy.count++) {
		struct traceprobe_arg *arg = &copy.items[copy.count];

		*arg = args[copy.count];
		to = move_text(&arg->key, to);
		if (arg_has_text(arg))
			to = move_text(&arg->value.text, to);
	}
	return copy;
}

struct thread_name copy_thread(const struct traceprobe_thread *thread)
{
	struct traceprobe_text name = thread->name.size ? thread->name : thread->process_name;
	struct thread_name copy = { thread->pid, thread->tid, "" };

	if (name.size)
		memcpy(copy.name, name.data, MIN(name.size, sizeof(copy.name) - 1));
	return copy;
}

struct thread_label thread_label(const struct thread_name *thread)
{
	struct thread_label label;

	snprintf(label.text, sizeof(label.text), "%s%s%d", thread->name,
		 *thread->name ? "/" : "thread ", thread->tid);
	return label;
}
