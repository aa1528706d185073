/*
 * Events that have to be sorted before any is delivered. Chrome JSON may be in any order and says
 * last what its clock is; a merge has to interleave its inputs. What does not fit in a few
 * megabytes goes to scratch space, and only threads and sites stay in memory.
 *
 * Adding never fails outright: store_check tells of a failure, and until then thread 0 stands in.
 */
#pragma once

#include "decode/packed.h"
#include "decode/sink.h"
#include "read/job.h"
#include "read/numbering.h"
#include "read/sorter.h"

/* The year 2065 as a wall-clock time. Three such times can be added without overflow. */
#define STORE_MAX_NS INT64_C(3000000000000000000)
#define STORE_MAX_THREADS (1U << 19)

/* Kinds that an entry has before pairing. They are never delivered. */
enum {
	ENTRY_BEGIN = 64,
	ENTRY_END,
	ENTRY_ASYNC_BEGIN,
	ENTRY_ASYNC_END,
};

struct store_thread {
	struct traceprobe_thread
		thread; /* its name is its own, and the other texts its process's */
	uint32_t process;
	/* Its spans came in order of completion, so the later of two equal ones is the outer. */
	bool inner_first;
	bool has_edges; /* begins or ends of its own spans */
	int64_t latest_begin_ns, latest_end_ns;
};

struct store_process {
	struct traceprobe_text name, cgroup, container_id;
};

struct store {
	struct trace_summary summary;
	const char *name; /* for messages */
	struct sorter events;
	struct sorter unready; /* those that lack an end or a clock, by `pair` and then by time */
	struct entry *latest;  /* the one added last, which may still be changed; or NULL */
	ARRAY(struct store_thread) threads;
	ARRAY(struct store_process) processes;
	ARRAY(struct traceprobe_site *) sites; /* site N is at N - 1 */
	struct numbering thread_ids, pids, site_texts;
	uint32_t recent_threads[256];
	uint64_t count, hits; /* of the entries that have been added */
	int64_t first_ns, last_ns;
	int errnum;

	/* How to play it. */
	int64_t shift_ns; /* is added to each time */
	uint64_t salt;	  /* is added to the seed of span ids */
	bool keeps_flows; /* or else each gets a new id, and a point of none becomes an instant */
	bool is_merge;	  /* a flow may begin anew in each input of its recording */
	bool has_copies;  /* some of those may share events */
	void (*complete)(void *context, struct unpacked *event); /* or NULL */
	void *context;
};

struct store *store_new(const char *name);
void store_free(struct store *store);

/* Fails if anything has. */
int store_check(const struct store *store, struct traceprobe_error *error);

uint32_t store_thread(struct store *store, int32_t pid, int32_t tid);

/* Takes those of the thread's texts that are not empty. */
void store_name(struct store *store, uint32_t thread, const struct traceprobe_thread *names);

/* A copy that lives as long as the store, with an id of its own. Or NULL. */
const struct traceprobe_site *store_site(struct store *store, const struct traceprobe_site *site);

/*
 * Adds the event to one of the two sorters. Its kind, times, id and thread are the entry's. The
 * store gives an entry its number if it has none, and its size.
 */
void store_add(struct store *store, struct sorter *sorter, struct entry entry,
	       const struct traceprobe_event *event);
/* Adds an entry, with its event, from `unready` to `events`. */
void store_move(struct store *store, const struct entry *entry);

/* The entry's event, but for its kind, times and id. Its texts point into the entry. */
void store_unpack(struct store *store, const struct entry *entry, struct unpacked *out);

static inline int64_t entry_end(const struct entry *entry)
{
	return entry->time_ns + entry->duration_ns;
}

static inline bool kind_is_flow(unsigned kind)
{
	return kind >= TRACEPROBE_EVENT_FLOW_BEGIN && kind <= TRACEPROBE_EVENT_FLOW_END;
}
