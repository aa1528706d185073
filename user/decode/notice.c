#include "decode/notice.h"

#include "support/text.h"

static const char *const names[NOTICE_KINDS] = {
	[TRACEPROBE_NOTICE_NONE] = "",
	[TRACEPROBE_NOTICE_LOST] = "lost",
	[TRACEPROBE_NOTICE_CRASHED] = "crashed",
	[TRACEPROBE_NOTICE_TAIL_MISSING] = "tail may be missing",
	[TRACEPROBE_NOTICE_ATTACHED_LATE] = "attached late",
	[TRACEPROBE_NOTICE_TRIGGER] = "trigger",
	[TRACEPROBE_NOTICE_DAMAGED_BATCH] = "damaged batch",
	[TRACEPROBE_NOTICE_SITE_OFF] = "site switched off",
	[TRACEPROBE_NOTICE_REQUEST_CUT] = "request cut",
	[TRACEPROBE_NOTICE_QUERY_CUT] = "query cut",
};

struct traceprobe_event notice_event(enum traceprobe_notice notice,
				     const struct traceprobe_thread *thread, uint64_t time_ns)
{
	return (struct traceprobe_event){
		.kind = TRACEPROBE_EVENT_INSTANT,
		.flags = TRACEPROBE_EVENT_NOTICE,
		.notice = notice,
		.time_ns = time_ns,
		.category = TEXT("traceprobe"),
		.name = text_of(names[notice]),
		.thread = thread,
	};
}

enum traceprobe_notice notice_named(struct traceprobe_text name)
{
	for (enum traceprobe_notice notice = 0; notice < NOTICE_KINDS; notice++)
		if (text_equal(name, text_of(names[notice])))
			return notice;
	return TRACEPROBE_NOTICE_NONE;
}
