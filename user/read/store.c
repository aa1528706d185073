#include "read/store.h"

#include <sys/param.h>

#include "decode/packed.h"
#include "support/cleanup.h"
#include "write/content.h"

#define EVENTS_PER_FLUSH 65536

static uint32_t number_of(struct store *store, struct numbering *table, const void *bytes,
			  size_t size)
{
	uint32_t number = 0;

	store->exhausted |= !numbering_add(table, bytes, size, &number);
	return number;
}

static uint32_t look_up_thread(struct store *store, int32_t pid, int32_t tid)
{
	const int32_t key[] = { pid, tid };
	uint32_t number = number_of(store, &store->thread_ids, key, sizeof(key)), process;

	if (number < store->threads.count)
		return number;
	process = number_of(store, &store->pids, &pid, sizeof(pid));
	if (store->exhausted || !ARRAY_RESERVE(store->process_names, (size_t)process + 1) ||
	    !ARRAY_PUSH(store->threads, (struct store_thread){ .thread = { pid, tid, number + 1,
									   TEXT(""), TEXT("") },
							       .process = process,
							       .latest_begin_ns = INT64_MIN,
							       .latest_end_ns = INT64_MIN })) {
		store->exhausted = true;
		return 0;
	}
	return number;
}

struct store *store_new(void)
{
	struct store *store = calloc(1, sizeof(*store));

	if (!store)
		return NULL;
	/* Number 0 of everything exists from the start, to stand in when memory runs out. */
	number_of(store, &store->texts, "", 0);
	look_up_thread(store, 0, 0);
	if (store->exhausted || !ARRAY_RESERVE(store->bytes, 1) || !ARRAY_RESERVE(store->args, 1)) {
		store_free(store);
		return NULL;
	}
	return store;
}

void store_free(struct store *store)
{
	if (!store)
		return;
	free(store->entries.items);
	free(store->args.items);
	free(store->bytes.items);
	free(store->threads.items);
	free(store->process_names.items);
	free(store->sites.items);
	free(store->order.items);
	numbering_free(&store->texts);
	numbering_free(&store->thread_ids);
	numbering_free(&store->pids);
	free(store);
}

uint32_t store_text(struct store *store, struct traceprobe_text text)
{
	uint32_t *recent;

	if (!text.size)
		return 0;
	/* A few names and keys come again and again, and this guess is cheaper than a hash. */
	recent = &store->recent_texts[(text.size * 61 + (size_t)(uint8_t)text.data[0] * 7 +
				       (uint8_t)text.data[text.size - 1]) %
				      COUNT_OF(store->recent_texts)];
	if (!text_equal(store_text_of(store, *recent), text))
		*recent = number_of(store, &store->texts, text.data, text.size);
	return *recent;
}

uint32_t store_thread(struct store *store, int32_t pid, int32_t tid)
{
	uint32_t *recent = &store->recent_threads[(uint32_t)tid % COUNT_OF(store->recent_threads)];
	const struct traceprobe_thread *guess = &store->threads.items[*recent].thread;

	if (guess->pid != pid || guess->tid != tid)
		*recent = look_up_thread(store, pid, tid);
	return *recent;
}

static void rename_text(struct store *store, struct traceprobe_text *old,
			struct traceprobe_text name)
{
	if (name.size && !text_equal(*old, name))
		*old = store_text_of(store, store_text(store, name));
}

void store_name_thread(struct store *store, uint32_t thread, struct traceprobe_text name)
{
	rename_text(store, &store->threads.items[thread].thread.name, name);
}

void store_name_process(struct store *store, uint32_t thread, struct traceprobe_text name)
{
	uint32_t process = store->threads.items[thread].process;

	rename_text(store, &store->process_names.items[process], name);
}

static bool push_arg(struct store *store, struct entry *entry, struct entry_arg arg)
{
	if (!entry->arg_count && !entry->frame_count)
		entry->first_arg = (uint32_t)store->args.count;
	store->exhausted |= store->args.count == UINT32_MAX || !ARRAY_PUSH(store->args, arg);
	return !store->exhausted;
}

void store_add_arg(struct store *store, struct entry *entry, struct entry_arg arg)
{
	if (entry->arg_count < PACKED_MAX_ARGS)
		entry->arg_count += push_arg(store, entry, arg);
}

void store_set_arg(struct store *store, struct entry *entry, struct entry_arg arg)
{
	struct entry_arg *args = store->args.items + entry->first_arg;

	for (size_t i = 0; i < entry->arg_count; i++) {
		if (args[i].key == arg.key) {
			args[i] = arg;
			return;
		}
	}
	store_add_arg(store, entry, arg);
}

void store_add_frame(struct store *store, struct entry *entry, struct traceprobe_text name)
{
	if (entry->frame_count < PACKED_MAX_FRAMES)
		entry->frame_count += push_arg(
			store, entry, (struct entry_arg){ .key = store_text(store, name) });
}

void store_reopen_args(struct store *store, struct entry *entry)
{
	size_t first = entry->first_arg, count = TAKE(entry->arg_count, 0);

	for (size_t i = 0; i < count; i++)
		entry->arg_count += push_arg(store, entry, store->args.items[first + i]);
}

void store_add(struct store *store, const struct entry *entry)
{
	struct store_thread *thread = &store->threads.items[entry->thread];

	if (entry->kind == TRACEPROBE_EVENT_SPAN) {
		thread->inner_first |= entry->time_ns < thread->latest_begin_ns &&
				       entry_end(entry) >= thread->latest_end_ns;
		thread->latest_begin_ns = entry->time_ns;
	}
	thread->latest_end_ns = MAX(thread->latest_end_ns, entry_end(entry));
	store->exhausted |= !ARRAY_PUSH(store->entries, *entry);
}

struct entry_arg store_pack_arg(struct store *store, const struct traceprobe_arg *arg)
{
	struct entry_arg packed = { store_text(store, arg->key), arg->type, 0, arg->value.u };

	if (!arg_has_text(arg))
		return packed;
	packed.bits = store->bytes.count;
	if (!ARRAY_RESERVE(store->bytes, packed.bits + arg->value.text.size)) {
		store->exhausted = true;
	} else if (arg->value.text.size) {
		packed.size = arg->value.text.size;
		memcpy(store->bytes.items + packed.bits, arg->value.text.data, packed.size);
		store->bytes.count += packed.size;
	}
	return packed;
}

static inline void unpack_arg(const struct store *store, struct entry_arg arg,
			      struct traceprobe_arg *out)
{
	out->key = store_text_of(store, arg.key);
	out->type = arg.type;
	if (arg_has_text(out))
		out->value.text =
			(struct traceprobe_text){ store->bytes.items + arg.bits, arg.size };
	else
		out->value.u = arg.bits;
}

struct traceprobe_arg store_unpack_arg(const struct store *store, struct entry_arg arg)
{
	struct traceprobe_arg unpacked = { 0 };

	unpack_arg(store, arg, &unpacked);
	return unpacked;
}

struct traceprobe_arg store_find_arg(const struct store *store, const struct entry *entry,
				     struct traceprobe_text key)
{
	const struct entry_arg *args = store->args.items + entry->first_arg;

	for (size_t i = 0; i < entry->arg_count; i++)
		if (text_equal(store_text_of(store, args[i].key), key))
			return store_unpack_arg(store, args[i]);
	return (struct traceprobe_arg){ .key = key, .type = TRACEPROBE_TYPE_NULL };
}

int store_compare(const void *left, const void *right, void *unused)
{
	const struct place *a = left, *b = right;

	(void)unused;
	if (a->time_ns != b->time_ns)
		return a->time_ns < b->time_ns ? -1 : 1;
	return (a->entry > b->entry) - (a->entry < b->entry);
}

bool store_sort(struct store *store, enum sorting sorting,
		int (*compare)(const void *, const void *, void *), void *context)
{
	struct place *order;
	bool sorted = true;
	size_t count = 0;

	if (store->exhausted || !ARRAY_RESERVE(store->order, store->entries.count + 1))
		return false;
	order = store->order.items;
	ARRAY_EACH(entry, store->entries) {
		if (entry->kind == ENTRY_DROPPED || (sorting == SORT_POINTS && entry->duration_ns))
			continue;
		order[count] =
			(struct place){ sorting == SORT_BY_END ? entry_end(entry) : entry->time_ns,
					entry };
		sorted &= !count || order[count - 1].time_ns < order[count].time_ns;
		count++;
	}
	store->order.count = count;
	if (!sorted)
		qsort_r(order, count, sizeof(*order), compare, context);
	return true;
}

static void unpack(const struct store *store, const struct entry *entry, struct unpacked *out)
{
	const struct traceprobe_text *texts = store->texts.texts.items;
	const struct entry_arg *args = store->args.items + entry->first_arg;
	struct traceprobe_event *event = &out->event;

	*event = (struct traceprobe_event){
		.kind = entry->kind,
		.flags = entry->flags,
		.time_ns = (uint64_t)entry->time_ns,
		.duration_ns = (uint64_t)entry->duration_ns,
		.category = texts[entry->category],
		.name = texts[entry->name],
		.thread = &store->threads.items[entry->thread].thread,
		.site = entry->site ? &store->sites.items[entry->site - 1] : NULL,
		.args = out->args,
		.arg_count = entry->arg_count,
		.hits = entry->hits,
		.end_arg_count = entry->end_arg_count,
		.frames = out->frames,
		.frame_count = entry->frame_count,
	};
	for (size_t i = 0; i < entry->arg_count; i++)
		unpack_arg(store, args[i], &out->args[i]);
	for (size_t i = 0; i < entry->frame_count; i++)
		out->frames[i] = texts[args[entry->arg_count + i].key];
	if (entry->kind == TRACEPROBE_EVENT_ASYNC_SPAN)
		event->end_thread = &store->threads.items[entry->end_thread].thread;
	if (entry_is_kernel(entry)) {
		event->state = entry->state;
		event->cpu = entry->cpu;
		event->waker_tid = entry->waker_tid;
	} else {
		event->id = entry->id;
	}
}

int store_play(struct store *store, struct sink *sink, const struct job *job)
{
	struct unpacked unpacked;

	if (!store_sort(store, SORT_BY_END, store_compare, NULL))
		return error_no_memory(job->error);
	ARRAY_EACH(thread, store->threads) {
		struct traceprobe_text name = store->process_names.items[thread->process];

		thread->thread.process_name = name.size ? name : TEXT("");
	}
	for (size_t i = 0; i < store->order.count;) {
		int result;

		unpack(store, store->order.items[i++].entry, &unpacked);
		sink->event(sink, &unpacked.event);
		if (i % EVENTS_PER_FLUSH)
			continue;
		result = sink->flush(sink, job->error)
				 ?: job_progress(job, "processing", i, store->order.count);
		if (result < 0)
			return result;
	}
	return 0;
}
