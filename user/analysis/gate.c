#include "analysis/gate.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include <traceprobe/session.h>

#include "analysis/condition.h"
#include "support/error.h"

static const char *skip_space(const char *text)
{
	return text + strspn(text, CONDITION_SPACE);
}

static bool parse_statistic(struct gate *gate, const char *text, size_t size)
{
	static const char *const names[] = {
		[STATISTIC_COUNT] = "count", [STATISTIC_TOTAL] = "total", [STATISTIC_SELF] = "self",
		[STATISTIC_MEAN] = "mean",   [STATISTIC_MIN] = "min",	  [STATISTIC_MAX] = "max",
	};
	char *name = gate->statistic_name, *end;

	if (size >= sizeof(gate->statistic_name))
		return false;
	memcpy(name, text, size);
	for (; gate->statistic < STATISTIC_PERCENTILE; gate->statistic++)
		if (!strcasecmp(name, names[gate->statistic]))
			return true;
	if (tolower((unsigned char)*name) != 'p' || !isdigit((unsigned char)name[1]))
		return false;
	gate->percentile = strtod(name + 1, &end);
	return !*end && gate->percentile > 0 && gate->percentile <= 100;
}

/* Returns what is wrong with it, or NULL. */
static const char *parse_limit(struct gate *gate, const char *text)
{
	int sign = *text == '-' ? -1 : 1;
	const char *unit;
	uint64_t ns;
	char *end;

	gate->is_change = *text == '+' || *text == '-';
	text = skip_space(text + gate->is_change);
	if (!isdigit((unsigned char)*text) && *text != '.')
		return "the limit is missing, or is no number";
	gate->limit = sign * strtold(text, &end);
	unit = skip_space(end);
	gate->is_percentage = *unit == '%' && !*skip_space(unit + 1);
	if (gate->is_percentage)
		return gate->is_change ? NULL : "a percentage needs a sign, as in +10%";
	if (gate->statistic == STATISTIC_COUNT)
		return *unit ? "a count has no unit" : NULL;
	if ((!*unit && gate->limit != 0) || traceprobe_parse_time(text, &ns, NULL) < 0)
		return "the limit must be a time with its unit, such as 20ms";
	gate->limit = sign * (long double)ns;
	return NULL;
}

/* A name may have colons of its own, and nothing after it has. */
static const char *parse_parts(struct gate *gate)
{
	char *colon = strrchr(gate->name, ':');
	const char *at;
	size_t size;

	if (!colon || colon == gate->name)
		return "write 'NAME: STAT OP LIMIT', in quotes, such as 'handle: p99 > 20ms'";
	at = skip_space(colon + 1);
	while (colon > gate->name && strchr(CONDITION_SPACE, colon[-1]))
		colon--;
	*colon = 0;
	size = strcspn(at, CONDITION_SPACE "<>=!~");
	if (!parse_statistic(gate, at, size))
		return "use count, total, self, mean, min, max, or a percentile such as p99";
	at = skip_space(at + size);
	gate->comparison = comparison_parse(&at);
	if (!gate->comparison || gate->comparison == COMPARE_GLOB)
		return "compare with one of > >= < <= = !=";
	return parse_limit(gate, skip_space(at));
}

int gate_parse(struct gate *gate, const char *text, struct traceprobe_error *error)
{
	const char *problem;

	*gate = (struct gate){ .text = text, .name = strdup(skip_space(text)) };
	if (!gate->name)
		return error_no_memory(error);
	problem = parse_parts(gate);
	return problem ? error_usage(error, "--fail-if \"%.100s\": %s", text, problem) : 0;
}

void gate_free(struct gate *gate)
{
	free(gate->name);
}

static uint64_t measure(const struct gate *gate, const struct span_row *row)
{
	const struct distribution *durations = &row->durations;

	switch (gate->statistic) {
	case STATISTIC_COUNT:
		return durations->count;
	case STATISTIC_TOTAL:
		return row->total_ns;
	case STATISTIC_SELF:
		return row->self_ns;
	case STATISTIC_MEAN:
		return durations->total / durations->count;
	case STATISTIC_MIN:
		return durations->min;
	case STATISTIC_MAX: /* a span that hung must not pass */
		return MAX(durations->max, row->longest_unfinished_ns);
	default:
		return distribution_percentile(durations, gate->percentile);
	}
}

static bool check_row(const struct gate *gate, const struct span_row *row,
		      const struct span_row *before, breach_fn *on_breach)
{
	const struct breach breach = { BREACH_LIMIT, row, measure(gate, row),
				       before ? measure(gate, before) : 0 };
	long double change = (long double)breach.value - (long double)breach.before;

	if (!(gate->is_percentage ? comparison_holds(gate->comparison, change * 100,
						     gate->limit * breach.before)
				  : comparison_holds(gate->comparison, change, gate->limit)))
		return true;
	on_breach(gate, &breach);
	return false;
}

static bool applies_to(const struct gate *gate, const struct span_row *row)
{
	return row && row->durations.count && field_matches(gate->name, row->title.name);
}

bool gate_check(const struct gate *gate, const struct tally *tally, const struct change *changes,
		breach_fn *on_breach)
{
	bool passes = true, has_span = false, has_baseline = !gate->is_change, has_other = false;

	TABLE_EACH(const struct span_row *, row, tally->spans) {
		has_other |= row->title.is_other;
		has_span |= applies_to(gate, row);
		if (!gate->is_change && applies_to(gate, row))
			passes &= check_row(gate, row, NULL, on_breach);
	}
	for (; gate->is_change && changes->either; changes++) {
		if (changes->before && applies_to(gate, changes->after)) {
			has_baseline = true;
			passes &= check_row(gate, changes->after, changes->before, on_breach);
		}
	}
	if (has_span && has_baseline && !has_other)
		return passes;
	on_breach(gate, &(struct breach){ .kind = has_other  ? BREACH_TOO_MANY_GROUPS
						  : has_span ? BREACH_NO_BASELINE
							     : BREACH_NO_SPAN });
	return false;
}
