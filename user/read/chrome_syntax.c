/*
 * The top value is an array of events, an object that holds one, or an event itself, as in NDJSON.
 * A stack says what each open array or object is to us.
 */
#include <inttypes.h>
#include <yajl/yajl_gen.h>
#include <yajl/yajl_parse.h>

#include "read/chrome.h"
#include "read/decimal.h"
#include "support/text.h"

enum scope {
	SCOPE_FILE,
	SCOPE_ROOT,
	SCOPE_EVENTS,
	SCOPE_EVENT,
	SCOPE_ID2,
	SCOPE_ARGS,
	SCOPE_NESTED, /* inside an argument's value */
	SCOPE_METADATA,
	SCOPE_SUMMARY,
	SCOPE_SAMPLES,
	SCOPE_IGNORED,
};

struct syntax {
	struct chrome *chrome;
	yajl_handle parser;
	yajl_gen nested;
	enum scope scopes[CHROME_MAX_DEPTH + 1];
	size_t depth;
	ARRAY(char) key;
	uint64_t offset;   /* of the piece being parsed */
	size_t token_size; /* bytes parsed since the latest token */

	int failure;
};

static enum scope scope_of(const struct syntax *syntax)
{
	return syntax->scopes[syntax->depth];
}

static struct traceprobe_text key_of(const struct syntax *syntax)
{
	return (struct traceprobe_text){ syntax->key.items, syntax->key.count };
}

static bool key_is(const struct syntax *syntax, struct traceprobe_text key)
{
	return text_equal(key_of(syntax), key);
}

/* Returns what stops the parser. */
static int exceed(struct syntax *syntax, const char *what, int limit, const char *unit)
{
	syntax->failure = error_system(
		syntax->chrome->job->error, E2BIG,
		"%s has %s, after event %" PRIu64 ": the limit is %d %s, so remove that event",
		syntax->chrome->name, what, syntax->chrome->event_count, limit, unit);
	return 0;
}

static int check_size(struct syntax *syntax, size_t size)
{
	return size <= (size_t)CHROME_MAX_TOKEN_MIB << 20 ||
	       exceed(syntax, "a value that is too long", CHROME_MAX_TOKEN_MIB, "MiB");
}

static struct traceprobe_text nested_text(const struct syntax *syntax)
{
	const unsigned char *data;
	size_t size;

	yajl_gen_get_buf(syntax->nested, &data, &size);
	return (struct traceprobe_text){ (const char *)data, size };
}

static void add_nested(struct syntax *syntax, const struct chrome_value *value)
{
	if (value->type == CHROME_STRING)
		yajl_gen_string(syntax->nested, (const unsigned char *)value->text.data,
				value->text.size);
	else /* This copies any text as it is. */
		yajl_gen_number(syntax->nested, value->text.data, value->text.size);
}

static void set_root_member(struct syntax *syntax, const struct chrome_value *value)
{
	struct chrome *chrome = syntax->chrome;

	if (key_is(syntax, TEXT("beginningOfTime"))) {
		decimal_to_ns(value->text, &chrome->beginning_ns);
	} else if (key_is(syntax, TEXT("systemTraceEvents"))) {
		if (value->type == CHROME_STRING && value->text.size)
			warnings_add(&chrome->job->warnings,
				     "%s: left out the ftrace text in \"systemTraceEvents\"",
				     chrome->name);
	} else {
		chrome_set_field(chrome, key_of(syntax), value);
	}
}

static int take_value(struct syntax *syntax, const struct chrome_value *value)
{
	struct chrome *chrome = syntax->chrome;

	syntax->token_size = 0;
	if (!check_size(syntax, value->text.size))
		return 0;
	switch (scope_of(syntax)) {
	case SCOPE_EVENT:
		chrome_set_field(chrome, key_of(syntax), value);
		return 1;
	case SCOPE_ARGS:
		chrome_add_arg(chrome, key_of(syntax), value);
		return chrome->event.entry.arg_count <= CHROME_MAX_ARGS ||
		       exceed(syntax, "too many arguments", CHROME_MAX_ARGS, "in an event");
	case SCOPE_NESTED:
		add_nested(syntax, value);
		return check_size(syntax, nested_text(syntax).size);
	case SCOPE_ID2:
		chrome_set_id(chrome, value, key_is(syntax, TEXT("local")));
		return 1;
	case SCOPE_ROOT:
		set_root_member(syntax, value);
		return 1;
	case SCOPE_SUMMARY:
		chrome_set_summary(chrome, key_of(syntax), value);
		return 1;
	case SCOPE_EVENTS:
		chrome->left_out[0]++;
		return 1;
	default:
		return scope_of(syntax) != SCOPE_FILE;
	}
}

static int on_null(void *syntax)
{
	return take_value(syntax, &(struct chrome_value){ CHROME_NULL, TEXT("null") });
}

static int on_boolean(void *syntax, int truth)
{
	return take_value(syntax, &(struct chrome_value){ CHROME_BOOL,
							  truth ? TEXT("true") : TEXT("false") });
}

static int on_number(void *syntax, const char *text, size_t size)
{
	return take_value(syntax, &(struct chrome_value){ CHROME_NUMBER, { text, size } });
}

static int on_string(void *syntax, const unsigned char *text, size_t size)
{
	return take_value(syntax,
			  &(struct chrome_value){ CHROME_STRING, { (const char *)text, size } });
}

static int on_key(void *context, const unsigned char *text, size_t size)
{
	struct syntax *syntax = context;

	if (scope_of(syntax) == SCOPE_NESTED)
		return on_string(syntax, text, size);
	syntax->token_size = 0;
	if (!ARRAY_RESERVE(syntax->key, size + 1)) {
		syntax->failure = error_no_memory(syntax->chrome->job->error);
		return 0;
	}
	memcpy(syntax->key.items, text, size);
	syntax->key.count = size;
	return 1;
}

static enum scope scope_of_object(const struct syntax *syntax)
{
	switch (scope_of(syntax)) {
	case SCOPE_FILE:
		return SCOPE_ROOT;
	case SCOPE_EVENTS:
		return SCOPE_EVENT;
	case SCOPE_ROOT:
	case SCOPE_EVENT:
		if (key_is(syntax, TEXT("args")))
			return SCOPE_ARGS;
		if (key_is(syntax, TEXT("id2")))
			return SCOPE_ID2;
		return key_is(syntax, TEXT("metadata")) ? SCOPE_METADATA : SCOPE_IGNORED;
	case SCOPE_METADATA:
		return key_is(syntax, TEXT("traceprobe")) ? SCOPE_SUMMARY : SCOPE_IGNORED;
	default:
		return SCOPE_IGNORED;
	}
}

static enum scope scope_of_array(const struct syntax *syntax)
{
	enum scope outer = scope_of(syntax);

	if (outer == SCOPE_FILE || (outer == SCOPE_ROOT && key_is(syntax, TEXT("traceEvents"))))
		return SCOPE_EVENTS;
	return outer == SCOPE_ROOT && key_is(syntax, TEXT("samples")) ? SCOPE_SAMPLES
								      : SCOPE_IGNORED;
}

static int enter(struct syntax *syntax, enum scope scope, yajl_gen_status (*open)(yajl_gen))
{
	enum scope outer = scope_of(syntax);

	syntax->token_size = 0;
	if (syntax->depth == CHROME_MAX_DEPTH)
		return exceed(syntax, "JSON that is nested too deeply", CHROME_MAX_DEPTH, "levels");
	if (outer == SCOPE_ARGS || outer == SCOPE_NESTED) {
		scope = SCOPE_NESTED;
		open(syntax->nested);
	}
	if (scope == SCOPE_EVENT || scope == SCOPE_ROOT)
		syntax->chrome->event = (struct chrome_event){ 0 };
	syntax->chrome->left_out['P'] += outer == SCOPE_SAMPLES;
	syntax->chrome->left_out[0] += outer == SCOPE_EVENTS && scope != SCOPE_EVENT;
	syntax->chrome->trace_count += scope == SCOPE_EVENTS;
	syntax->scopes[++syntax->depth] = scope;
	return 1;
}

static int leave(struct syntax *syntax, yajl_gen_status (*close)(yajl_gen))
{
	enum scope scope = syntax->scopes[syntax->depth--];
	int result;

	syntax->token_size = 0;
	if (scope == SCOPE_EVENT || (scope == SCOPE_ROOT && syntax->chrome->event.phase))
		chrome_end_event(syntax->chrome);
	if (scope != SCOPE_NESTED)
		return 1;
	close(syntax->nested);
	if (scope_of(syntax) == SCOPE_NESTED)
		return 1;
	result = take_value(syntax, &(struct chrome_value){ CHROME_NESTED, nested_text(syntax) });
	yajl_gen_clear(syntax->nested);
	yajl_gen_reset(syntax->nested, NULL);
	return result;
}

static int on_object(void *syntax)
{
	return enter(syntax, scope_of_object(syntax), yajl_gen_map_open);
}

static int on_object_end(void *syntax)
{
	return leave(syntax, yajl_gen_map_close);
}

static int on_array(void *syntax)
{
	return enter(syntax, scope_of_array(syntax), yajl_gen_array_open);
}

static int on_array_end(void *syntax)
{
	return leave(syntax, yajl_gen_array_close);
}

static int start_parser(struct syntax *syntax)
{
	static const yajl_callbacks callbacks = {
		.yajl_null = on_null,
		.yajl_boolean = on_boolean,
		.yajl_number = on_number,
		.yajl_string = on_string,
		.yajl_start_map = on_object,
		.yajl_map_key = on_key,
		.yajl_end_map = on_object_end,
		.yajl_start_array = on_array,
		.yajl_end_array = on_array_end,
	};

	if (syntax->parser)
		yajl_free(syntax->parser);
	syntax->depth = 0;
	syntax->parser = yajl_alloc(&callbacks, NULL, syntax);
	if (!syntax->parser)
		return error_no_memory(syntax->chrome->job->error);
	yajl_config(syntax->parser, yajl_allow_multiple_values, 1);
	yajl_config(syntax->parser, yajl_dont_validate_strings, 1);
	return 0;
}

/* Tools that write a comma after every event end with ",]". A new parser takes over from there. */
static int skip_last_comma(struct syntax *syntax)
{
	const char *opening = syntax->depth == 1 ? "[]" : "{\"traceEvents\":[]";
	int result = start_parser(syntax);

	syntax->chrome->trace_count--;
	if (!result)
		yajl_parse(syntax->parser, (const unsigned char *)opening, strlen(opening));
	return result;
}

static int refuse(const struct chrome *chrome, const char *cause)
{
	return error_system(chrome->job->error, EBADMSG,
			    "%s is not a trace that traceprobe reads (%s): give it a .tpr file, or "
			    "Chrome JSON with trace events",
			    chrome->name, cause);
}

static int refuse_syntax(struct syntax *syntax)
{
	struct chrome *chrome = syntax->chrome;
	unsigned char *text;
	const char *cause;

	if (!chrome->event_count && scope_of(syntax) != SCOPE_EVENT &&
	    scope_of(syntax) != SCOPE_ARGS)
		return refuse(chrome, syntax->depth ? "its JSON is broken before any event"
						    : "it does not begin with [ or {");
	text = yajl_get_error(syntax->parser, 0, NULL, 0);
	cause = text && syntax->depth ? (const char *)text : "text after the trace's end";
	error_system(chrome->job->error, EBADMSG,
		     "%s is not valid JSON near byte %" PRIu64 ", after event %" PRIu64
		     " (%.*s): mend it, or cut the file there",
		     chrome->name, syntax->offset, chrome->event_count, (int)strcspn(cause, "\n"),
		     cause);
	yajl_free_error(syntax->parser, text);
	return -EBADMSG;
}

/* Returns 1 to ask for more. */
static int parse_piece(struct syntax *syntax, const char *text, size_t size)
{
	syntax->token_size += size;
	while (yajl_parse(syntax->parser, (const unsigned char *)text, size) != yajl_status_ok) {
		size_t used = yajl_get_bytes_consumed(syntax->parser);
		int result;

		syntax->offset += used;
		if (syntax->failure)
			return syntax->failure;
		if (scope_of(syntax) != SCOPE_EVENTS || !used || text[used - 1] != ']')
			return refuse_syntax(syntax);
		result = skip_last_comma(syntax);
		if (result < 0)
			return result;
		text += used;
		size -= used;
	}
	syntax->offset += size;
	if (syntax->chrome->store->exhausted)
		return error_no_memory(syntax->chrome->job->error);
	return check_size(syntax, syntax->token_size) ?: syntax->failure;
}

static int parse_input(struct syntax *syntax, struct input *input)
{
	struct chrome *chrome = syntax->chrome;
	const char *text;
	long size;

	while ((size = input_read_text(input, &text)) > 0) {
		/* After a power failure, a file system can leave zeroes where the end should be. */
		size_t length = strnlen(text, (size_t)size);
		int result = parse_piece(syntax, text, length);

		if (result < 0)
			return result;
		if (length == (size_t)size)
			continue;
		if (!chrome->event_count && syntax->offset == 1)
			return error_system(chrome->job->error, EBADMSG,
					    "%s looks like UTF-16 with no BOM: save it as UTF-8",
					    chrome->name);
		chrome->is_cut = !chrome->trace_count;
		break;
	}
	if (size < 0)
		return (int)size;
	if (!chrome->event_count && (!chrome->trace_count || chrome->left_out[0]))
		return refuse(chrome, "it has no events");
	if (chrome->trace_count > 1)
		return error_system(
			chrome->job->error, EBADMSG,
			"%s holds several traces, one after another: give them to convert as separate files",
			chrome->name);
	chrome->is_cut |= syntax->depth || chrome->awaits_end || input_is_cut(input);
	return 0;
}

int chrome_parse(struct chrome *chrome, struct input *input)
{
	struct syntax syntax = { .chrome = chrome, .nested = yajl_gen_alloc(NULL) };
	int result;

	if (!syntax.nested)
		return error_no_memory(chrome->job->error);
	result = start_parser(&syntax) ?: parse_input(&syntax, input);
	if (syntax.parser)
		yajl_free(syntax.parser);
	yajl_gen_free(syntax.nested);
	free(syntax.key.items);
	return result;
}
