/* What a span's ids take from elsewhere than nesting: Node.js's context, headers and sampling. */
#include "decode/sampling.h"
#include "decode/timeline.h"
#include "support/text.h"

void timeline_sample_root(const struct timeline *timeline, uint64_t *seen, struct span_ids *ids)
{
	uint64_t sample = timeline->summary.sample;

	if (sample <= 1)
		return;
	sampling_steer(ids->trace_id, sample, (*seen)++ % sample == 0);
	ids->flags |= TRACEPROBE_EVENT_LINKED;
}

static uint8_t (*alias_of(struct timeline *timeline, const uint8_t *trace_id))[16]
{
	uint64_t words[2];

	memcpy(words, trace_id, sizeof(words));
	return timeline->aliases[id_mix(words[0] ^ words[1]) % TIMELINE_ALIASES];
}

/* Node.js does not know of C spans around its own, whose trace replaces the one it made. */
void timeline_apply_context(struct timeline *timeline, const struct span_ids *context,
			    struct span_ids *ids)
{
	uint8_t(*alias)[16] = alias_of(timeline, context->trace_id);

	if (!trace_id_is_set(context->trace_id))
		return;
	if (ids->parent_id && !context->parent_id && !context->flags) {
		memcpy(alias[0], context->trace_id, sizeof(alias[0]));
		memcpy(alias[1], ids->trace_id, sizeof(alias[1]));
		return;
	}
	ids->parent_id = context->parent_id;
	ids->flags |= context->flags;
	memcpy(ids->trace_id,
	       memcmp(alias[0], context->trace_id, sizeof(alias[0])) ? context->trace_id : alias[1],
	       sizeof(ids->trace_id));
}

/* Clients put the comment last. Where none is in use, a query that is cut has lost nothing. */
static void query_check(struct timeline *timeline, struct thread *thread, const struct hit *hit,
			bool has_parent)
{
	for (const struct traceprobe_arg *arg = hit->args; arg < hit->args + hit->arg_count;
	     arg++) {
		if (!span_ids_is_query(hit->site->category, arg->key))
			continue;
		timeline->queries_have_parents |= has_parent;
		if (has_parent || arg->type != TRACEPROBE_TYPE_CUT_STRING ||
		    !timeline->queries_have_parents || thread->has_cut_query)
			continue;
		thread->has_cut_query = true;
		timeline_notice(timeline, thread, hit->time, TRACEPROBE_NOTICE_QUERY_CUT, NULL, 0);
	}
}

void timeline_link(struct timeline *timeline, struct thread *thread, const struct hit *hit,
		   struct span_ids *ids)
{
	if (hit->traits & HIT_CONTEXT) {
		ids->span_id = hit->context.span_id ?: ids->span_id;
		ids->flags |= TRACEPROBE_EVENT_LINKED;
		timeline_apply_context(timeline, &hit->context, ids);
	}
	if (hit->traits & HIT_LINKS) {
		span_ids_read_args(ids, hit->site->category, hit->args, hit->arg_count);
		query_check(timeline, thread, hit, ids->flags & TRACEPROBE_EVENT_REMOTE_PARENT);
	}
	if (!ids->parent_id && !(ids->flags & TRACEPROBE_EVENT_LINKED)) {
		bool is_call = text_equal(hit->site->category, TEXT("kernel.syscall"));

		timeline_sample_root(timeline,
				     hit->traits & HIT_SAMPLED ? &(uint64_t){ 0 }
							       : &thread->roots_seen[is_call],
				     ids);
	}
}
