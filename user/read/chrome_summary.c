#include <stdio.h>
#include <sys/param.h>

#include "decode/span_ids.h"
#include "read/chrome.h"
#include "read/decimal.h"
#include "support/clock.h"
#include "support/text.h"

/* A first event sooner than this counts from its program's start, and one later from a boot. */
#define RELATIVE_LIMIT_NS (60 * (int64_t)NS_PER_S)
/* No machine stays up this long, so a time beyond it counts from 1970. */
#define UPTIME_LIMIT_NS (1000000000 * (int64_t)NS_PER_S)

void chrome_set_summary(struct chrome *chrome, struct traceprobe_arg member)
{
	struct trace_summary *summary = &chrome->store->summary;
	const struct {
		const char *key;
		uint64_t *field;
	} numbers[] = {
		{ "clock_origin_ns", &summary->origin_ns },
		{ "clock_origin_wall_ns", &summary->origin_wall_ns },
		{ "min_duration_ns", &summary->min_duration_ns },
		{ "sample", &summary->sample },
		{ "events", &summary->events },
		{ "lost", &summary->lost },
		{ "unmatched_ends", &summary->unmatched_ends },
		{ "non_finite", &summary->non_finite },
		{ "uncertain_gaps", &summary->uncertain_gaps },
		{ "unknown_events", &summary->unknown_events },
	};

	chrome->is_ours = true;
	if (member.type == TRACEPROBE_TYPE_STRING) {
		struct traceprobe_text text = member.value.text;

		if (text_equal(member.key, TEXT("host")))
			snprintf(summary->host, sizeof(summary->host), "%.*s", (int)text.size,
				 text.data);
		else if (text_equal(member.key, TEXT("boot_id")))
			snprintf(summary->boot_id, sizeof(summary->boot_id), "%.*s", (int)text.size,
				 text.data);
		decimal_to_whole(text, &member);
	}
	if (member.type != TRACEPROBE_TYPE_INT || member.value.i < 0)
		return;
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		if (text_equal(member.key, text_of(numbers[i].key)))
			*numbers[i].field = MIN(member.value.u, STORE_MAX_NS);
}

void chrome_take_summary_line(struct chrome *chrome, const struct traceprobe_event *event)
{
	bool is_start = text_equal(event->name, TEXT("trace_start"));

	if (!is_start && !text_equal(event->name, TEXT("trace_end")))
		return;
	chrome->awaits_end = is_start;
	chrome->start_count += is_start;
	for (size_t i = 0; i < event->arg_count; i++)
		chrome_set_summary(chrome, event->args[i]);
}

/* These two set the origin, and return what to add to each `ts`. */
static int64_t take_own_clock(struct trace_summary *summary, int64_t first_ns)
{
	int64_t early_ns = MAX(-first_ns, 0);

	summary->origin_ns -= MIN(summary->origin_ns, (uint64_t)early_ns);
	summary->origin_wall_ns -= MIN(summary->origin_wall_ns, (uint64_t)early_ns);
	return (int64_t)summary->origin_ns + early_ns;
}

static int64_t guess_clock(struct trace_summary *summary, int64_t first_ns, int64_t beginning_ns)
{
	int64_t shift_ns = first_ns < 0 || first_ns > UPTIME_LIMIT_NS ? -first_ns : 0;

	if (first_ns > UPTIME_LIMIT_NS)
		summary->origin_wall_ns = (uint64_t)first_ns;
	else if (first_ns > RELATIVE_LIMIT_NS)
		summary->origin_ns = (uint64_t)first_ns;
	if (beginning_ns > UPTIME_LIMIT_NS && !summary->origin_wall_ns)
		summary->origin_wall_ns =
			(uint64_t)beginning_ns + summary->origin_ns - (uint64_t)shift_ns;
	return shift_ns;
}

void chrome_finish_summary(struct chrome *chrome)
{
	struct store *store = chrome->store;
	struct trace_summary *summary = &store->summary;
	int64_t first_ns = store->first_ns == INT64_MAX ? 0 : store->first_ns;

	store->shift_ns = chrome->is_ours ? take_own_clock(summary, first_ns)
					  : guess_clock(summary, first_ns, chrome->beginning_ns);
	/* Other tools' traces often have the same threads and times, and may yet be merged. */
	if (!chrome->is_ours)
		store->salt = id_mix(store->count +
				     id_mix((uint64_t)store->last_ns + summary->origin_wall_ns));
	/* Without the metadata, as in a torn file, the events have to speak for themselves. */
	summary->events =
		summary->events ?: store->hits + summary->unmatched_ends + summary->non_finite;
	summary->lost = summary->lost ?: chrome->noticed_lost;
}
