/* What to say at the start to one who may not get what they came for. */
#pragma once

#include <traceprobe/session.h>

void record_advise(const struct traceprobe_session_options *options,
		   const struct traceprobe_session_status *status);
