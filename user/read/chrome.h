/*
 * Reads Chrome JSON, ours or another tool's, into a store:
 *
 *	chrome_syntax.c		walks the JSON, and says where each value stands
 *	chrome_event.c		turns an event's fields into entries
 *	chrome_restore.c	recognises what our own writer made
 *	chrome_pair.c		joins begins to ends, and flow points to flows
 *	chrome_summary.c	reads what the trace says about itself, and finds its clock
 *	chrome.c		runs them, and warns of what was left out
 */
#pragma once

#include <locale.h>

#include "read/input.h"
#include "read/store.h"

#define CHROME_MAX_DEPTH 100
#define CHROME_MAX_TOKEN_MIB 16
#define CHROME_MAX_ARGS 127 /* so that a begin's, an end's and a mark fit in one event */

/* A JSON scalar as it was written, or an array or object made compact. */
struct chrome_value {
	enum {
		CHROME_NULL,
		CHROME_BOOL,
		CHROME_NUMBER,
		CHROME_STRING,
		CHROME_NESTED
	} type;
	struct traceprobe_text text;
};

/* The event that is being read. Its fields come in any order. */
struct chrome_event {
	struct entry entry;
	int32_t pid, tid;
	uint32_t pid_label, tid_label; /* the text, where one is not a small number */
	int64_t duration_ns;
	uint64_t bind_id;
	char phase;
	bool has_fields, has_time, has_duration, has_id, flow_in, flow_out, malformed;
};

struct chrome {
	struct store *store;
	const struct job *job;
	const char *name;
	locale_t c_locale;
	struct chrome_event event;
	uint64_t event_count;	/* objects that have a phase */
	uint64_t trace_count;	/* more than one if files were concatenated */
	uint64_t left_out[128]; /* by phase; at 0, what is not a well-formed event */
	uint64_t bad_values;	/* of counters, left out as no finite number */
	uint64_t noticed_lost;	/* the sum of the loss notices */
	int64_t beginning_ns;	/* the wall-clock time of ts 0, where clang gives it */
	bool is_ours;		/* it has our metadata */
	bool awaits_end;	/* it is our NDJSON, and the last line has not come */
	bool is_cut;
};

struct store *chrome_read(struct input *input, const char *name, const struct job *job);

int chrome_parse(struct chrome *chrome, struct input *input);

/* A local id is the member "local" of "id2". */
void chrome_set_field(struct chrome *chrome, struct traceprobe_text key,
		      const struct chrome_value *value);
void chrome_set_id(struct chrome *chrome, const struct chrome_value *value, bool local);
void chrome_add_arg(struct chrome *chrome, struct traceprobe_text key,
		    const struct chrome_value *value);
void chrome_end_event(struct chrome *chrome);

/* An integer or a double. */
bool chrome_read_number(const struct chrome *chrome, struct traceprobe_text text,
			struct traceprobe_arg *arg);

/* Recognises marks, notices, thread states and samples, which need no metadata to be sure of. */
void chrome_restore_event(struct chrome *chrome, struct entry *entry);

/* Gives strings back the types that our writer had to spell as strings. */
void chrome_restore_types(struct store *store);

/* A member of metadata.traceprobe. */
void chrome_set_summary(struct chrome *chrome, struct traceprobe_text key,
			const struct chrome_value *value);

/* Whether the metadata event was the first or last line of our NDJSON. */
bool chrome_take_summary_line(struct chrome *chrome, const struct entry *entry);

/* Chooses the origin, moves the entries onto the trace's clock, and completes the counts. */
void chrome_finish_summary(struct chrome *chrome);

/* Flows keep their ids if `keep_flow_ids`, and otherwise each gets a new one. */
void chrome_pair(struct store *store, bool keep_flow_ids);
