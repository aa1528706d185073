/*
 * Reads Chrome JSON, ours or another tool's, and V8's CPU profiles into a store:
 *
 *	chrome_syntax.c		walks the file's lists, and finds its way on after a malformed event
 *	chrome_object.c		scans an event's fields and arguments
 *	chrome_event.c		turns those into entries
 *	chrome_stacks.c		reads stack frames and samples
 *	chrome_restore.c	recognises what our own writer made
 *	chrome_pair.c		joins begins to ends
 *	chrome_summary.c	reads what the trace says about itself, and finds its clock
 *	chrome.c		runs them, and warns of what was left out
 */
#pragma once

#include <locale.h>

#include "read/json_scan.h"
#include "read/store.h"

#define CHROME_MAX_ARGS 127 /* so that a begin's, an end's and a mark fit in one event */
#define CHROME_MAX_FRAMES (1U << 20)
#define CHROME_MAX_PROFILE_SAMPLES (1U << 23)
#define CHROME_CUT_FRAME "[truncated]"
#define CHROME_PLACES 3 /* of so many malformed events, the warning says where they are */

enum chrome_field {
	FIELD_PH,
	FIELD_CAT,
	FIELD_NAME,
	FIELD_PID,
	FIELD_TID,
	FIELD_TS,
	FIELD_DUR,
	FIELD_ID,
	FIELD_SCOPE,
	FIELD_BIND_ID,
	FIELD_FLOW_IN,
	FIELD_FLOW_OUT,
	FIELD_SF,
	FIELD_STACK,
	FIELD_TRACK,
	FIELD_SPAN_ID,
	FIELD_PARENT_ID,
	FIELD_TRACE_ID,
	FIELD_REMOTE_PARENT,
	FIELD_COUNT
};

/* The object that has been scanned. */
struct chrome_object {
	struct json_value fields[FIELD_COUNT];
	uint32_t present; /* a bit for each of those */
	bool has_members, has_local_id, has_too_many_args;
	bool is_trace; /* it is no event but holds them, and scanning stopped at that */
	uint32_t arg_count;
	struct traceprobe_arg args[CHROME_MAX_ARGS];
};

struct chrome_frame {
	uint32_t name;	 /* in `frame_names` */
	uint32_t parent; /* its number + 1, or 0 */
};

struct chrome {
	struct store *store;
	const struct job *job;
	const char *name;
	locale_t c_locale;
	struct json_scanner scanner;
	struct chrome_object object;
	struct unpacked unpacked[2];
	struct numbering task_names; /* of the pids and tids that are no small numbers */
	struct intern pids_by_tid;
	uint64_t latest_instant; /* a hash of the name and category of the store's latest entry */

	struct numbering frame_ids, frame_names;
	ARRAY(struct chrome_frame) frames;
	ARRAY(uint32_t) profile_frames; /* a CPU profile's samples, and the times between them */
	ARRAY(int64_t) profile_deltas;
	int64_t profile_start_ns;

	uint64_t event_count;	/* objects that have a phase */
	uint64_t trace_count;	/* more than one if files were concatenated */
	uint64_t start_count;	/* likewise, of our NDJSON */
	uint64_t left_out[128]; /* by phase; at 0, the malformed */
	struct {
		uint64_t line, offset;
	} places[CHROME_PLACES];
	uint64_t bad_values;   /* of counters, left out as no finite number */
	uint64_t noticed_lost; /* the sum of the loss notices */
	int64_t beginning_ns;  /* the wall-clock time of ts 0, where clang gives it */
	bool is_ours;	       /* it has our metadata */
	bool awaits_end;       /* it is our NDJSON, and the last line has not come */
	bool is_cut;
};

/* Its store is ready to be played. */
struct chrome *chrome_read(struct input *input, const char *name, const struct job *job);
void chrome_free(struct chrome *chrome);

/* chrome_syntax.c */
int chrome_parse(struct chrome *chrome);
/* Counts the unit at the scanner's mark. */
void chrome_count_malformed(struct chrome *chrome);

/* chrome_object.c */
void chrome_scan_object(struct chrome *chrome, bool may_be_trace);
/* The object's phase, or 0. */
char chrome_phase(const struct chrome_object *object);
bool chrome_read_time(const struct json_value *value, int64_t *ns);
/* An integer or a double. */
bool chrome_read_number(const struct chrome *chrome, struct traceprobe_text text,
			struct traceprobe_arg *arg);

static inline const struct json_value *chrome_field(const struct chrome_object *object,
						    enum chrome_field field)
{
	static const struct json_value absent = { VALUE_ABSENT, { "", 0 } };

	return object->present >> field & 1 ? &object->fields[field] : &absent;
}

/* chrome_event.c. Adds the event that the object is. */
void chrome_add_event(struct chrome *chrome);

/* chrome_stacks.c. The first two scan one item of a list. */
void chrome_scan_frame(struct chrome *chrome);
void chrome_scan_node(struct chrome *chrome);
void chrome_add_profile_value(struct chrome *chrome, const struct json_value *value, bool is_delta);
void chrome_add_profile(struct chrome *chrome);
/* Makes a sample of the object's "sf" or "stack". False if it has neither. */
bool chrome_take_stack(struct chrome *chrome, struct entry *entry, struct unpacked *sample);
/* Frames may be defined after their samples, so a sample gets them as it is delivered. */
void chrome_complete_stack(const struct chrome *chrome, struct unpacked *sample);

/* chrome_restore.c. Recognises marks, notices, ids and rows, which are sure without metadata. */
void chrome_restore_event(struct chrome *chrome, struct entry *entry, struct unpacked *unpacked);
/* Gives strings back the types that our writer had to spell as strings. */
void chrome_restore_types(struct unpacked *unpacked);
/* Its type is NULL if the event has none with that key. */
struct traceprobe_arg chrome_find_arg(const struct traceprobe_event *event,
				      struct traceprobe_text key);

/* chrome_summary.c. A member of metadata.traceprobe. */
void chrome_set_summary(struct chrome *chrome, struct traceprobe_arg member);
/* Takes the metadata event if it is the first or last line of our NDJSON. */
void chrome_take_summary_line(struct chrome *chrome, const struct traceprobe_event *event);
/* Chooses the origin and the shift onto the trace's clock, and completes the counts. */
void chrome_finish_summary(struct chrome *chrome);

/* chrome_pair.c. Empties the store's unready entries into its events. */
void chrome_pair(struct chrome *chrome);
