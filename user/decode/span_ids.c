#include "decode/span_ids.h"

#include "decode/traceparent.h"
#include "support/text.h"

uint64_t span_ids_seed(const struct trace_summary *summary, int32_t pid, int32_t tid)
{
	uint64_t seed = (uint64_t)(uint32_t)pid << 32 | (uint32_t)tid;

	for (const char *at = *summary->boot_id ? summary->boot_id : summary->host; *at; at++)
		seed = id_mix(seed) + (uint8_t)*at;
	return id_mix(seed + 1);
}

bool span_ids_is_query(struct traceprobe_text category, struct traceprobe_text key)
{
	return text_equal(key, TEXT("query")) && text_begins(category, TEXT("postgres"));
}

bool span_ids_key_matters(struct traceprobe_text category, struct traceprobe_text key)
{
	return text_begins(key, TEXT("traceparent")) || text_equal(key, TEXT("error")) ||
	       span_ids_is_query(category, key);
}

static bool is_failure(const struct traceprobe_arg *error)
{
	switch (error->type) {
	case TRACEPROBE_TYPE_NULL:
		return false;
	case TRACEPROBE_TYPE_FLOAT:
	case TRACEPROBE_TYPE_DOUBLE:
		return error->value.d != 0;
	case TRACEPROBE_TYPE_STRING:
		return error->value.text.size;
	case TRACEPROBE_TYPE_JSON:
		return error->value.text.size > strlen("{}");
	case TRACEPROBE_TYPE_CUT_STRING:
	case TRACEPROBE_TYPE_UNREADABLE:
		return true;
	default:
		return error->value.u;
	}
}

void span_ids_read_args(struct span_ids *ids, struct traceprobe_text category,
			const struct traceprobe_arg *args, size_t count)
{
	struct traceparent incoming = { 0 }, outgoing = { 0 };

	for (size_t i = 0; i < count; i++) {
		const struct traceprobe_arg *arg = &args[i];

		if (text_equal(arg->key, TEXT("error")))
			ids->flags = (ids->flags & ~(uint32_t)TRACEPROBE_EVENT_FAILED) |
				     (is_failure(arg) ? TRACEPROBE_EVENT_FAILED : 0);
		else if (!arg_has_text(arg))
			continue;
		else if (text_equal(arg->key, TEXT("traceparent")))
			traceparent_parse(arg->value.text, &incoming);
		else if (text_equal(arg->key, TEXT("traceparent_out")))
			traceparent_parse(arg->value.text, &outgoing);
		else if (!incoming.span_id && span_ids_is_query(category, arg->key))
			traceparent_find_in_sql(arg->value.text, &incoming);
	}
	/* A caller may show the header that it sends under both keys, and is not its own parent. */
	if (incoming.span_id && incoming.span_id != (outgoing.span_id ?: ids->span_id)) {
		ids->parent_id = incoming.span_id;
		memcpy(ids->trace_id, incoming.trace_id, sizeof(ids->trace_id));
		ids->flags |= TRACEPROBE_EVENT_LINKED | TRACEPROBE_EVENT_REMOTE_PARENT;
	}
	if (outgoing.span_id && outgoing.span_id != ids->parent_id) {
		ids->span_id = outgoing.span_id;
		if (!ids->parent_id)
			memcpy(ids->trace_id, outgoing.trace_id, sizeof(ids->trace_id));
		ids->flags |= TRACEPROBE_EVENT_LINKED;
	}
}
