#include "decode/bundle.h"

#include <sys/param.h>

#include "decode/reorder.h"

#define MAX_DEPTH 16

/* Of a scope that has not ended yet. */
struct begin {
	const struct known_site *site;
	uint32_t end_key, scope_id;
	uint64_t time;
};

static inline const struct known_site *site_find(const struct bundle *bundle, uint32_t key)
{
	return site_table_find(bundle->sites, (struct site_key){ bundle->pool, key,
								 (uint32_t)bundle->thread->pid });
}

/* Of an event with strings. More than there is room for if it is cut short. */
static size_t size_measure(const struct known_site *site, const uint8_t *at, size_t room)
{
	size_t size = TRACEPROBE_EVENT_HEADER_SIZE;

	for (size_t i = 0; i < site->value_count && size <= room; i++) {
		uint32_t word;

		memcpy(&word, at + size, sizeof(word));
		size += TRACEPROBE_VALUE_IS_STRING(site->types[i])
				? sizeof(word) + (word & TRACEPROBE_STRING_SIZE_MASK)
				: TRACEPROBE_VALUE_SIZE(site->types[i]);
	}
	return size;
}

struct bundle_extent bundle_fit(struct bundle *bundle, const struct category_time *categories,
				uint64_t limit)
{
	const uint8_t *at = bundle->events, *end = at + bundle->size, *whole = at;
	struct bundle_extent found = { 0 };
	struct begin begins[MAX_DEPTH], *next = begins;

	for (uint64_t time = bundle->last_time;
	     end - at >= (ptrdiff_t)TRACEPROBE_EVENT_HEADER_SIZE;) {
		uint32_t key = batch_event_key(at);

		time = MAX(batch_event_time(at, bundle->base_ns, bundle->rate), time + 1);
		if (time > limit)
			break;
		if (next > begins && key == next[-1].end_key) {
			next--;
			if (time - next->time >= next->site->bundled_below ||
			    next->site->end_size > end - at ||
			    (next->site->lead && next->scope_id != batch_scope_id(at)))
				break;
			at += next->site->end_size;
			found.covered_ns += next == begins ? time - next->time : 0;
		} else {
			const struct known_site *site = site_find(bundle, key);
			size_t size;

			if (!site || !site->bundled_below ||
			    categories[site->category_id].until != UINT64_MAX ||
			    next == begins + MAX_DEPTH)
				break;
			size = site->fixed_size ?: size_measure(site, at, (size_t)(end - at));
			if (size > (size_t)(end - at))
				break;
			*next = (struct begin){ site, key | TRACEPROBE_EVENT_SCOPE_END,
						batch_scope_id(at), time };
			at += size;
			next += site->kind == TRACEPROBE_KIND_SCOPE;
		}
		found.seen++;
		if (next == begins) {
			whole = at;
			found.events = found.seen;
			found.last_time = time;
		}
	}
	bundle->size = (uint32_t)(whole - bundle->events);
	return found;
}

struct opening {
	const struct bundle *bundle;
	struct sink *sink;
	uint64_t time; /* of the latest event */
	struct traceprobe_event event;
	struct hit hit;
};

/* Reads the event at `at` into the hit, and returns where the next is. */
static const uint8_t *event_read(struct opening *opening, const uint8_t *at)
{
	const struct bundle *bundle = opening->bundle;

	return hit_read_buffered(&opening->hit, site_find(bundle, batch_event_key(at)),
				 at + TRACEPROBE_EVENT_HEADER_SIZE, bundle->events + bundle->size,
				 bundle->max_string);
}

static struct traceprobe_event *hit_show(struct opening *opening, enum traceprobe_event_kind kind,
					 uint64_t time)
{
	struct held view = hit_view(&opening->hit);

	opening->event.time_ns = time;
	return event_fill(&opening->event, kind, opening->bundle->thread, &view);
}

/* Delivers the events at `at` up to the end of the scope that they are in, and returns that end. */
// NOLINTNEXTLINE(misc-no-recursion): no deeper than MAX_DEPTH
static const uint8_t *events_open(struct opening *opening, const uint8_t *at,
				  const struct span_ids *outer, uint64_t *covered_ns)
{
	const struct bundle *bundle = opening->bundle;

	while (at < bundle->events + bundle->size) {
		const uint8_t *begin = at;
		uint64_t time = opening->time =
			MAX(batch_event_time(at, bundle->base_ns, bundle->rate), opening->time + 1);
		struct traceprobe_event *event;
		uint64_t inside_ns = 0;
		struct span_ids ids;

		if (batch_event_key(at) & TRACEPROBE_EVENT_SCOPE_END)
			break;
		at = event_read(opening, begin);
		if (opening->hit.kind == TRACEPROBE_KIND_INSTANT) {
			event = hit_show(opening, TRACEPROBE_EVENT_INSTANT, time);
			span_ids_show_inside(outer, event);
		} else {
			span_ids_begin(&ids, bundle->seed, time, outer);
			at = events_open(opening, at, &ids, &inside_ns);
			event_read(opening, begin);
			at += opening->hit.site->end_size;
			event = hit_show(opening, TRACEPROBE_EVENT_SPAN, time);
			span_ids_show(&ids, event);
			event->hits = 2;
			event->duration_ns = opening->time - time;
			event->self_ns = event->duration_ns - inside_ns;
			*covered_ns += event->duration_ns;
		}
		opening->sink->event(opening->sink, event);
	}
	return at;
}

void bundle_open(const struct bundle *bundle, struct sink *sink)
{
	struct opening opening = { .bundle = bundle, .sink = sink, .time = bundle->last_time };

	events_open(&opening, bundle->events, &bundle->outer, &(uint64_t){ 0 });
}
