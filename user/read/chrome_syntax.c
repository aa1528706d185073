/*
 * A file is a list of events, an object that holds one, or events alone, as in NDJSON.
 *
 * After a malformed event the walk is astray: it tries each opening brace, and is back on its way
 * at the first that begins a whole event.
 */
#include <inttypes.h>
#include <stdio.h>

#include "read/chrome.h"
#include "read/decimal.h"
#include "support/text.h"

#define LOOKAHEAD 64

struct walk {
	struct chrome *chrome;
	struct json_scanner *scanner;
	int failure;
	bool is_astray;
	bool may_be_cut; /* what led it astray was the input's end, or zeroes that may be that */
};

static void refuse(struct walk *walk, const char *cause)
{
	walk->failure = error_system(walk->chrome->job->error, EBADMSG,
				     "%s is not a trace that traceprobe reads (%s): give it a .tpr "
				     "file, Chrome JSON with trace events, or a .cpuprofile",
				     walk->chrome->name, cause);
}

static void exceed(struct walk *walk, const char *what, unsigned limit, const char *unit)
{
	walk->failure = error_system(walk->chrome->job->error, E2BIG,
				     "%s has %s, at line %" PRIu64 " (byte %" PRIu64
				     "): the limit is %u %s, so remove that",
				     walk->chrome->name, what, json_line(walk->scanner),
				     json_offset(walk->scanner), limit, unit);
}

/* Ends the walk at any fault but one of syntax. */
static bool has_failed(struct walk *walk)
{
	const struct chrome *chrome = walk->chrome;
	enum json_fault fault = walk->scanner->fault;

	if (walk->failure)
		return true;
	if (fault == FAULT_INPUT)
		walk->failure = -chrome->job->error->errnum;
	else if (fault == FAULT_DEPTH)
		exceed(walk, "JSON that is nested too deeply", JSON_MAX_DEPTH, "levels");
	else if (fault == FAULT_VALUE_SIZE)
		exceed(walk, "a value that is too long", JSON_MAX_VALUE_MIB, "MiB");
	else if (fault == FAULT_UNIT_SIZE)
		exceed(walk, "an event that is too long", JSON_MAX_UNIT_MIB, "MiB");
	else if (chrome->object.has_too_many_args)
		exceed(walk, "too many arguments", CHROME_MAX_ARGS, "in an event");
	else if (chrome->frames.count > CHROME_MAX_FRAMES)
		exceed(walk, "too many stack frames", CHROME_MAX_FRAMES, "in a file");
	else if (chrome->profile_frames.count > CHROME_MAX_PROFILE_SAMPLES ||
		 chrome->profile_deltas.count > CHROME_MAX_PROFILE_SAMPLES)
		exceed(walk, "too many samples", CHROME_MAX_PROFILE_SAMPLES, "in a CPU profile");
	else
		walk->failure = store_check(chrome->store, chrome->job->error);
	return walk->failure;
}

void chrome_count_malformed(struct chrome *chrome)
{
	uint64_t count = chrome->left_out[0]++;

	if (count >= CHROME_PLACES)
		return;
	chrome->places[count].line = json_line(&chrome->scanner);
	chrome->places[count].offset = json_offset(&chrome->scanner);
}

/* The unit at the mark is broken at `at`. */
static void go_astray(struct walk *walk)
{
	struct json_scanner *scanner = walk->scanner;

	walk->may_be_cut = !*scanner->at;
	walk->is_astray = true;
	chrome_count_malformed(walk->chrome);
	scanner->at = scanner->mark + (scanner->mark < scanner->end);
}

/* Whether a list of events ends here, and a member that we know of follows it. */
static bool is_at_next_member(struct json_scanner *scanner)
{
	static const char *const keys[] = { "metadata",	 "stackFrames",	    "samples",
					    "otherData", "displayTimeUnit", "beginningOfTime" };
	const char *at;

	json_want(scanner, LOOKAHEAD);
	at = scanner->at + 1 + strspn(scanner->at + 1, " \t\r\n,");
	for (size_t i = 0; *at == '"' && i < COUNT_OF(keys); i++)
		if (!strncmp(at + 1, keys[i], strlen(keys[i])))
			return true;
	return false;
}

/*
 * Moves on to what may be an event or the list's end. True if it stands where an event would: at
 * the start of a line, or after "},".
 */
static bool seek_event(struct json_scanner *scanner, bool is_in_trace)
{
	char last = 0, before = 0;

	for (json_want(scanner, 1); scanner->at < scanner->end; json_want(scanner, 1)) {
		char next = *scanner->at;

		if (next == '{' || (next == ']' && is_in_trace && is_at_next_member(scanner)))
			break;
		scanner->at++;
		if (next == '\n' || (uint8_t)next > ' ') {
			before = last;
			last = next;
		}
	}
	return last == '\n' || (last == ',' && before == '}');
}

static void object_scan(struct walk *walk, unsigned depth, bool may_be_trace)
{
	do {
		walk->scanner->depth = depth;
		chrome_scan_object(walk->chrome, may_be_trace);
	} while (json_retry(walk->scanner));
}

static void event_take(struct walk *walk, bool is_in_place)
{
	const struct chrome_object *object = &walk->chrome->object;

	if (!walk->is_astray && !walk->scanner->fault) {
		chrome_add_event(walk->chrome);
	} else if (walk->scanner->fault && (!walk->is_astray || is_in_place)) {
		go_astray(walk);
	} else if (walk->scanner->fault) {
		walk->scanner->at = walk->scanner->mark + 1;
	} else if (chrome_phase(object) == 'M' ||
		   (chrome_phase(object) && chrome_field(object, FIELD_TS)->type)) {
		walk->is_astray = walk->may_be_cut = false;
		chrome_add_event(walk->chrome);
	}
}

/* Reads events up to the list's closing bracket. False if the input ends first. */
static bool events_read(struct walk *walk, unsigned depth)
{
	struct json_scanner *scanner = walk->scanner;

	while (!has_failed(walk)) {
		bool is_in_place = walk->is_astray && seek_event(scanner, depth > 1);
		int next = json_mark(scanner);

		if (next == EOF)
			break;
		if (next == '{') {
			object_scan(walk, depth, false);
			if (!has_failed(walk))
				event_take(walk, is_in_place);
		} else if (next == ',' || (next == ']' && depth)) {
			scanner->at++;
			walk->is_astray = walk->may_be_cut = false;
			if (next == ']')
				return true;
		} else if (next == '[' && !depth) {
			return true;
		} else {
			go_astray(walk);
		}
	}
	return false;
}

enum list {
	LIST_FRAMES,
	LIST_NODES,
	LIST_SAMPLES,
	LIST_DELTAS,
	LIST_METADATA,
};

/* A copy of its start, as the scanner will move on. False if it is broken or cut. */
static bool key_read(struct json_scanner *scanner, char key[static LOOKAHEAD])
{
	struct traceprobe_text text;

	do
		json_key(scanner, &text);
	while (json_retry(scanner));
	if (!scanner->fault)
		snprintf(key, LOOKAHEAD, "%.*s", (int)text.size, text.data);
	return !scanner->fault;
}

/* Other tools' metadata may be of any size. */
static void metadata_member_read(struct chrome *chrome)
{
	struct json_scanner *scanner = &chrome->scanner;
	struct traceprobe_arg member = { .type = TRACEPROBE_TYPE_STRING };
	struct json_value value;
	char key[LOOKAHEAD];

	if (!key_read(scanner, key))
		return;
	if (json_mark(scanner) != '{' || strcmp(key, "traceprobe") != 0) {
		json_skip(scanner);
		return;
	}
	do {
		scanner->depth = 2;
		json_enter(scanner, '{');
		while (json_next_key(scanner, &member.key) && json_value(scanner, &value) &&
		       scanner->at != scanner->end) {
			member.value.text = value.text;
			chrome_set_summary(chrome, member);
		}
	} while (json_retry(scanner));
}

static void item_take(struct walk *walk, enum list list)
{
	struct json_scanner *scanner = walk->scanner;
	struct chrome *chrome = walk->chrome;
	struct json_value value = { 0 };

	if (list == LIST_SAMPLES && *scanner->at == '{') {
		object_scan(walk, 2, false);
		chrome->object.fields[FIELD_PH] = (struct json_value){ VALUE_STRING, TEXT("P") };
		chrome->object.present |= 1 << FIELD_PH;
		if (!scanner->fault)
			chrome_add_event(chrome);
		return;
	}
	do {
		scanner->depth = 2;
		if (list == LIST_FRAMES)
			chrome_scan_frame(chrome);
		else if (list == LIST_NODES)
			chrome_scan_node(chrome);
		else
			json_value(scanner, &value);
	} while (json_retry(scanner));
	if (value.type && !scanner->fault)
		chrome_add_profile_value(chrome, &value, list == LIST_DELTAS);
}

/* Reads an array or object of any size, an item at a time. False if it is broken or cut. */
static bool list_read(struct walk *walk, enum list list)
{
	struct json_scanner *scanner = walk->scanner;
	char closer = *scanner->at++ == '[' ? ']' : '}';

	for (int next;
	     !has_failed(walk) && !scanner->fault && (next = json_mark(scanner)) != EOF;) {
		if (next == ',' || next == closer) {
			if (*scanner->at++ == closer)
				return true;
		} else if (list == LIST_METADATA) {
			metadata_member_read(walk->chrome);
		} else {
			item_take(walk, list);
		}
	}
	return false;
}

static bool time_read(struct json_scanner *scanner, int64_t *ns)
{
	struct json_value value;

	do
		json_value(scanner, &value);
	while (json_retry(scanner));
	if (!scanner->fault && !chrome_read_time(&value, ns))
		*ns = 0;
	return !scanner->fault;
}

/* The member whose key is at the mark. False if it is broken or cut. */
static bool member_read(struct walk *walk)
{
	static const struct {
		const char *key;
		char bracket;
	} lists[] = {
		[LIST_FRAMES] = { "stackFrames", '{' }, [LIST_NODES] = { "nodes", '[' },
		[LIST_SAMPLES] = { "samples", '[' },	[LIST_DELTAS] = { "timeDeltas", '[' },
		[LIST_METADATA] = { "metadata", '{' },
	};
	struct json_scanner *scanner = walk->scanner;
	struct chrome *chrome = walk->chrome;
	char key[LOOKAHEAD];
	int next;

	if (!key_read(scanner, key))
		return false;
	next = json_mark(scanner);
	if (next == '[' && !strcmp(key, "traceEvents")) {
		scanner->at++;
		chrome->trace_count++;
		return events_read(walk, 2);
	}
	for (size_t list = 0; list < COUNT_OF(lists); list++)
		if (next == lists[list].bracket && !strcmp(key, lists[list].key))
			return list_read(walk, list);
	if (!strcmp(key, "beginningOfTime"))
		return time_read(scanner, &chrome->beginning_ns);
	if (!strcmp(key, "startTime"))
		return time_read(scanner, &chrome->profile_start_ns);
	json_want(scanner, 2);
	if (next == '"' && scanner->at[1] != '"' && !strcmp(key, "systemTraceEvents"))
		warnings_add(&chrome->job->warnings,
			     "%s: left out the ftrace text in \"systemTraceEvents\"", chrome->name);
	json_skip(scanner);
	return true;
}

/* The object at the mark, which holds a trace. */
static void trace_read(struct walk *walk)
{
	struct json_scanner *scanner = walk->scanner;

	scanner->at = scanner->mark + 1;
	for (int next; (next = json_mark(scanner)) != EOF;) {
		if (next == ',' || next == '}') {
			if (*scanner->at++ == '}')
				return;
		} else if (!member_read(walk)) {
			break;
		}
	}
	if (has_failed(walk) || walk->is_astray)
		return;
	if (scanner->at == scanner->end || !*scanner->at) {
		walk->chrome->is_cut = true;
		scanner->at = scanner->end;
	} else if (!walk->chrome->event_count && !walk->chrome->trace_count) {
		refuse(walk, "its JSON is broken before any event");
	} else {
		go_astray(walk);
	}
}

/* Or else it is an event. DevTools puts source maps before the events. */
static bool object_holds_trace(struct walk *walk)
{
	const struct chrome_object *object = &walk->chrome->object;

	object_scan(walk, 0, true);
	return object->is_trace ||
	       (!(object->present & 1 << FIELD_PH) && (walk->scanner->fault == FAULT_UNIT_SIZE ||
						       walk->scanner->fault == FAULT_VALUE_SIZE));
}

static void file_read(struct walk *walk)
{
	struct json_scanner *scanner = walk->scanner;
	struct chrome *chrome = walk->chrome;

	for (int next; !has_failed(walk) && (next = json_mark(scanner)) != EOF;) {
		if (next == '[' && !walk->is_astray) {
			scanner->at++;
			chrome->trace_count++;
			/* The format lets this one stay open. */
			events_read(walk, 1);
			continue;
		}
		if (next == '{' && !walk->is_astray) {
			if (object_holds_trace(walk)) {
				trace_read(walk);
				continue;
			}
			scanner->at = scanner->mark;
		}
		if (!has_failed(walk))
			events_read(walk, 0);
	}
}

int chrome_parse(struct chrome *chrome)
{
	struct walk walk = { chrome, .scanner = &chrome->scanner };
	int first = json_mark(walk.scanner);

	json_want(walk.scanner, 2);
	if (has_failed(&walk))
		return walk.failure;
	if (first != '[' && first != '{')
		refuse(&walk, "it does not begin with [ or {");
	else if (walk.scanner->end - walk.scanner->at > 1 && !walk.scanner->at[1])
		return error_system(chrome->job->error, EBADMSG,
				    "%s looks like UTF-16 with no BOM: save it as UTF-8",
				    chrome->name);
	file_read(&walk);
	chrome_add_profile(chrome);
	if (has_failed(&walk))
		return walk.failure;
	chrome->left_out[0] -= walk.may_be_cut;
	if (!chrome->event_count && (!chrome->trace_count || chrome->left_out[0]))
		refuse(&walk, "it has no events");
	else if (chrome->trace_count > 1 || chrome->start_count > 1)
		return error_system(
			chrome->job->error, EBADMSG,
			"%s holds several traces, one after another: give them to convert as separate files",
			chrome->name);
	chrome->is_cut |=
		walk.may_be_cut || chrome->awaits_end || input_is_cut(walk.scanner->input);
	return walk.failure;
}
