/* Whenever it is in doubt, as when memory runs out, it leaves the value out. */
#include "requests/redact.h"

#include <fnmatch.h>

#include "decode/packed.h"
#include "support/cleanup.h"
#include "support/intern.h"
#include "support/text.h"

struct redact {
	struct sink sink;
	struct sink *next;
	const char *const *globs;
	struct intern verdicts; /* a bool for each key */
	struct traceprobe_arg args[PACKED_MAX_ARGS];
};

static bool globs_match(const char *const *globs, struct traceprobe_text key)
{
	AUTO_FREE char *string = strndup(key.size ? key.data : "", key.size);

	for (; string && *globs; globs++)
		if (fnmatch(*globs, string, FNM_CASEFOLD) != FNM_NOMATCH)
			return true;
	return !string;
}

static bool key_is_secret(struct redact *redact, struct traceprobe_text key)
{
	struct interned found;
	bool *is_secret;

	if (intern_is_full(&redact->verdicts))
		intern_clear(&redact->verdicts);
	found = intern_get(&redact->verdicts, key);
	is_secret = found.record;
	if (found.id && found.is_new)
		*is_secret = globs_match(redact->globs, key);
	return !found.id || *is_secret;
}

/* Whether the text is an object or array, perhaps cut short, with such a key at any depth. */
static bool holds_secret(struct redact *redact, struct traceprobe_text json)
{
	struct traceprobe_text string = { 0 };
	bool in_string = false;

	if (!json.size || (*json.data != '{' && *json.data != '['))
		return false;
	for (size_t i = 0; i < json.size; i++) {
		if (json.data[i] == '\\') {
			i++;
		} else if (json.data[i] == '"') {
			in_string = !in_string;
			string.data = in_string ? json.data + i + 1 : string.data;
			string.size = in_string ? 0 : (size_t)(json.data + i - string.data);
		} else if (json.data[i] == ':' && !in_string && string.size &&
			   key_is_secret(redact, TAKE(string, TEXT("")))) {
			return true;
		}
	}
	return false;
}

static void event_take(struct sink *sink, const struct traceprobe_event *event)
{
	struct redact *redact = SINK_OWNER(sink, struct redact);
	bool has_own_keys = event->kind != TRACEPROBE_EVENT_COUNTER &&
			    !(event->flags & TRACEPROBE_EVENT_NOTICE);
	const struct traceprobe_event *shown = event;
	struct traceprobe_event changed;

	for (uint32_t i = 0; has_own_keys && i < event->arg_count && i < PACKED_MAX_ARGS; i++) {
		const struct traceprobe_arg *arg = &event->args[i];

		redact->args[i] = *arg;
		if (!key_is_secret(redact, arg->key) &&
		    !(arg_has_text(arg) && holds_secret(redact, arg->value.text)))
			continue;
		redact->args[i].type = TRACEPROBE_TYPE_STRING;
		redact->args[i].value.text = TEXT(REDACTED_TEXT);
		changed = *event;
		changed.args = redact->args;
		/* Its type is no longer its site's. */
		changed.flags &= ~(uint32_t)TRACEPROBE_EVENT_REGULAR;
		shown = &changed;
	}
	redact->next->event(redact->next, shown);
}

static int redact_flush(struct sink *sink, struct traceprobe_error *error)
{
	struct sink *next = SINK_OWNER(sink, struct redact)->next;

	return next->flush(next, error);
}

static int redact_close(struct sink *sink, struct traceprobe_error *error)
{
	struct redact *redact = SINK_OWNER(sink, struct redact);
	struct sink *next = redact->next;

	intern_clear(&redact->verdicts);
	free(redact);
	return next->close(next, error);
}

struct sink *redact_open(struct sink *next, const char *const *globs)
{
	struct redact *redact = calloc(1, sizeof(*redact));

	if (!redact)
		return NULL;
	redact->sink =
		(struct sink){ .event = event_take, .flush = redact_flush, .close = redact_close };
	redact->next = next;
	redact->globs = globs;
	redact->verdicts.extra = sizeof(bool);
	return &redact->sink;
}
