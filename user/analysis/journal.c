#include "analysis/journal.h"

#include <sys/param.h>

static size_t padded(size_t size)
{
	return roundup(size, sizeof(uint64_t));
}

void journal_add_detail(struct tape *journal, const struct traceprobe_event *event, bool whole)
{
	struct detail detail = { .self_ns = event->self_ns,
				 .id = event->id,
				 .span_id = event->span_id,
				 .parent_id = event->parent_id,
				 .waker_tid = event->waker_tid,
				 .flags = event->flags,
				 .state = event->state };
	char *to =
		tape_reserve(journal, (whole ? padded(packed_bound(event)) : 0) + sizeof(detail));

	if (!to)
		return;
	memcpy(detail.trace_id, event->trace_id, sizeof(detail.trace_id));
	detail.packed_size = whole ? (uint32_t)packed_write(event, false, to) : 0;
	memcpy(to + padded(detail.packed_size), &detail, sizeof(detail));
	journal->used += padded(detail.packed_size) + sizeof(detail);
}

bool cursor_take_detail(struct cursor *cursor)
{
	const struct detail *detail =
		tape_read(cursor->journal, cursor->offset -= sizeof(*detail), sizeof(*detail));

	if (!detail)
		return false;
	cursor->detail = *detail;
	cursor->offset -= padded(detail->packed_size);
	cursor->bookmark =
		(struct bookmark){ cursor->offset, detail->packed_size, cursor->interval.thread };
	return true;
}

const struct traceprobe_event *journal_read(struct tape *journal, struct bookmark bookmark,
					    struct unpacked *room)
{
	static const struct traceprobe_thread nobody;
	const void *bytes =
		bookmark.size ? tape_read(journal, bookmark.offset, padded(bookmark.size)) : NULL;

	return bytes && packed_read(bytes, bookmark.size, &nobody, room) ? &room->event : NULL;
}
