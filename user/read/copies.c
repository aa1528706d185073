#include "read/copies.h"

#include <sys/param.h>

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* A flow point at the start of a part was written as a begin or an instant, whatever it was. */
static int class_of(const struct entry *entry)
{
	return entry_is_flow(entry) ? TRACEPROBE_EVENT_INSTANT : entry->kind;
}

static int compare_identity(const struct entry *a, const struct entry *b, const size_t *recordings)
{
	return ORDER(a->time_ns, b->time_ns)
	    ?: ORDER(a->thread, b->thread)
	    ?: ORDER(class_of(a), class_of(b))
	    ?: ORDER(a->name, b->name)
	    ?: ORDER(a->category, b->category)
	    ?: ORDER(recordings[a->part], recordings[b->part]);
}

static int compare_fullest_first(const void *left, const void *right, void *recordings)
{
	const struct entry *a = ((const struct place *)left)->entry;
	const struct entry *b = ((const struct place *)right)->entry;

	return compare_identity(a, b, recordings)
	    ?: ORDER(b->duration_ns, a->duration_ns) ?: ORDER(b->kind, a->kind) ?: ORDER(a, b);
}

bool store_drop_copies(struct store *store, const size_t *recordings)
{
	const struct entry *kept = NULL;

	if (!store_sort(store, SORT_BY_BEGIN, compare_fullest_first, (void *)recordings))
		return false;
	ARRAY_EACH(place, store->order) {
		struct entry *entry = place->entry;

		if (!kept || compare_identity(kept, entry, recordings)) {
			kept = entry;
		} else if (entry->part != kept->part) {
			store->summary.events -= MIN(entry->hits, store->summary.events);
			entry->kind = ENTRY_DROPPED;
		}
	}
	return true;
}
