/* What an output's options ask of the request stage, in front of its rotation or flight recorder.
 */
#pragma once

#include <traceprobe/session.h>

#include "requests/requests.h"
#include "support/array.h"
#include "support/error.h"

/* The stage closes the sink behind it, which here outlives it. */
struct lent_sink {
	struct sink sink;
	struct sink *next;
	uint64_t hits; /* passed on */
};

/* Begins zeroed. */
struct request_stage {
	struct sink sink; /* takes the decoder's events */
	struct lent_sink last;
	struct sink *first; /* NULL unless it is open */
	const struct trace_summary *session;
	struct trace_summary passed; /* the session's at the last flush, less what was kept back */
	uint64_t hits;
	struct request_options options;
	ARRAY(char *) globs;
	const struct warnings *warnings;
	bool has_warned;
};

/* Returns the sink that takes the events: `next` if nothing is asked, or NULL if memory ran out. */
struct sink *request_stage_init(struct request_stage *stage,
				const struct traceprobe_output_options *options, bool uses_ids,
				const struct warnings *warnings, struct sink *next);

/* Returns the summary of what passes the stage, or NULL if memory ran out. */
const struct trace_summary *request_stage_open(struct request_stage *stage,
					       const struct trace_summary *session);

/* These bring that summary up to date. */
void request_stage_flush(struct request_stage *stage);
void request_stage_close(struct request_stage *stage);

/* Has `peek` give the open spans to the sink, redacted. */
void request_stage_peek(const struct request_stage *stage,
			void (*peek)(void *context, struct sink *sink), void *context,
			struct sink *sink);

void request_stage_free(struct request_stage *stage);
