#include "read/timeline.h"

#include <sys/param.h>

#include "decode/packed.h"
#include "support/cleanup.h"
#include "write/content.h"

#define EVENTS_PER_FLUSH 65536

static uint32_t number_of(struct timeline *timeline, struct numbering *table, const void *bytes,
			  size_t size)
{
	uint32_t number = 0;

	timeline->exhausted |= !numbering_add(table, bytes, size, &number);
	return number;
}

static uint32_t look_up_thread(struct timeline *timeline, int32_t pid, int32_t tid)
{
	const int32_t key[] = { pid, tid };
	uint32_t number = number_of(timeline, &timeline->thread_ids, key, sizeof(key)), process;

	if (number < timeline->threads.count)
		return number;
	process = number_of(timeline, &timeline->pids, &pid, sizeof(pid));
	if (timeline->exhausted || !ARRAY_RESERVE(timeline->process_names, (size_t)process + 1) ||
	    !ARRAY_PUSH(timeline->threads,
			(struct timeline_thread){ .thread = { pid, tid, number + 1, TEXT("") },
						  .process = process,
						  .latest_begin_ns = INT64_MIN,
						  .latest_end_ns = INT64_MIN })) {
		timeline->exhausted = true;
		return 0;
	}
	return number;
}

struct timeline *timeline_new(void)
{
	struct timeline *timeline = calloc(1, sizeof(*timeline));

	if (!timeline)
		return NULL;
	/* Number 0 of everything exists from the start, to stand in when memory runs out. */
	number_of(timeline, &timeline->texts, "", 0);
	look_up_thread(timeline, 0, 0);
	if (timeline->exhausted || !ARRAY_RESERVE(timeline->bytes, 1) ||
	    !ARRAY_RESERVE(timeline->args, 1)) {
		timeline_free(timeline);
		return NULL;
	}
	return timeline;
}

void timeline_free(struct timeline *timeline)
{
	if (!timeline)
		return;
	free(timeline->entries.items);
	free(timeline->args.items);
	free(timeline->bytes.items);
	free(timeline->threads.items);
	free(timeline->process_names.items);
	free(timeline->sites.items);
	free(timeline->order.items);
	numbering_free(&timeline->texts);
	numbering_free(&timeline->thread_ids);
	numbering_free(&timeline->pids);
	free(timeline);
}

uint32_t timeline_text(struct timeline *timeline, struct traceprobe_text text)
{
	uint32_t *recent;

	if (!text.size)
		return 0;
	/* A few names and keys come again and again, and this guess is cheaper than a hash. */
	recent = &timeline->recent_texts[(text.size * 61 + (size_t)(uint8_t)text.data[0] * 7 +
					  (uint8_t)text.data[text.size - 1]) %
					 COUNT_OF(timeline->recent_texts)];
	if (!text_equal(timeline_text_of(timeline, *recent), text))
		*recent = number_of(timeline, &timeline->texts, text.data, text.size);
	return *recent;
}

uint32_t timeline_thread(struct timeline *timeline, int32_t pid, int32_t tid)
{
	uint32_t *recent =
		&timeline->recent_threads[(uint32_t)tid % COUNT_OF(timeline->recent_threads)];
	const struct traceprobe_thread *guess = &timeline->threads.items[*recent].thread;

	if (guess->pid != pid || guess->tid != tid)
		*recent = look_up_thread(timeline, pid, tid);
	return *recent;
}

static void rename_text(struct timeline *timeline, struct traceprobe_text *old,
			struct traceprobe_text name)
{
	if (name.size && !text_equal(*old, name))
		*old = timeline_text_of(timeline, timeline_text(timeline, name));
}

void timeline_name_thread(struct timeline *timeline, uint32_t thread, struct traceprobe_text name)
{
	rename_text(timeline, &timeline->threads.items[thread].thread.name, name);
}

void timeline_name_process(struct timeline *timeline, uint32_t thread, struct traceprobe_text name)
{
	uint32_t process = timeline->threads.items[thread].process;

	rename_text(timeline, &timeline->process_names.items[process], name);
}

static bool push_arg(struct timeline *timeline, struct entry *entry, struct entry_arg arg)
{
	if (!entry->arg_count && !entry->frame_count)
		entry->first_arg = (uint32_t)timeline->args.count;
	timeline->exhausted |=
		timeline->args.count == UINT32_MAX || !ARRAY_PUSH(timeline->args, arg);
	return !timeline->exhausted;
}

void timeline_add_arg(struct timeline *timeline, struct entry *entry, struct entry_arg arg)
{
	struct entry_arg *args = timeline->args.items + entry->first_arg;

	for (size_t i = 0; i < entry->arg_count; i++) {
		if (args[i].key == arg.key) {
			args[i] = arg;
			return;
		}
	}
	if (entry->arg_count < PACKED_MAX_ARGS)
		entry->arg_count += push_arg(timeline, entry, arg);
}

void timeline_add_frame(struct timeline *timeline, struct entry *entry, struct traceprobe_text name)
{
	if (entry->frame_count < PACKED_MAX_FRAMES)
		entry->frame_count +=
			push_arg(timeline, entry,
				 (struct entry_arg){ .key = timeline_text(timeline, name) });
}

void timeline_reopen_args(struct timeline *timeline, struct entry *entry)
{
	size_t first = entry->first_arg, count = TAKE(entry->arg_count, 0);

	for (size_t i = 0; i < count; i++)
		entry->arg_count += push_arg(timeline, entry, timeline->args.items[first + i]);
}

void timeline_add(struct timeline *timeline, const struct entry *entry)
{
	struct timeline_thread *thread = &timeline->threads.items[entry->thread];

	if (entry->kind == TRACEPROBE_EVENT_SPAN) {
		thread->inner_first |= entry->time_ns < thread->latest_begin_ns &&
				       entry_end(entry) >= thread->latest_end_ns;
		thread->latest_begin_ns = entry->time_ns;
	}
	thread->latest_end_ns = MAX(thread->latest_end_ns, entry_end(entry));
	timeline->exhausted |= !ARRAY_PUSH(timeline->entries, *entry);
}

struct entry_arg timeline_pack_arg(struct timeline *timeline, const struct traceprobe_arg *arg)
{
	struct entry_arg packed = { timeline_text(timeline, arg->key), arg->type, 0, arg->value.u };

	if (!content_has_text(arg))
		return packed;
	packed.bits = timeline->bytes.count;
	if (!ARRAY_RESERVE(timeline->bytes, packed.bits + arg->value.text.size)) {
		timeline->exhausted = true;
	} else if (arg->value.text.size) {
		packed.size = arg->value.text.size;
		memcpy(timeline->bytes.items + packed.bits, arg->value.text.data, packed.size);
		timeline->bytes.count += packed.size;
	}
	return packed;
}

static inline void unpack_arg(const struct timeline *timeline, struct entry_arg arg,
			      struct traceprobe_arg *out)
{
	out->key = timeline_text_of(timeline, arg.key);
	out->type = arg.type;
	if (content_has_text(out))
		out->value.text =
			(struct traceprobe_text){ timeline->bytes.items + arg.bits, arg.size };
	else
		out->value.u = arg.bits;
}

struct traceprobe_arg timeline_unpack_arg(const struct timeline *timeline, struct entry_arg arg)
{
	struct traceprobe_arg unpacked = { 0 };

	unpack_arg(timeline, arg, &unpacked);
	return unpacked;
}

struct traceprobe_arg timeline_find_arg(const struct timeline *timeline, const struct entry *entry,
					struct traceprobe_text key)
{
	const struct entry_arg *args = timeline->args.items + entry->first_arg;

	for (size_t i = 0; i < entry->arg_count; i++)
		if (text_equal(timeline_text_of(timeline, args[i].key), key))
			return timeline_unpack_arg(timeline, args[i]);
	return (struct traceprobe_arg){ .key = key, .type = TRACEPROBE_TYPE_NULL };
}

int timeline_compare(const void *left, const void *right, void *unused)
{
	const struct place *a = left, *b = right;

	(void)unused;
	if (a->time_ns != b->time_ns)
		return a->time_ns < b->time_ns ? -1 : 1;
	return (a->entry > b->entry) - (a->entry < b->entry);
}

bool timeline_sort(struct timeline *timeline, enum sorting sorting,
		   int (*compare)(const void *, const void *, void *), void *context)
{
	struct place *order;
	bool sorted = true;
	size_t count = 0;

	if (timeline->exhausted || !ARRAY_RESERVE(timeline->order, timeline->entries.count + 1))
		return false;
	order = timeline->order.items;
	ARRAY_EACH(entry, timeline->entries) {
		if (entry->kind == ENTRY_DROPPED || (sorting == SORT_POINTS && entry->duration_ns))
			continue;
		order[count] =
			(struct place){ sorting == SORT_BY_END ? entry_end(entry) : entry->time_ns,
					entry };
		sorted &= !count || order[count - 1].time_ns < order[count].time_ns;
		count++;
	}
	timeline->order.count = count;
	if (!sorted)
		qsort_r(order, count, sizeof(*order), compare, context);
	return true;
}

static void unpack(const struct timeline *timeline, const struct entry *entry, struct unpacked *out)
{
	const struct traceprobe_text *texts = timeline->texts.texts.items;
	const struct entry_arg *args = timeline->args.items + entry->first_arg;
	struct traceprobe_event *event = &out->event;

	*event = (struct traceprobe_event){
		.kind = entry->kind,
		.flags = entry->flags,
		.time_ns = (uint64_t)entry->time_ns,
		.duration_ns = (uint64_t)entry->duration_ns,
		.category = texts[entry->category],
		.name = texts[entry->name],
		.thread = &timeline->threads.items[entry->thread].thread,
		.site = entry->site ? &timeline->sites.items[entry->site - 1] : NULL,
		.args = out->args,
		.arg_count = entry->arg_count,
		.hits = entry->hits,
		.end_arg_count = entry->end_arg_count,
		.frames = out->frames,
		.frame_count = entry->frame_count,
	};
	for (size_t i = 0; i < entry->arg_count; i++)
		unpack_arg(timeline, args[i], &out->args[i]);
	for (size_t i = 0; i < entry->frame_count; i++)
		out->frames[i] = texts[args[entry->arg_count + i].key];
	if (entry->kind == TRACEPROBE_EVENT_ASYNC_SPAN)
		event->end_thread = &timeline->threads.items[entry->end_thread].thread;
	if (entry_is_kernel(entry)) {
		event->state = entry->state;
		event->cpu = entry->cpu;
		event->waker_tid = entry->waker_tid;
	} else {
		event->id = entry->id;
	}
}

int timeline_play(struct timeline *timeline, struct sink *sink, const struct job *job)
{
	struct unpacked unpacked;

	if (!timeline_sort(timeline, SORT_BY_END, timeline_compare, NULL))
		return error_no_memory(job->error);
	ARRAY_EACH(thread, timeline->threads) {
		struct traceprobe_text name = timeline->process_names.items[thread->process];

		thread->thread.process_name = name.size ? name : TEXT("");
	}
	for (size_t i = 0; i < timeline->order.count;) {
		int result;

		unpack(timeline, timeline->order.items[i++].entry, &unpacked);
		sink->event(sink, &unpacked.event);
		if (i % EVENTS_PER_FLUSH)
			continue;
		result = sink->flush(sink, job->error)
				 ?: job_progress(job, "processing", i, timeline->order.count);
		if (result < 0)
			return result;
	}
	return 0;
}
