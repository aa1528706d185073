#include "top/window.h"

#include <sys/param.h>

#include "analysis/order.h"
#include "clock.h"
#include "must.h"

#define MOST_GROUPS 2000
#define SLOWEST_OF_ALL 64
#define SLOWEST_OF_A_ROW 5

static struct tally *new_tally(const struct window *window)
{
	struct tally *tally = must_have(tally_new(&window->options));

	tally->slowest.row_limit = SLOWEST_OF_A_ROW;
	return tally;
}

void window_open(struct window *window, const struct group_keys *by, bool normalize, size_t length)
{
	*window = (struct window){ .options = { .by = *by,
						.normalize = normalize,
						.group_limit = MOST_GROUPS,
						.slowest = SLOWEST_OF_ALL },
				   .length = length };
	window->lasting = new_tally(window);
	window->seconds[0] = (struct second){ .tally = new_tally(window) };
	window_begin(window);
}

void window_begin(struct window *window)
{
	window->seconds[0].began_ns = clock_ns(CLOCK_MONOTONIC);
}

void window_close(struct window *window)
{
	tally_free(window->lasting);
	for (size_t i = 0; i < window->length; i++)
		tally_free(window->seconds[i].tally);
}

void window_take(void *context, const struct traceprobe_event *event)
{
	struct window *window = context;
	bool lasts =
		event->kind == TRACEPROBE_EVENT_COUNTER || (event->flags & TRACEPROBE_EVENT_NOTICE);

	tally_take(lasts ? window->lasting : window->seconds[window->current].tally, event);
}

void window_advance(struct window *window, const struct traceprobe_session_status *status)
{
	struct second *second;

	window->current = (window->current + 1) % window->length;
	second = &window->seconds[window->current];
	tally_free(second->tally);
	*second = (struct second){ new_tally(window), clock_ns(CLOCK_MONOTONIC), status->events,
				   status->lost };
}

void window_snapshot(const struct window *window, const struct traceprobe_session_status *status,
		     struct snapshot *snapshot)
{
	const struct second *oldest = NULL;
	struct tally *tally = new_tally(window);
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	struct traceprobe_error error;

	tally_free(snapshot->tally);
	for (size_t i = 1; i <= window->length; i++) {
		const struct second *second =
			&window->seconds[(window->current + i) % window->length];

		if (second->tally) {
			oldest = oldest ?: second;
			tally_merge(tally, second->tally);
		}
	}
	oldest = oldest ?: &window->seconds[window->current];
	tally_merge(tally, window->lasting);
	*snapshot = (struct snapshot){
		.tally = tally,
		.taken_ns = now_ns,
		.length_ns = MAX(now_ns - oldest->began_ns, 1),
		.events = status->events - oldest->events_before,
		.lost = status->lost - MIN(oldest->lost_before, status->lost),
		.all_events = status->events,
		.all_lost = status->lost,
		.backlog = status->backlog,
		.process_count = status->pid_count,
	};
	ARRAY_EACH(span, tally->slowest) {
		struct kept_span copy = *span;

		copy.args = copy_args(&tally->arena, span->args.items, span->args.count);
		(void)ARENA_PUSH(&tally->arena, snapshot->slowest, copy);
	}
	must_have(tally_settle(tally, &error) < 0 ? NULL : tally);
	order_tables(tally);
}
