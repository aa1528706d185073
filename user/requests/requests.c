#include "requests/requests.h"

#include "decode/relink.h"
#include "requests/redact.h"
#include "requests/slow.h"

/* `stage` is NULL if it could not be put before `next`. */
static struct sink *or_close(struct sink *stage, struct sink *next)
{
	if (!stage)
		next->close(next, &(struct traceprobe_error){ 0 });
	return stage;
}

struct sink *requests_open(struct sink *next, const struct trace_summary *summary,
			   const struct request_options *options)
{
	if (options->redact && *options->redact)
		next = or_close(redact_open(next, options->redact), next);
	if (next && options->slow_ns)
		next = or_close(slow_requests_open(next, summary, options), next);
	if (next && (options->slow_ns || options->uses_ids))
		next = or_close(relink_open(next, summary), next);
	return next;
}
