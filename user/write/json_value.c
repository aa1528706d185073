#include "write/json_value.h"

#include <math.h>

#include "write/bytes.h"
#include "write/content.h"
#include "write/json.h"
#include "write/number.h"

char *json_put_string(char *at, struct traceprobe_text text)
{
	return PUT(escape_put(PUT(at, "\""), text, ESCAPE_JSON), "\"");
}

char *json_put_strings(char *at, const struct traceprobe_text *texts, uint32_t count)
{
	at = PUT(at, "[");
	for (uint32_t i = 0; i < count; i++)
		at = json_put_string(i ? PUT(at, ",") : at, texts[i]);
	return PUT(at, "]");
}

static inline char *put_quote_if(char *at, bool wanted)
{
	*at = '"';
	return at + wanted;
}

char *json_put_other_value(char *at, const struct traceprobe_arg *arg)
{
	bool quoted;

	switch (arg->type) {
	case TRACEPROBE_TYPE_INT:
		quoted = arg->value.i > JSON_EXACT_LIMIT || arg->value.i < -JSON_EXACT_LIMIT;
		return put_quote_if(number_put_signed(put_quote_if(at, quoted), arg->value.i),
				    quoted);
	case TRACEPROBE_TYPE_UINT:
		return PUT(number_put_unsigned(PUT(at, "\""), arg->value.u), "\"");
	case TRACEPROBE_TYPE_BOOL:
		return arg->value.u ? PUT(at, "true") : PUT(at, "false");
	case TRACEPROBE_TYPE_FLOAT:
	case TRACEPROBE_TYPE_DOUBLE:
		quoted = !isfinite(arg->value.d);
		at = number_put_real(put_quote_if(at, quoted), arg->value.d,
				     arg->type == TRACEPROBE_TYPE_FLOAT);
		return put_quote_if(at, quoted);
	case TRACEPROBE_TYPE_POINTER:
		return PUT(number_put_hex(PUT(at, "\""), arg->value.u), "\"");
	case TRACEPROBE_TYPE_STRING:
		return json_put_string(at, arg->value.text);
	case TRACEPROBE_TYPE_CUT_STRING:
		return PUT(escape_put_cut(PUT(at, "\""), arg->value.text, ESCAPE_JSON), "\"");
	case TRACEPROBE_TYPE_JSON:
		return escape_put_json_value(at, arg->value.text);
	case TRACEPROBE_TYPE_NULL:
		return PUT(at, "null");
	default:
		return PUT(at, "\"" UNREADABLE_TEXT "\"");
	}
}

static char *put_field(char *at, const char *field, size_t room)
{
	return json_put_string(at, (struct traceprobe_text){ field, strnlen(field, room) });
}

char *json_put_summary(char *at, const struct trace_summary *summary, bool counts)
{
	at = PUT(at, "{\"version\":\"" TRACEPROBE_VERSION "\",\"clock\":\"monotonic\"");
	at = number_put_unsigned(PUT(at, ",\"clock_origin_ns\":\""), summary->origin_ns);
	at = number_put_unsigned(PUT(at, "\",\"clock_origin_wall_ns\":\""),
				 summary->origin_wall_ns);
	at = put_field(PUT(at, "\",\"host\":"), summary->host, sizeof(summary->host));
	at = put_field(PUT(at, ",\"boot_id\":"), summary->boot_id, sizeof(summary->boot_id));
	at = number_put_unsigned(PUT(at, ",\"min_duration_ns\":"), summary->min_duration_ns);
	at = number_put_unsigned(PUT(at, ",\"sample\":"), summary->sample);
	if (counts) {
		at = number_put_unsigned(PUT(at, ",\"events\":"), summary->events);
		at = number_put_unsigned(PUT(at, ",\"lost\":"), summary->lost);
		at = number_put_unsigned(PUT(at, ",\"unmatched_ends\":"), summary->unmatched_ends);
		at = number_put_unsigned(PUT(at, ",\"non_finite\":"), summary->non_finite);
		at = number_put_unsigned(PUT(at, ",\"uncertain_gaps\":"), summary->uncertain_gaps);
		at = number_put_unsigned(PUT(at, ",\"unknown_events\":"), summary->unknown_events);
	}
	return PUT(at, "}");
}
