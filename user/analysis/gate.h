/* The 'NAME: STAT OP LIMIT' of --fail-if. */
#pragma once

#include "analysis/order.h"

enum statistic {
	STATISTIC_COUNT,
	STATISTIC_TOTAL,
	STATISTIC_SELF,
	STATISTIC_MEAN,
	STATISTIC_MIN,
	STATISTIC_MAX,
	STATISTIC_PERCENTILE,
};

struct gate {
	const char *text; /* as it was given */
	char *name;
	char statistic_name[16];
	enum statistic statistic;
	double percentile;
	unsigned comparison;
	long double limit; /* a count, nanoseconds or a percentage */
	bool is_change;	   /* since the baseline */
	bool is_percentage;
};

/* `text` must outlive the gate, which is to be freed even after a failure. */
int gate_parse(struct gate *gate, const char *text, struct traceprobe_error *error);
void gate_free(struct gate *gate);

enum breach_kind {
	BREACH_LIMIT,
	/* A gate that cannot be judged is not passed. */
	BREACH_NO_SPAN,
	BREACH_NO_BASELINE,
	BREACH_TOO_MANY_GROUPS,
};

struct breach {
	enum breach_kind kind;
	const struct span_row *row; /* these three for BREACH_LIMIT */
	uint64_t value, before;
};

typedef void breach_fn(const struct gate *gate, const struct breach *breach);

/* `changes` is needed only for a limit on the change. Returns whether there was no breach. */
bool gate_check(const struct gate *gate, const struct tally *tally, const struct change *changes,
		breach_fn *on_breach);
