#include "decode/held.h"

#include "support/text.h"

static char *text_keep(char *to, struct traceprobe_text *text)
{
	const char *from = text->data;

	text->data = to;
	return mempcpy(to, from, text->size);
}

static bool held_reserve(struct held *held, size_t size, size_t *bytes_held)
{
	if (size <= held->capacity)
		return true;
	held_free(held, bytes_held);
	held->args = malloc(size + size / 2);
	held->capacity = held->args ? (uint32_t)(size + size / 2) : 0;
	*bytes_held += held->capacity;
	return held->args;
}

bool held_store_values(struct held *held, const struct hit *hit, size_t *bytes_held)
{
	bool owns_names = !hit->is_regular;
	size_t size = hit->arg_count * sizeof(hit->args[0]) + (owns_names ? hit->name.size + 1 : 0);
	char *to;

	held->at = hit->at;
	held->track = hit->traits & HIT_TRACK ? hit->track : TEXT("");
	size += held->track.size + 1;
	for (const struct traceprobe_arg *arg = hit->args; arg < hit->args + hit->arg_count; arg++)
		size += (owns_names ? arg->key.size : 0) +
			(arg_has_text(arg) ? arg->value.text.size : 0);
	if (!held_reserve(held, size, bytes_held))
		return false;
	to = text_keep((char *)(held->args + hit->arg_count), &held->track);
	if (owns_names)
		to = text_keep(to, &held->name);
	for (uint32_t i = 0; i < hit->arg_count; i++) {
		held->args[i] = hit->args[i];
		if (owns_names)
			to = text_keep(to, &held->args[i].key);
		if (arg_has_text(&hit->args[i]))
			to = text_keep(to, &held->args[i].value.text);
	}
	return true;
}

void held_free(struct held *held, size_t *bytes_held)
{
	*bytes_held -= held->capacity;
	free(held->args);
	held->args = NULL;
	held->capacity = 0;
}
