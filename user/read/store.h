/*
 * Events held in memory, for the jobs that cannot stream. Chrome JSON may be in any order and says
 * last what its clock is; a merge has to interleave its inputs.
 *
 * Adding never fails outright: when memory runs out, `exhausted` is set and number 0 stands in.
 */
#pragma once

#include "decode/sink.h"
#include "read/job.h"
#include "read/numbering.h"

/* The year 2065 as a wall-clock time. Three such times can be added without overflow. */
#define STORE_MAX_NS INT64_C(3000000000000000000)

/* Kinds that an entry has before pairing or instead of being removed. They are never delivered. */
enum {
	ENTRY_DROPPED = 64,
	ENTRY_BEGIN,
	ENTRY_END,
	ENTRY_ASYNC_BEGIN,
	ENTRY_ASYNC_END,
};

/* A traceprobe_event in which numbers stand for texts, threads and the site. */
struct entry {
	int64_t time_ns;
	int64_t duration_ns;
	union {
		uint64_t id;
		struct {
			int32_t cpu, waker_tid;
		};
	};
	uint32_t category, name;
	uint32_t thread, end_thread;
	uint32_t site;	    /* 0 if it has none */
	uint32_t part;	    /* in a merge, which input it came from */
	uint32_t first_arg; /* a sample's frames follow its arguments, as keys */
	uint16_t arg_count, end_arg_count, frame_count;
	uint8_t kind, flags, hits, state;
	bool local_id; /* the id means something only within its process */
};

struct entry_arg {
	uint32_t key;
	uint32_t type : 4, size : 28;
	uint64_t bits; /* the value, or where in `bytes` its text is */
};

struct store_thread {
	struct traceprobe_thread thread;
	uint32_t process;
	/* Its spans came in order of completion, so the later of two equal ones is the outer. */
	bool inner_first;
	int64_t latest_begin_ns, latest_end_ns;
};

struct store {
	struct trace_summary summary;
	ARRAY(struct entry) entries;
	ARRAY(struct entry_arg) args;
	ARRAY(char) bytes;
	ARRAY(struct store_thread) threads;
	ARRAY(struct traceprobe_text) process_names;
	ARRAY(struct traceprobe_site) sites; /* site N is at N - 1; the strings are borrowed */
	struct numbering texts, thread_ids, pids;
	uint32_t recent_texts[1024], recent_threads[256];
	ARRAY(struct place) order;
	bool exhausted;
};

/* An entry's place in a sort. */
struct place {
	int64_t time_ns;
	struct entry *entry;
};

struct store *store_new(void);
void store_free(struct store *store);

uint32_t store_text(struct store *store, struct traceprobe_text text);
uint32_t store_thread(struct store *store, int32_t pid, int32_t tid);

/* An empty name changes nothing. */
void store_name_thread(struct store *store, uint32_t thread, struct traceprobe_text name);
void store_name_process(struct store *store, uint32_t thread, struct traceprobe_text name);

/*
 * Give the entry one more argument; `set` puts it in place of any with the same key. An entry's
 * arguments are added one after another, and a sample's frames after them.
 */
void store_add_arg(struct store *store, struct entry *entry, struct entry_arg arg);
void store_set_arg(struct store *store, struct entry *entry, struct entry_arg arg);
void store_add_frame(struct store *store, struct entry *entry, struct traceprobe_text name);
void store_add(struct store *store, const struct entry *entry);

/* Copies an argument in, and gives one back whose text is valid until the next is copied in. */
struct entry_arg store_pack_arg(struct store *store, const struct traceprobe_arg *arg);
struct traceprobe_arg store_unpack_arg(const struct store *store, struct entry_arg arg);

/* Its type is NULL if the entry has none with that key. */
struct traceprobe_arg store_find_arg(const struct store *store, const struct entry *entry,
				     struct traceprobe_text key);

/* Moves the entry's arguments to the end of the store, so that more can be added. */
void store_reopen_args(struct store *store, struct entry *entry);

enum sorting {
	SORT_BY_BEGIN,
	SORT_BY_END,
	SORT_POINTS, /* only the entries that have no duration */
};

/* Fills `order` with the entries. `compare` takes two struct place. */
bool store_sort(struct store *store, enum sorting sorting,
		int (*compare)(const void *, const void *, void *), void *context);

/* A `compare`: by time, and then in the order of adding. */
int store_compare(const void *left, const void *right, void *unused);

/* Delivers the events in order of completion. */
int store_play(struct store *store, struct sink *sink, const struct job *job);

static inline struct traceprobe_text store_text_of(const struct store *store, uint32_t number)
{
	return store->texts.texts.items[number];
}

static inline int64_t entry_end(const struct entry *entry)
{
	return entry->time_ns + entry->duration_ns;
}

static inline bool entry_is_flow(const struct entry *entry)
{
	return entry->kind >= TRACEPROBE_EVENT_FLOW_BEGIN &&
	       entry->kind <= TRACEPROBE_EVENT_FLOW_END;
}

static inline bool entry_is_kernel(const struct entry *entry)
{
	return entry->kind == TRACEPROBE_EVENT_THREAD_STATE ||
	       entry->kind == TRACEPROBE_EVENT_SAMPLE;
}
