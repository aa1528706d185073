/* What every stage of reading needs to talk to the caller. */
#pragma once

#include <traceprobe/trace.h>

#include "support/error.h"

struct job {
	struct warnings warnings;
	traceprobe_progress_fn *on_progress;
	struct traceprobe_error *error;
};

/* Fails if the caller wants to stop. */
static inline int job_progress(const struct job *job, const char *stage, uint64_t done,
			       uint64_t total)
{
	if (job->on_progress && !job->on_progress(job->warnings.context, stage, done, total))
		return error_system(job->error, ECANCELED, "interrupted");
	return 0;
}
