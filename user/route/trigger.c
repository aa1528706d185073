#include "route/trigger.h"

#include <ctype.h>

#include <traceprobe/session.h>

#include "support/cleanup.h"
#include "support/error.h"

static struct traceprobe_text trim(const char *begin, const char *end)
{
	while (begin < end && isspace((unsigned char)*begin))
		begin++;
	while (begin < end && isspace((unsigned char)end[-1]))
		end--;
	return (struct traceprobe_text){ begin, (size_t)(end - begin) };
}

/* Names may hold any character, so only the last '>' compares. ">>" may close a template. */
static bool split(struct trigger *trigger)
{
	const char *text = trigger->text, *above = strrchr(text, '>'), *below = strrchr(text, '<');
	uint64_t ignored;

	trigger->name = trim(text, above ?: text + strlen(text));
	if (!trigger->name.size)
		return false;
	if (above)
		return traceprobe_parse_time(above + 1, &trigger->duration_ns, NULL) == 0 &&
		       (above[-1] != '>' || strchr(text, '<'));
	return !below || traceprobe_parse_time(below + 1, &ignored, NULL) < 0;
}

int trigger_parse(const char *text, struct trigger *trigger, struct traceprobe_error *error)
{
	*trigger = (struct trigger){ .text = strdup(text) };
	if (!trigger->text)
		return error_no_memory(error);
	if (split(trigger))
		return 0;
	free(TAKE(trigger->text, NULL));
	return error_usage(
		error, "bad trigger \"%s\": write NAME or NAME>TIME, such as 'handle>50ms'", text);
}
