#include "sites/stock_values.h"

#include <stdio.h>

#include "sites/value_list.h"
#include "support/text.h"

struct values {
	struct value_list list;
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

static bool described_read(struct object *object, struct values *values,
			   const struct described_probe *described)
{
	for (size_t i = 0; i < described->arg_count; i++) {
		const struct described_arg *arg = &described->args[i];
		bool has_length = arg->type == DESCRIBED_CHARS;
		struct operand operand, length;

		if (!operand_next(values, arg->key.size, &operand) ||
		    (has_length && !operand_next(values, arg->key.size, &length)))
			break;
		/* A description may be of another version of the program, and not fit. */
		operand.type = described_type_apply(arg->type, operand.type);
		has_length &= operand.type == TRACEPROBE_VALUE_STRING;
		if (arg->key.size && !value_list_add(&values->list, object, arg->key, operand,
						     has_length ? &length : NULL))
			return false;
	}
	return true;
}

/* An end's arguments join the begin's in one span, so they need other keys. */
static bool numbered_read(struct object *object, struct values *values, bool is_end, size_t most)
{
	struct operand operand;
	char key[32];

	while (values->list.count < most && operand_next(values, true, &operand)) {
		snprintf(key, sizeof(key), "%sarg%zu", is_end ? "end_" : "", values->list.count);
		if (!value_list_add(&values->list, object, text_of(key), operand, NULL))
			return false;
	}
	return true;
}

bool stock_values_read(struct object *object, struct site *site, const struct operand_scope *scope,
		       const char *operands, const struct described_probe *described,
		       const struct operand *frame, struct traceprobe_text *unreadable)
{
	struct values values = { .scope = scope, .rest = operands, .unreadable = unreadable };
	size_t room = RECORD_MAX_VALUES - (described->mark != NULL) - (frame != NULL);

	if (described->has_args ? !described_read(object, &values, described)
				: !numbered_read(object, &values,
						 site->kind == TRACEPROBE_KIND_SCOPE_END, room))
		return false;
	if (described->mark &&
	    !value_list_add(&values.list, object, text_of(described->mark), OPERAND_TRUE, NULL))
		return false;
	if (site->kind == TRACEPROBE_KIND_COUNTER)
		values.list.values[0].key = "value";
	return value_list_store(&values.list, object, frame, site);
}
