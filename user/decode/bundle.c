#include "decode/bundle.h"

#include <sys/param.h>

#include "decode/window.h"

#define MAX_DEPTH 16

/* Of a scope that has not ended yet. */
struct begin {
	uint32_t end_key;
	uint64_t time, bundled_below;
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
			if (time - next->time >= next->bundled_below)
				break;
			at += TRACEPROBE_EVENT_HEADER_SIZE;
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
			at += size;
			*next = (struct begin){ key | TRACEPROBE_EVENT_SCOPE_END, time,
						site->bundled_below };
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
	struct opening opening = { .bundle = bundle, .sink = sink };
	struct {
		const uint8_t *at;
		uint64_t time;
	} begins[MAX_DEPTH], *next = begins;
	uint64_t time = bundle->last_time;

	for (const uint8_t *at = bundle->events; at && at < bundle->events + bundle->size;) {
		const uint8_t *event = at;

		time = MAX(batch_event_time(event, bundle->base_ns, bundle->rate), time + 1);
		if (batch_event_key(event) & TRACEPROBE_EVENT_SCOPE_END && next > begins) {
			event_read(&opening, (--next)->at);
			hit_deliver(&opening, next->time, time - next->time);
			at += TRACEPROBE_EVENT_HEADER_SIZE;
			continue;
		}
		at = event_read(&opening, event);
		if (opening.hit.kind == TRACEPROBE_KIND_INSTANT) {
			hit_deliver(&opening, time, 0);
		} else if (next < begins + MAX_DEPTH) {
			next->at = event;
			(next++)->time = time;
		}
	}
}
