#include "analysis/wait.h"

#include "support/text.h"

bool wait_read(struct tally *tally, struct bookmark bookmark, struct wait *wait)
{
	struct unpacked room;
	const struct traceprobe_event *event = journal_read(&tally->journal, bookmark, &room);
	struct arena *arena = &tally->arena;

	if (!event)
		return false;
	*wait = (struct wait){
		.thread =
			((const struct thread_row *)tally->threads.items[bookmark.thread])->thread,
		.begin_ns = event->time_ns,
		.duration_ns = event->duration_ns,
		.state = event->state,
		.unfinished = event->flags & TRACEPROBE_EVENT_UNFINISHED,
		.before_attach = field_find_arg(event, TEXT("before_attach")),
		.args = copy_args(arena, event->args, event->arg_count),
		.stack = call_tree_add(arena, &tally->waits, event->frames, event->frame_count),
		.waker = copy_thread(&(struct traceprobe_thread){
			event->waker_pid, event->waker_tid, .name = event->waker_name }),
	};
	if (event->waker_frame_count)
		wait->waker_stack = call_tree_add(arena, &tally->waits, event->waker_frames,
						  event->waker_frame_count);
	return wait->stack;
}
