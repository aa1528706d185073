/* Category filters: comma-separated patterns, as docs/cli.md describes them. */
#pragma once

#include <stdbool.h>

#include <traceprobe/error.h>
#include <traceprobe/event.h>

#define FILTER_MAX_SIZE 65536
#define FILTER_HIDDEN_PREFIX "disabled-by-default-"

/* Which patterns may select a category that is not off by its own name. */
enum filter_access {
	FILTER_OPEN,		/* any */
	FILTER_BY_PROVIDER,	/* those that begin with its first component: stock probes */
	FILTER_BY_NAME,		/* only its exact name: stock probes that are broken or very hot */
	FILTER_UNLESS_EXCLUDED, /* none is needed: functions, which an option has asked for */
	FILTER_RECORDED,	/* any, whatever its name: events that are already in a trace */
};

struct filter;

/* NULL is "*". */
struct filter *filter_parse(const char *text, struct traceprobe_error *error);
void filter_free(struct filter *filter);
const char *filter_text(const struct filter *filter);

/* `group` is one category, or several joined by commas, of which any may be selected. */
bool filter_selects(const struct filter *filter, struct traceprobe_text group,
		    enum filter_access access);

/* For warning about patterns that match nothing. Patterns are numbered from 0, as written. */
size_t filter_pattern_count(const struct filter *filter);
struct traceprobe_text filter_pattern(const struct filter *filter, size_t index);
bool filter_pattern_matches(const struct filter *filter, size_t index, struct traceprobe_text group,
			    enum filter_access access);

/* Whether `group` is a well-formed category, or group of them. */
bool category_is_valid(struct traceprobe_text group);
