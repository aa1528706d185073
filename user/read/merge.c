/*
 * Traces of one boot share a monotonic clock and their pids. Each other boot is moved onto the
 * first one's clock by wall-clock time, and its pids and tids are raised to keep them apart. A
 * trace that does not say where it was made is taken to come from the first.
 */
#include "read/merge.h"

#include <stdio.h>
#include <sys/param.h>

#include "read/copies.h"
#include "read/nest.h"
#include "support/cleanup.h"
#include "support/text.h"

#define PID_STRIDE 10000000U /* above Linux's largest pid, and easy to see through */

/* One input. */
struct part {
	const char *name;
	struct trace_summary summary;
	__int128 shift_ns; /* what puts its times on the merged clock */
	size_t boot;	   /* the first part of the same boot */

	uint32_t pid_offset;
};

struct merge {
	struct sink sink;
	struct store *store;
	const struct job *job;
	ARRAY(struct part) parts;
	ARRAY(size_t) recordings; /* for each part, the first of the same recording */
	bool has_siblings;	  /* some recording has several parts */
	struct part *part;
	const struct part *home; /* the first that says where it was made */
	uint32_t boot_count;
	ARRAY(uint32_t) site_ids; /* the current part's, in the merged trace */
	struct numbering flow_ids;
};

static int32_t moved_id(const struct merge *merge, int32_t id)
{
	return (int32_t)((uint32_t)id + merge->part->pid_offset);
}

static uint32_t add_thread(struct merge *merge, const struct traceprobe_thread *thread)
{
	uint32_t number = store_thread(merge->store, moved_id(merge, thread->pid),
				       moved_id(merge, thread->tid));
	struct traceprobe_text process = thread->process_name;
	char name[256];

	if (merge->part->pid_offset) {
		const char *host = merge->part->summary.host;

		if (process.size)
			snprintf(name, sizeof(name), "%.*s (%s)", (int)MIN(process.size, 128),
				 process.data, host);
		process = text_of(process.size ? name : host);
	}
	store_name_thread(merge->store, number, thread->name);
	store_name_process(merge->store, number, process);
	return number;
}

static uint32_t add_site(struct merge *merge, const struct traceprobe_site *site)
{
	struct store *store = merge->store;

	if (!site)
		return 0;
	if (!ARRAY_RESERVE(merge->site_ids, (size_t)site->id + 1) ||
	    !ARRAY_RESERVE(store->sites, store->sites.count + 1)) {
		store->exhausted = true;
		return 0;
	}
	if (!merge->site_ids.items[site->id]) {
		struct traceprobe_site *copy = &store->sites.items[store->sites.count++];

		*copy = *site;
		merge->site_ids.items[site->id] = copy->id = (uint32_t)store->sites.count;
	}
	return merge->site_ids.items[site->id];
}

static uint64_t add_flow_id(struct merge *merge, uint64_t id)
{
	const uint64_t key[] = { merge->recordings.items[merge->parts.count - 1], id };
	uint32_t number = 0;

	merge->store->exhausted |= !numbering_add(&merge->flow_ids, key, sizeof(key), &number);
	return (uint64_t)number + 1;
}

static void take_event(struct sink *sink, const struct traceprobe_event *event)
{
	struct merge *merge = SINK_OWNER(sink, struct merge);
	struct store *store = merge->store;
	struct entry entry = {
		.time_ns = (int64_t)MIN(event->time_ns, STORE_MAX_NS),
		.duration_ns = (int64_t)MIN(event->duration_ns, STORE_MAX_NS),
		.id = event->id,
		.category = store_text(store, event->category),
		.name = store_text(store, event->name),
		.thread = add_thread(merge, event->thread),
		.site = add_site(merge, event->site),
		.part = (uint32_t)merge->parts.count - 1,
		.kind = (uint8_t)event->kind,
		.flags = (uint8_t)event->flags,
		.hits = (uint8_t)event->hits,
	};

	if (event->kind == TRACEPROBE_EVENT_RENAME)
		return;
	for (size_t i = 0; i < event->arg_count; i++)
		store_add_arg(store, &entry, store_pack_arg(store, &event->args[i]));
	if (event->kind == TRACEPROBE_EVENT_ASYNC_SPAN) {
		entry.end_thread = add_thread(merge, event->end_thread);
		entry.end_arg_count = (uint16_t)MIN(event->end_arg_count, entry.arg_count);
	} else if (entry_is_flow(&entry)) {
		entry.id = add_flow_id(merge, event->id);
	} else if (entry_is_kernel(&entry)) {
		entry.state = (uint8_t)event->state;
		entry.cpu = event->cpu;
		entry.waker_tid = event->waker_tid ? moved_id(merge, event->waker_tid) : 0;
		for (size_t i = 0; i < event->frame_count; i++)
			store_add_frame(store, &entry, event->frames[i]);
	}
	store_add(store, &entry);
}

static int check_memory(struct sink *sink, struct traceprobe_error *error)
{
	if (SINK_OWNER(sink, struct merge)->store->exhausted)
		return error_system(
			error, ENOMEM,
			"out of memory: cut the inputs with convert before merging them");
	return 0;
}

static bool is_placed(const struct trace_summary *summary)
{
	return *summary->boot_id || *summary->host;
}

static bool share_boot(const struct trace_summary *a, const struct trace_summary *b)
{
	if (*a->boot_id && *b->boot_id)
		return !strcmp(a->boot_id, b->boot_id);
	return *a->host && !strcmp(a->host, b->host);
}

static void place_part(struct merge *merge, struct part *part)
{
	size_t *recordings = merge->recordings.items, index = (size_t)(part - merge->parts.items);

	part->boot = recordings[index] = index;
	if (!is_placed(&part->summary))
		return;
	for (const struct part *other = merge->parts.items; other < part; other++) {
		if (!share_boot(&other->summary, &part->summary))
			continue;
		part->boot = other->boot;
		part->pid_offset = other->pid_offset;
		if (other->summary.origin_ns == part->summary.origin_ns)
			recordings[index] = recordings[other - merge->parts.items];
	}
	merge->has_siblings |= recordings[index] != index;
	if (part->boot == index)
		part->pid_offset = merge->boot_count++ * PID_STRIDE;
	merge->home = merge->home ?: part;
}

static void add_counts(struct trace_summary *sum, const struct trace_summary *part)
{
	sum->min_duration_ns = MAX(sum->min_duration_ns, part->min_duration_ns);
	sum->sample = MAX(sum->sample, part->sample);
	sum->events += part->events;
	sum->lost += part->lost;
	sum->unmatched_ends += part->unmatched_ends;
	sum->non_finite += part->non_finite;
	sum->uncertain_gaps += part->uncertain_gaps;
	sum->unknown_events += part->unknown_events;
}

static int add_part(struct merge *merge, const char *path, struct source *source)
{
	int result = source_open(source, path, merge->job);

	if (result < 0)
		return result;
	merge->part = &merge->parts.items[merge->parts.count++];
	*merge->part =
		(struct part){ .name = input_name(path), .summary = *source_summary(source) };
	place_part(merge, merge->part);
	result = source_play(source, &merge->sink, merge->job);

	add_counts(&merge->store->summary, source_summary(source));
	free(merge->site_ids.items);
	memset(&merge->site_ids, 0, sizeof(merge->site_ids));
	if (!source->capture)
		source_close(source);
	return result;
}

/* What to add to one of a trace's times to get the wall clock's. */
static __int128 wall_offset(const struct part *part)
{
	return (__int128)part->summary.origin_wall_ns - part->summary.origin_ns;
}

static __int128 shift_of(const struct merge *merge, const struct part *part)
{
	const struct part *boot = &merge->parts.items[part->boot];

	if (!merge->home || boot == merge->home || !boot->summary.origin_wall_ns ||
	    !merge->home->summary.origin_wall_ns)
		return 0;
	return wall_offset(boot) - wall_offset(merge->home);
}

/* With no wall-clock time, a trace lines up only if it and the first both count from the boot. */
static bool has_common_clock(const struct merge *merge, const struct part *part)
{
	return part->summary.origin_wall_ns ||
	       (part->summary.origin_ns && (!merge->home || merge->home->summary.origin_ns));
}

static void choose_home(struct merge *merge)
{
	ARRAY_EACH(part, merge->parts)
		if (!merge->home && part->summary.origin_wall_ns)
			merge->home = part;
}

/* The merged origin is the earliest. If that is before the home boot, the clock is not its. */
static __int128 set_origin(struct merge *merge)
{
	struct trace_summary *summary = &merge->store->summary;
	__int128 origin = UINT64_MAX, bias;

	ARRAY_EACH(part, merge->parts)
		origin = MIN(origin, part->summary.origin_ns + shift_of(merge, part));
	bias = MAX(-origin, 0);
	summary->origin_ns = (uint64_t)(origin + bias);
	if (merge->home && merge->home->summary.origin_wall_ns)
		summary->origin_wall_ns = (uint64_t)(origin + wall_offset(merge->home));
	if (merge->home && !bias) {
		memcpy(summary->host, merge->home->summary.host, sizeof(summary->host));
		memcpy(summary->boot_id, merge->home->summary.boot_id, sizeof(summary->boot_id));
	}
	return bias;
}

static int align(struct merge *merge)
{
	__int128 bias;

	choose_home(merge);
	bias = set_origin(merge);
	ARRAY_EACH(part, merge->parts) {
		part->shift_ns = shift_of(merge, part) + bias;
		if (!has_common_clock(merge, part))
			warnings_add(&merge->job->warnings,
				     "%s does not say when it was recorded, so it may not line up "
				     "with the other inputs",
				     part->name);
	}
	ARRAY_EACH(entry, merge->store->entries) {
		const struct part *part = &merge->parts.items[entry->part];
		__int128 time_ns = entry->time_ns + part->shift_ns;

		if (time_ns < 0 || time_ns > STORE_MAX_NS)
			return error_system(
				merge->job->error, ERANGE,
				"the clock of %s is decades from the others': convert it alone",
				part->name);
		entry->time_ns = (int64_t)time_ns;
	}
	if (merge->has_siblings && !store_drop_copies(merge->store, merge->recordings.items))
		return error_no_memory(merge->job->error);
	return 0;
}

/* A flow begins anew in each rotated part that it runs through. `order` is by time. */
static int rejoin_flows(struct merge *merge)
{
	AUTO_FREE bool *begun = calloc(merge->flow_ids.texts.count + 1, sizeof(*begun));

	if (!begun)
		return error_no_memory(merge->job->error);
	ARRAY_EACH(place, merge->store->order) {
		struct entry *entry = place->entry;

		if (entry->kind == TRACEPROBE_EVENT_FLOW_BEGIN && TAKE(begun[entry->id], true))
			entry->kind = TRACEPROBE_EVENT_FLOW_STEP;
	}
	return 0;
}

int merge_inputs(const char *const *paths, struct source *parts, struct source *merged,
		 const struct job *job)
{
	struct merge merge = { .sink = { .event = take_event, .flush = check_memory }, .job = job };
	size_t count = 0;
	int result = 0;

	while (paths[count])
		count++;
	merge.store = merged->store = store_new();
	if (!merge.store || !ARRAY_RESERVE(merge.parts, count) ||
	    !ARRAY_RESERVE(merge.recordings, count))
		result = error_no_memory(job->error);
	for (size_t i = 0; i < count && !result; i++)
		result = add_part(&merge, paths[i], &parts[i]);
	result = result ?: align(&merge);
	result = result ?: store_nest(merge.store, "the merged trace", job);
	result = result ?: rejoin_flows(&merge);
	free(merge.parts.items);
	free(merge.recordings.items);
	numbering_free(&merge.flow_ids);
	return result;
}
