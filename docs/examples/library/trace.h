/* The library's one tracing header. Without JITTER_TRACING it needs nothing of traceprobe. */
#ifndef JITTER_TRACE_H
#define JITTER_TRACE_H

#ifdef JITTER_TRACING

#ifndef JITTER_TRACE_PREFIX
#define JITTER_TRACE_PREFIX "jitter."
#endif

/* A host may set a prefix of its own for the whole build. It is not ours. */
#undef TRACEPROBE_CATEGORY_PREFIX
#define TRACEPROBE_CATEGORY_PREFIX JITTER_TRACE_PREFIX
#include <traceprobe/trace_event.h>

#else

#define TRACE_EVENT(...) ((void)0)
#define TRACE_EVENT_INSTANT(...) ((void)0)
#define TRACE_COUNTER(...) ((void)0)

#endif
#endif
