#include "analysis/condition.h"

#include <inttypes.h>
#include <math.h>

#include <traceprobe/session.h>

#include "support/array.h"
#include "support/cleanup.h"
#include "support/error.h"
#include "support/text.h"

unsigned comparison_parse(const char **text)
{
	static const struct {
		const char *sign;
		unsigned comparison;
	} signs[] = {
		{ "<=", COMPARE_LESS | COMPARE_EQUAL },
		{ ">=", COMPARE_GREATER | COMPARE_EQUAL },
		{ "!=", COMPARE_LESS | COMPARE_GREATER },
		{ "==", COMPARE_EQUAL },
		{ "=", COMPARE_EQUAL },
		{ "<", COMPARE_LESS },
		{ ">", COMPARE_GREATER },
		{ "~", COMPARE_GLOB },
	};

	for (size_t i = 0; i < COUNT_OF(signs); i++) {
		if (!strncmp(*text, signs[i].sign, strlen(signs[i].sign))) {
			*text += strlen(signs[i].sign);
			return signs[i].comparison;
		}
	}
	return 0;
}

bool comparison_holds(unsigned comparison, long double left, long double right)
{
	return comparison & (left < right    ? COMPARE_LESS
			     : left == right ? COMPARE_EQUAL
					     : COMPARE_GREATER);
}

/* Cuts the spaces off both ends of what lies before `end`, and ends it there. */
static char *trim(char *text, char *end)
{
	while (end > text && strchr(CONDITION_SPACE, end[-1]))
		end--;
	*end = 0;
	return text + strspn(text, CONDITION_SPACE);
}

static bool parse_number(const char *text, long double *number)
{
	char *end;

	*number = strtold(text, &end);
	return end != text && !*end && isfinite(*number);
}

static int parse_value(struct condition *condition, char *value, struct traceprobe_error *error)
{
	size_t size = strlen(value);
	bool is_quoted = size > 1 && strchr("'\"", *value) && value[size - 1] == *value;
	bool is_duration = condition->field.kind == FIELD_DURATION;
	uint64_t ns;

	if (is_quoted)
		value++ [size - 1] = 0;
	condition->value = value;
	condition->is_number = !is_duration && parse_number(value, &condition->number);
	if (!condition->is_number && !traceprobe_parse_time(value, &ns, NULL)) {
		condition->is_number = true;
		condition->number = ns;
	}
	if (is_duration && (!condition->is_number || condition->comparison == COMPARE_GLOB))
		return error_usage(
			error,
			"--where cannot compare a duration with \"%.100s\": write it like "
			"'duration > 10ms'",
			value);
	return 0;
}

int condition_parse(struct condition *condition, const char *text, struct traceprobe_error *error)
{
	size_t key_size = strcspn(text, "<>=!~");
	const char *rest = text + key_size;
	char *copy = strdup(text), *key;

	*condition = (struct condition){ .text = copy, .comparison = comparison_parse(&rest) };
	if (!copy)
		return error_no_memory(error);
	key = trim(copy, copy + key_size);
	if (!*key || !condition->comparison || (*rest && strchr("<>=~", *rest)))
		return error_usage(
			error,
			"--where \"%.100s\" is not 'KEY OP VALUE', with one of = != < <= > "
			">= ~: write it, in quotes, like 'status >= 500'",
			text);
	condition->field = field_parse(text_of(key));
	return parse_value(condition, trim(copy + (rest - text), copy + strlen(text)), error);
}

void condition_free(struct condition *condition)
{
	free(condition->text);
}

/* As a report shows it. The caller frees it. */
static char *spell(const struct traceprobe_arg *value)
{
	char text[32];

	if (arg_has_text(value))
		return strndup(value->value.text.data ?: "", value->value.text.size);
	if (value->type == TRACEPROBE_TYPE_BOOL)
		return strdup(value->value.u ? "true" : "false");
	if (value->type > TRACEPROBE_TYPE_POINTER)
		return strdup(value->type == TRACEPROBE_TYPE_NULL ? "null" : "<unreadable>");
	if (value->type == TRACEPROBE_TYPE_INT)
		snprintf(text, sizeof(text), "%" PRId64, value->value.i);
	else if (value->type == TRACEPROBE_TYPE_UINT)
		snprintf(text, sizeof(text), "%" PRIu64, value->value.u);
	else if (value->type == TRACEPROBE_TYPE_POINTER)
		snprintf(text, sizeof(text), "0x%" PRIx64, value->value.u);
	else
		snprintf(text, sizeof(text), "%g", value->value.d);
	return strdup(text);
}

/* So that 0.1 equals the float or the double that is nearest to it. */
static long double limit_for(const struct condition *condition, enum traceprobe_type type)
{
	if (type == TRACEPROBE_TYPE_FLOAT)
		return (float)condition->number;
	return type == TRACEPROBE_TYPE_DOUBLE ? (double)condition->number : condition->number;
}

bool condition_holds(struct condition *condition, const struct traceprobe_event *event)
{
	const unsigned unequal = COMPARE_LESS | COMPARE_GREATER;
	unsigned comparison = condition->comparison;
	bool is_order = comparison & unequal && comparison != unequal;
	struct traceprobe_arg value;
	long double number;

	if (!field_read(&condition->field, event, &value))
		return false;
	condition->has_met_field = true;
	if (condition->is_number && comparison != COMPARE_GLOB && field_number(&value, &number))
		return isnan(number) ? comparison == unequal
				     : comparison_holds(comparison, number,
							limit_for(condition, value.type));
	AUTO_FREE char *text = spell(&value);

	if (!text || comparison == COMPARE_GLOB)
		return text && field_matches(condition->value, text);
	if (condition->is_number && is_order)
		return parse_number(text, &number) &&
		       comparison_holds(comparison, number, condition->number);
	return comparison_holds(comparison, strcmp(text, condition->value), 0);
}
