#include "decode/bundle.h"

#include <sys/param.h>

#include "decode/timeline.h"
#include "decode/window.h"

struct opening {
	const struct bundle *bundle;
	struct sink *sink;
	struct hit hit;
};

/* Reads the event at `at` into the hit, and returns where the next is. The decoder has checked it.
 */
static const uint8_t *event_read(struct opening *opening, const uint8_t *at)
{
	const struct bundle *bundle = opening->bundle;
	struct site_key place = { bundle->pool, batch_event_key(at),
				  (uint32_t)bundle->thread->pid };

	return hit_read_buffered(&opening->hit, site_table_find(bundle->sites, place),
				 at + TRACEPROBE_EVENT_HEADER_SIZE, bundle->events + bundle->size,
				 bundle->max_string);
}

static void hit_deliver(struct opening *opening, uint64_t time, uint64_t duration)
{
	struct held view = hit_view(&opening->hit);
	struct traceprobe_event event = { .time_ns = time };

	event_fill(&event, duration ? TRACEPROBE_EVENT_SPAN : TRACEPROBE_EVENT_INSTANT,
		   opening->bundle->thread, &view);
	event.duration_ns = duration;
	event.hits += duration != 0;
	opening->sink->event(opening->sink, &event);
}

void bundle_open(const struct bundle *bundle, struct sink *sink)
{
	const struct run run = { .base_ns = bundle->base_ns, .rate = bundle->rate };
	struct opening opening = { .bundle = bundle, .sink = sink };
	struct {
		const uint8_t *at;
		uint64_t time;
	} begins[BUNDLE_MAX_DEPTH], *next = begins;
	uint64_t time = bundle->last_time;

	for (const uint8_t *at = bundle->events; at && at < bundle->events + bundle->size;) {
		const uint8_t *event = at;

		time = MAX(run_event_time(&run, event), time + 1);
		if (batch_event_key(event) & TRACEPROBE_EVENT_SCOPE_END && next > begins) {
			event_read(&opening, (--next)->at);
			hit_deliver(&opening, next->time, time - next->time);
			at += TRACEPROBE_EVENT_HEADER_SIZE;
			continue;
		}
		at = event_read(&opening, event);
		if (opening.hit.kind == TRACEPROBE_KIND_INSTANT) {
			hit_deliver(&opening, time, 0);
		} else if (next < begins + BUNDLE_MAX_DEPTH) {
			next->at = event;
			(next++)->time = time;
		}
	}
}
