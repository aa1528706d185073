#include "read/store.h"

#include <sys/param.h>

#include "decode/span_ids.h"
#include "support/cleanup.h"
#include "support/scratch.h"
#include "support/text.h"

/* By time, and then the outer of two spans first, or the fuller of two copies of a flow's point. */
static bool event_precedes(const struct entry *a, const struct entry *b, const void *context)
{
	const struct store *store = context;

	if (a->time_ns != b->time_ns)
		return a->time_ns < b->time_ns;
	if (a->thread != b->thread)
		return a->thread < b->thread;
	if (a->duration_ns != b->duration_ns)
		return a->duration_ns > b->duration_ns;
	if (store->has_copies && a->kind != b->kind && !a->duration_ns)
		return a->kind > b->kind;
	return a->duration_ns && store->threads.items[a->thread].inner_first
		       ? a->number > b->number
		       : a->number < b->number;
}

static bool unready_precedes(const struct entry *a, const struct entry *b, const void *unused)
{
	(void)unused;
	if (a->pair != b->pair)
		return a->pair < b->pair;
	return a->time_ns != b->time_ns ? a->time_ns < b->time_ns : a->number < b->number;
}

static uint32_t number_of(struct store *store, struct numbering *table, const void *bytes,
			  size_t size)
{
	uint32_t number = 0;

	if (!numbering_add(table, bytes, size, &number))
		store->errnum = ENOMEM;
	return number;
}

static uint32_t look_up_thread(struct store *store, int32_t pid, int32_t tid)
{
	const int32_t key[] = { pid, tid };
	uint32_t number =
		store->errnum ? 0 : number_of(store, &store->thread_ids, key, sizeof(key));
	struct store_thread thread = { .thread = { pid, tid, number + 1, .name = TEXT("") },
				       .latest_begin_ns = INT64_MIN,
				       .latest_end_ns = INT64_MIN };

	if (number < store->threads.count)
		return number;
	thread.process = number_of(store, &store->pids, &pid, sizeof(pid));
	if (number > STORE_MAX_THREADS)
		store->errnum = E2BIG;
	else if (!ARRAY_RESERVE(store->processes, (size_t)thread.process + 1) ||
		 !ARRAY_PUSH(store->threads, thread))
		store->errnum = ENOMEM;
	return store->errnum ? 0 : number;
}

struct store *store_new(const char *name)
{
	struct store *store = calloc(1, sizeof(*store));

	if (!store)
		return NULL;
	store->name = name;
	store->events = (struct sorter){ event_precedes, .context = store };
	store->unready.precedes = unready_precedes;
	store->first_ns = INT64_MAX;
	store->last_ns = INT64_MIN;
	look_up_thread(store, 0, 0);
	if (!store->errnum)
		return store;
	store_free(store);
	return NULL;
}

static void text_free(struct traceprobe_text text)
{
	if (text.size)
		free((char *)text.data);
}

void store_free(struct store *store)
{
	if (!store)
		return;
	sorter_free(&store->events);
	sorter_free(&store->unready);
	ARRAY_EACH(thread, store->threads)
		text_free(thread->thread.name);
	for (size_t i = 0; i < store->processes.capacity; i++) {
		text_free(store->processes.items[i].name);
		text_free(store->processes.items[i].cgroup);
		text_free(store->processes.items[i].container_id);
	}
	ARRAY_EACH(site, store->sites)
		free(*site);
	free(store->threads.items);
	free(store->processes.items);
	free(store->sites.items);
	numbering_free(&store->thread_ids);
	numbering_free(&store->pids);
	numbering_free(&store->site_texts);
	free(store);
}

int store_check(const struct store *store, struct traceprobe_error *error)
{
	int errnum = store->errnum ?: store->events.errnum ?: store->unready.errnum;

	if (errnum == ENOMEM)
		return error_no_memory(error);
	if (errnum == E2BIG)
		return error_system(error, errnum,
				    "%s has too many threads: the limit is %u, so split it",
				    store->name, STORE_MAX_THREADS);
	if (errnum)
		return error_system(error, errnum,
				    "cannot sort %s in %s (%s): set TMPDIR to a folder with room",
				    store->name, scratch_folder(), strerror(errnum));
	return 0;
}

uint32_t store_thread(struct store *store, int32_t pid, int32_t tid)
{
	uint32_t *recent = &store->recent_threads[(uint32_t)tid % COUNT_OF(store->recent_threads)];
	const struct traceprobe_thread *guess = &store->threads.items[*recent].thread;

	if (guess->pid != pid || guess->tid != tid)
		*recent = look_up_thread(store, pid, tid);
	return *recent;
}

static void text_replace(struct store *store, struct traceprobe_text *old,
			 struct traceprobe_text text)
{
	char *copy;

	if (!text.size || text_equal(*old, text))
		return;
	copy = malloc(text.size);
	if (!copy) {
		store->errnum = ENOMEM;
		return;
	}
	text_free(*old);
	*old = (struct traceprobe_text){ memcpy(copy, text.data, text.size), text.size };
}

void store_name(struct store *store, uint32_t thread, const struct traceprobe_thread *names)
{
	struct store_process *process =
		&store->processes.items[store->threads.items[thread].process];

	text_replace(store, &store->threads.items[thread].thread.name, names->name);
	text_replace(store, &process->name, names->process_name);
	text_replace(store, &process->cgroup, names->cgroup);
	text_replace(store, &process->container_id, names->container_id);
}

static const char *site_text(struct store *store, const char *text)
{
	uint32_t number = number_of(store, &store->site_texts, text, strlen(text) + 1);

	return store->errnum ? "" : store->site_texts.texts.items[number].data;
}

const struct traceprobe_site *store_site(struct store *store, const struct traceprobe_site *site)
{
	struct traceprobe_site *copy = malloc(sizeof(*copy) + 2 * site->arg_count * sizeof(char *));
	const char **texts;

	if (!copy || !ARRAY_PUSH(store->sites, copy)) {
		free(copy);
		store->errnum = ENOMEM;
		return NULL;
	}
	texts = (const char **)(copy + 1);
	*copy = (struct traceprobe_site){
		.id = (uint32_t)store->sites.count,
		.line = site->line,
		.category = site_text(store, site->category),
		.name = site_text(store, site->name),
		.kind = site_text(store, site->kind),
		.lane = site_text(store, site->lane),
		.file = site_text(store, site->file),
		.object = site_text(store, site->object),
		.arg_count = site->arg_count,
		.arg_keys = texts,
		.arg_types = texts + site->arg_count,
	};
	for (size_t i = 0; i < site->arg_count; i++) {
		texts[i] = site_text(store, site->arg_keys[i]);
		texts[site->arg_count + i] = site_text(store, site->arg_types[i]);
	}
	return copy;
}

static void entry_commit(struct store *store, struct sorter *sorter, struct entry *entry)
{
	struct store_thread *thread = &store->threads.items[entry->thread];
	int64_t end_ns = sorter == &store->events ? entry_end(entry) : entry->time_ns;

	sorter_commit(sorter);
	store->latest = entry;
	thread->latest_end_ns = MAX(thread->latest_end_ns, end_ns);
	if (sorter != &store->events)
		return;
	store->first_ns = MIN(store->first_ns, entry->time_ns);
	store->last_ns = MAX(store->last_ns, entry->time_ns);
}

static bool event_has_links(const struct traceprobe_event *event)
{
	for (uint32_t i = 0; !event->span_id && i < event->arg_count; i++)
		if (span_ids_key_matters(event->category, event->args[i].key))
			return true;
	return event->span_id;
}

void store_add(struct store *store, struct sorter *sorter, struct entry entry,
	       const struct traceprobe_event *event)
{
	struct store_thread *thread = &store->threads.items[entry.thread];
	struct entry *added = sorter_reserve(sorter, packed_bound(event));

	store->latest = NULL;
	if (!added)
		return;
	if (entry.kind == TRACEPROBE_EVENT_SPAN && !entry.number) {
		thread->inner_first |= entry.time_ns < thread->latest_begin_ns &&
				       entry_end(&entry) >= thread->latest_end_ns;
		thread->latest_begin_ns = entry.time_ns;
	}
	entry.number = entry.number ?: ++store->count;
	entry.omits_names = packed_can_omit_names(event);
	entry.has_links = event_has_links(event);
	entry.size = (uint32_t)packed_write(event, entry.omits_names, added + 1);
	*added = entry;
	store->hits += event->hits;
	entry_commit(store, sorter, added);
}

void store_move(struct store *store, const struct entry *entry)
{
	struct entry *added = sorter_reserve(&store->events, entry->size);

	if (added)
		entry_commit(store, &store->events, memcpy(added, entry, entry_size(entry)));
}

static const struct traceprobe_thread *thread_show(struct store *store, uint32_t number)
{
	struct store_thread *thread = &store->threads.items[number];
	const struct store_process *process = &store->processes.items[thread->process];

	if (!thread->thread.process_name.data) {
		thread->thread.process_name = process->name.size ? process->name : TEXT("");
		thread->thread.cgroup = process->cgroup.size ? process->cgroup : TEXT("");
		thread->thread.container_id =
			process->container_id.size ? process->container_id : TEXT("");
	}
	return &thread->thread;
}

void store_unpack(struct store *store, const struct entry *entry, struct unpacked *out)
{
	packed_read(entry + 1, entry->size, thread_show(store, entry->thread), out);
	packed_set_site(out, out->site_id ? store->sites.items[out->site_id - 1] : NULL,
			entry->omits_names);
	if (out->event.end_thread)
		out->event.end_thread = thread_show(
			store, store_thread(store, out->end_thread.pid, out->end_thread.tid));
}
