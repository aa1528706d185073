#include "route/gap_warnings.h"

#include <sys/param.h>

#include "write/escape.h"

#define LONGEST_NAME 64

static const char *const causes[NOTICE_KINDS] = {
	[TRACEPROBE_NOTICE_LOST] = "were lost, as they came faster than they could be taken",
	[TRACEPROBE_NOTICE_TAIL_MISSING] =
		"that were still in its buffers at its end could not be fetched",
	[TRACEPROBE_NOTICE_ATTACHED_LATE] =
		"may be missing, as new code ran before its sites were attached",
	[TRACEPROBE_NOTICE_DAMAGED_BATCH] =
		"are missing, as it overwrote the buffer that held them",
	[TRACEPROBE_NOTICE_QUERY_CUT] =
		"may lack their parents, as a query's end was cut off: raise --max-string",
};

static bool is_news(struct gap_warnings *gaps, const struct traceprobe_event *notice)
{
	__auto_type kind = &gaps->kinds[notice->notice];

	for (unsigned i = 0; i < kind->count; i++)
		if (kind->pids[i] == notice->thread->pid)
			return false;
	if (kind->count == GAP_WARNINGS_PIDS)
		return false;
	kind->pids[kind->count++] = notice->thread->pid;
	return true;
}

void gap_warnings_hear(void *context, const struct traceprobe_event *notice)
{
	struct gap_warnings *gaps = context;
	struct traceprobe_text name = notice->thread->process_name;
	char shown[LONGEST_NAME * ESCAPE_GROWTH + 1];
	unsigned earlier = gaps->found;

	if (!causes[notice->notice] || !is_news(gaps, notice))
		return;
	if (!atomic_compare_exchange_strong(gaps->given, &earlier, ++gaps->found))
		return;
	name.size = MIN(name.size, LONGEST_NAME);
	*escape_put(shown, name, ESCAPE_TERMINAL) = '\0';
	warnings_add(&gaps->warnings, "events of pid %d (%s) %s; the trace has \"%.*s\" there%s",
		     notice->thread->pid, *shown ? shown : "?", causes[notice->notice],
		     (int)notice->name.size, notice->name.data,
		     gaps->kinds[notice->notice].count == GAP_WARNINGS_PIDS
			     ? ", and alone tells of further processes"
			     : "");
}
