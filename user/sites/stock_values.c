#include "sites/stock_values.h"

#include <stdio.h>

#include "support/text.h"

#define WORD_SIZE_BITS 3

struct values {
	struct site_value list[RECORD_MAX_VALUES];
	struct operand lengths[RECORD_MAX_VALUES];
	size_t count, length_count;
	const struct operand_scope *scope;
	const char *rest;
	struct traceprobe_text *unreadable;
};

static bool operand_next(struct values *values, bool is_wanted, struct operand *operand)
{
	const char *start = values->rest + strspn(values->rest, " ");

	if (!operand_parse(&values->rest, values->scope, operand))
		return false;
	if (is_wanted && operand->mode == OPERAND_UNREADABLE && !values->unreadable->size)
		*values->unreadable =
			(struct traceprobe_text){ start, (size_t)(values->rest - start) };
	return true;
}

/* A description may be of another version of the program, so only a word can be an address. */
static uint8_t type_described(uint8_t found, enum described_type wanted)
{
	bool is_word = (found & WORD_SIZE_BITS) == WORD_SIZE_BITS;

	if (wanted == DESCRIBED_SIGNED)
		return TRACEPROBE_VALUE_SIGNED + (found & WORD_SIZE_BITS);
	if (wanted == DESCRIBED_UNSIGNED)
		return TRACEPROBE_VALUE_UNSIGNED + (found & WORD_SIZE_BITS);
	if (wanted == DESCRIBED_BOOL)
		return TRACEPROBE_VALUE_BOOL;
	if (wanted == DESCRIBED_AS_IS || !is_word)
		return found;
	return wanted == DESCRIBED_POINTER ? TRACEPROBE_VALUE_POINTER : TRACEPROBE_VALUE_STRING;
}

static bool value_add(struct object *object, struct values *values, struct traceprobe_text key,
		      struct operand operand)
{
	const char *copy = object_copy_text(object, key.data, key.size);

	values->list[values->count++] = (struct site_value){ copy, operand };
	return copy;
}

static bool described_read(struct object *object, struct values *values,
			   const struct described_probe *described)
{
	for (size_t i = 0; i < described->arg_count; i++) {
		const struct described_arg *arg = &described->args[i];
		struct operand operand, *length = &values->lengths[values->length_count];

		if (!operand_next(values, arg->key.size, &operand) ||
		    (arg->type == DESCRIBED_CHARS && !operand_next(values, arg->key.size, length)))
			break;
		if (!arg->key.size)
			continue;
		operand.type = type_described(operand.type, arg->type);
		if (arg->type == DESCRIBED_CHARS && operand.type == TRACEPROBE_VALUE_STRING) {
			operand.mode =
				length->mode == OPERAND_UNREADABLE ? length->mode : operand.mode;
			operand.length = (uint8_t)++values->length_count;
		}
		if (!value_add(object, values, arg->key, operand))
			return false;
	}
	return true;
}

/* An end's arguments join the begin's in one span, so they need other keys. */
static bool numbered_read(struct object *object, struct values *values, bool is_end, size_t most)
{
	struct operand operand;
	char key[32];

	while (values->count < most && operand_next(values, true, &operand)) {
		snprintf(key, sizeof(key), "%sarg%zu", is_end ? "end_" : "", values->count);
		if (!value_add(object, values, text_of(key), operand))
			return false;
	}
	return true;
}

bool stock_values_read(struct object *object, struct site *site, const struct operand_scope *scope,
		       const char *operands, const struct described_probe *described,
		       struct traceprobe_text *unreadable)
{
	struct values values = { .scope = scope, .rest = operands, .unreadable = unreadable };

	if (described->has_args
		    ? !described_read(object, &values, described)
		    : !numbered_read(object, &values, site->kind == TRACEPROBE_KIND_SCOPE_END,
				     RECORD_MAX_VALUES - (described->mark != NULL)))
		return false;
	if (described->mark && !value_add(object, &values, text_of(described->mark), OPERAND_TRUE))
		return false;
	if (site->kind == TRACEPROBE_KIND_COUNTER)
		values.list[0].key = "value";
	site->value_count = (uint8_t)values.count;
	site->values = object_allocate(object, (values.count + values.length_count) *
						       sizeof(*site->values));
	for (size_t i = 0; site->values && i < values.count; i++) {
		struct operand *operand = &values.list[i].operand;

		if (operand->length) {
			site->values[values.count + operand->length - 1].operand =
				values.lengths[operand->length - 1];
			operand->length += site->value_count;
		}
		site->values[i] = values.list[i];
	}
	return site->values;
}
