/*
 * Traces of one boot share a monotonic clock and their pids. Each other boot is moved onto the
 * first one's clock by wall-clock time, and its pids and tids are raised to keep them apart. A
 * trace that does not say where it was made is taken to come from the first.
 */
#include "read/merge.h"

#include <stdio.h>
#include <sys/param.h>

#include "read/capture_reader.h"
#include "support/cleanup.h"
#include "support/text.h"

#define PID_STRIDE 10000000U /* above Linux's largest pid, and easy to see through */

struct merge_input {
	const char *name;
	struct trace_summary summary;
	size_t boot;	  /* the first input of the same boot */
	size_t recording; /* and of the same recording */
	uint32_t pid_offset;
};

/* A thread of the current input, as it was when it was last met. */
struct met_thread {
	uint64_t revision;
	uint32_t number;
};

struct merge {
	struct sink sink;
	struct store *store;
	const struct job *job;
	ARRAY(struct merge_input) inputs;
	const struct merge_input *home; /* the first that says where it was made */
	uint32_t boot_count;
	const struct merge_input *misfit; /* one whose times cannot be put on the merged clock */

	/* Of the current input. */
	const struct merge_input *input;
	bool is_unready; /* its shift depends on a home that is not known yet */
	__int128 shift_ns;
	ARRAY(const struct traceprobe_site *) sites;
	struct met_thread threads[256];
};

static int32_t moved_id(const struct merge *merge, int32_t id)
{
	return (int32_t)((uint32_t)id + merge->input->pid_offset);
}

static uint32_t add_thread(struct merge *merge, const struct traceprobe_thread *thread)
{
	struct met_thread *met = &merge->threads[(uint32_t)thread->tid % COUNT_OF(merge->threads)];
	const char *host = merge->input->summary.host;
	struct traceprobe_thread names;
	char name[256];

	if (met->revision == thread->revision)
		return met->number;
	met->revision = thread->revision;
	met->number = store_thread(merge->store, moved_id(merge, thread->pid),
				   moved_id(merge, thread->tid));
	names = *thread;
	if (merge->input->pid_offset && names.process_name.size)
		snprintf(name, sizeof(name), "%.*s (%s)", (int)MIN(names.process_name.size, 128),
			 names.process_name.data, host);
	if (merge->input->pid_offset)
		names.process_name = text_of(names.process_name.size ? name : host);
	store_name(merge->store, met->number, &names);
	return met->number;
}

static const struct traceprobe_site *add_site(struct merge *merge,
					      const struct traceprobe_site *site)
{
	if (!site || !ARRAY_RESERVE(merge->sites, (size_t)site->id + 1))
		return NULL;
	if (!merge->sites.items[site->id])
		merge->sites.items[site->id] = store_site(merge->store, site);
	return merge->sites.items[site->id];
}

static int64_t shifted(struct merge *merge, const struct merge_input *input, __int128 time_ns)
{
	if (time_ns >= -STORE_MAX_NS && time_ns <= STORE_MAX_NS)
		return (int64_t)time_ns;
	merge->misfit = input;
	return 0;
}

static void take_event(struct sink *sink, const struct traceprobe_event *given)
{
	struct merge *merge = SINK_OWNER(sink, struct merge);
	struct store *store = merge->store;
	struct traceprobe_event event = *given;
	struct entry entry = {
		.time_ns = shifted(merge, merge->input,
				   MIN(event.time_ns, STORE_MAX_NS) + merge->shift_ns),
		.duration_ns = (int64_t)MIN(event.duration_ns, STORE_MAX_NS),
		.id = event.id,
		.thread = add_thread(merge, event.thread),
		.scope = (uint32_t)merge->input->recording,
		.input = (uint32_t)(merge->input - merge->inputs.items),
		.kind = (uint8_t)event.kind,
	};

	if (event.kind == TRACEPROBE_EVENT_RENAME)
		return;
	event.time_ns = event.duration_ns = event.id = 0;
	event.site = add_site(merge, event.site);
	if (event.kind == TRACEPROBE_EVENT_ASYNC_SPAN) {
		uint32_t end_thread = add_thread(merge, event.end_thread);

		event.end_thread = &store->threads.items[end_thread].thread;
	}
	event.waker_tid = event.waker_tid ? moved_id(merge, event.waker_tid) : 0;
	event.waker_pid = event.waker_pid ? moved_id(merge, event.waker_pid) : 0;
	store_add(store, merge->is_unready ? &store->unready : &store->events, entry, &event);
}

static int check_store(struct sink *sink, struct traceprobe_error *error)
{
	return store_check(SINK_OWNER(sink, struct merge)->store, error);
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

static void place_input(struct merge *merge, struct merge_input *input)
{
	size_t index = (size_t)(input - merge->inputs.items);

	input->boot = input->recording = index;
	if (!is_placed(&input->summary))
		return;
	for (const struct merge_input *other = merge->inputs.items; other < input; other++) {
		if (!share_boot(&other->summary, &input->summary))
			continue;
		input->boot = other->boot;
		input->pid_offset = other->pid_offset;
		if (other->summary.origin_ns == input->summary.origin_ns)
			input->recording = other->recording;
	}
	merge->store->has_copies |= input->recording != index;
	if (input->boot == index)
		input->pid_offset = merge->boot_count++ * PID_STRIDE;
	merge->home = merge->home ?: input;
}

static void add_counts(struct trace_summary *sum, const struct trace_summary *input)
{
	sum->min_duration_ns = MAX(sum->min_duration_ns, input->min_duration_ns);
	sum->sample = MAX(sum->sample, input->sample);
	sum->events += input->events;
	sum->lost += input->lost;
	sum->unmatched_ends += input->unmatched_ends;
	sum->non_finite += input->non_finite;
	sum->uncertain_gaps += input->uncertain_gaps;
	sum->unknown_events += input->unknown_events;
}

/* What to add to one of a trace's times to get the wall clock's. */
static __int128 wall_offset(const struct merge_input *input)
{
	return (__int128)input->summary.origin_wall_ns - input->summary.origin_ns;
}

static __int128 shift_of(const struct merge *merge, const struct merge_input *input)
{
	const struct merge_input *boot = &merge->inputs.items[input->boot];

	if (!merge->home || boot == merge->home || !boot->summary.origin_wall_ns ||
	    !merge->home->summary.origin_wall_ns)
		return 0;
	return wall_offset(boot) - wall_offset(merge->home);
}

/* With no wall-clock time, a trace lines up only if it and the first both count from the boot. */
static bool has_common_clock(const struct merge *merge, const struct merge_input *input)
{
	return input->summary.origin_wall_ns ||
	       (input->summary.origin_ns && (!merge->home || merge->home->summary.origin_ns));
}

static void choose_home(struct merge *merge)
{
	ARRAY_EACH(input, merge->inputs)
		if (!merge->home && input->summary.origin_wall_ns)
			merge->home = input;
}

/* The merged origin is the earliest. If that is before the home boot, the clock is not its. */
static __int128 set_origin(struct merge *merge)
{
	struct trace_summary *summary = &merge->store->summary;
	__int128 origin = UINT64_MAX, bias;

	ARRAY_EACH(input, merge->inputs)
		origin = MIN(origin, input->summary.origin_ns + shift_of(merge, input));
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

/* Plays the open source into the store. */
static int add_input(struct merge *merge, const char *path, struct source *source)
{
	struct merge_input *input = &merge->inputs.items[merge->inputs.count++];
	int result;

	*input = (struct merge_input){ .name = input_name(path),
				       .summary = *source_summary(source) };
	place_input(merge, input);
	merge->input = input;
	merge->is_unready = !merge->home && input->summary.origin_wall_ns;
	merge->shift_ns = shift_of(merge, input);
	memset(merge->threads, 0, sizeof(merge->threads));
	result = source_play(source, &merge->sink, merge->job);
	add_counts(&merge->store->summary, source_summary(source));
	free(merge->sites.items);
	memset(&merge->sites, 0, sizeof(merge->sites));
	return result;
}

static int align(struct merge *merge)
{
	struct store *store = merge->store;

	choose_home(merge);
	sorter_finish(&store->unready);
	for (struct entry *entry; (entry = sorter_next(&store->unready));) {
		const struct merge_input *input = &merge->inputs.items[entry->input];

		entry->time_ns = shifted(merge, input, entry->time_ns + shift_of(merge, input));
		store_move(store, entry);
	}
	sorter_free(&store->unready);
	store->shift_ns = shifted(merge, merge->input, set_origin(merge));
	if (store->count)
		shifted(merge, merge->input, (__int128)store->last_ns + store->shift_ns);
	if (merge->misfit)
		return error_system(merge->job->error, ERANGE,
				    "the clock of %s is decades from the others': convert it alone",
				    merge->misfit->name);
	ARRAY_EACH(input, merge->inputs)
		if (store->is_merge && !has_common_clock(merge, input))
			warnings_add(&merge->job->warnings,
				     "%s does not say when it was recorded, so it may not line up "
				     "with the other inputs",
				     input->name);
	return store_check(store, merge->job->error);
}

/* `source` is open on the first path. */
static int merge_run(struct merge *merge, struct source *source, const char *const *paths)
{
	size_t count = 0;
	int result = 0;

	while (paths[count])
		count++;
	if (!merge->store || !ARRAY_RESERVE(merge->inputs, count))
		return error_no_memory(merge->job->error);
	merge->store->is_merge = count > 1;
	merge->store->keeps_flows = count == 1;
	for (size_t i = 0; i < count && !result; i++) {
		result = i ? source_open(source, paths[i], merge->job) : 0;
		result = result ?: add_input(merge, paths[i], source);
		source_close(source);
	}
	return result ?: align(merge);
}

int merge_open(struct source *source, const char *const *paths, const struct job *job)
{
	struct merge merge = { .sink = { .event = take_event, .flush = check_store }, .job = job };
	int result = source_open(source, paths[0], job);

	if (result < 0 || (!paths[1] && (!source->capture || capture_has_ids(source->capture))))
		return result;
	merge.store = store_new(paths[1] ? "the merged trace" : input_name(paths[0]));
	result = merge_run(&merge, source, paths);
	source_close(source);
	source->store = merge.store;
	free(merge.inputs.items);
	return result;
}
