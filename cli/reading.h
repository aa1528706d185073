/* What convert and report share: the options that select events, and progress on a terminal. */
#pragma once

#include <getopt.h>

#include <traceprobe/trace.h>

#include "option.h"

enum {
	READING_FROM = OPTION_FIRST_LONG,
	READING_TO,
	READING_WHERE,
	READING_FIRST_FREE_OPTION
};

// clang-format off
#define READING_LONG_OPTIONS \
	{ "categories", required_argument, NULL, 'c' }, \
	{ "from", required_argument, NULL, READING_FROM }, \
	{ "to", required_argument, NULL, READING_TO }, \
	{ "where", required_argument, NULL, READING_WHERE }, \
	{ "help", no_argument, NULL, 'h' }
// clang-format on

#define READING_HELP \
	"  -c, --categories FILTER  keep only these categories; may be repeated\n" \
	"      --from TIME          keep what ends at or after TIME from the trace's start: 1.5s\n" \
	"      --to TIME            keep what begins by TIME; spans at the edges stay whole\n" \
	"      --where CONDITION    keep the spans for which 'KEY OP VALUE' holds, with all in them;\n" \
	"                           OP is = != < <= > >=, or ~ for a glob; may be repeated\n"

/* Options with warnings and progress going to stderr. */
struct traceprobe_trace_options reading_options(void);
void reading_free(struct traceprobe_trace_options *options);

/* Takes what getopt_long returned for an option that is not the command's own. Returns a status. */
int reading_take_option(struct traceprobe_trace_options *options, int option, char *const *argv);

/* These take `optarg`. The list ends with NULL, and reading_free frees it. */
int reading_take_time(const char *option, uint64_t *ns, char *const *argv);
void reading_take_word(const char *const **list);

/* From now on, the first SIGINT, SIGTERM or SIGHUP makes the job clean up and fail. */
void reading_catch_signals(void);

/* Dies of the signal that was caught, if one was. */
void reading_honour_signal(void);
