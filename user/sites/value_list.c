#include "sites/value_list.h"

bool value_list_add(struct value_list *list, struct object *object, struct traceprobe_text key,
		    struct operand operand, const struct operand *length)
{
	const char *copy = object_copy_text(object, key.data, key.size);

	if (length) {
		list->lengths[list->length_count++] = *length;
		operand.length = (uint8_t)list->length_count;
		operand.mode = length->mode == OPERAND_UNREADABLE ? length->mode : operand.mode;
	}
	list->values[list->count++] = (struct site_value){ copy, operand };
	return copy;
}

bool value_list_store(const struct value_list *list, struct object *object,
		      const struct operand *frame, struct site *site)
{
	size_t count = list->count + (frame != NULL);
	struct site_value *to = object_allocate(object, (count + list->length_count) * sizeof(*to));

	if (!to)
		return false;
	site->values = to;
	site->value_count = (uint8_t)count;
	if (frame)
		*to++ = (struct site_value){ "", *frame };
	for (size_t i = 0; i < list->count; i++, to++) {
		*to = list->values[i];
		to->operand.length += to->operand.length ? count : 0;
	}
	for (size_t i = 0; i < list->length_count; i++)
		to[i].operand = list->lengths[i];
	return true;
}
