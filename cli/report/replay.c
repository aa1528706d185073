/*
 * Backwards, each span comes before what is inside it, so a stack of spans for each thread is all
 * that self time needs. And by now it is known which spans are the slowest.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "must.h"
#include "report/tally.h"

struct open_span {
	uint64_t begin_ns;
	uint64_t room_ns;	/* how much of it no inner span has taken yet */
	struct span_name *name; /* NULL if it is unfinished */
	struct stack *stack;
};

struct track {
	struct open_span *open;
	size_t depth, room;
	struct slow_span *slow_spans;
	struct interval call; /* the latest system call that was met */
	const char *call_name;
};

static uint64_t overlap(const struct slow_span *slow, uint64_t begin_ns, uint64_t end_ns)
{
	begin_ns = MAX(begin_ns, slow->begin_ns);
	end_ns = MIN(end_ns, slow->begin_ns + slow->duration_ns);
	return end_ns > begin_ns ? end_ns - begin_ns : 0;
}

static struct cause *cause_of(struct table *causes, const char *name)
{
	struct cause *cause = table_get(causes, TABLE_KEY(name), sizeof(*cause), NULL);

	cause->name = name;
	return cause;
}

static void replay_call(struct track *track, const struct interval *call, const char *name)
{
	track->call = *call;
	track->call_name = name;
	for (struct slow_span *slow = track->slow_spans; slow; slow = slow->next_on_thread) {
		uint64_t ns = overlap(slow, call->begin_ns, call->end_ns);
		struct cause *cause = ns ? cause_of(&slow->calls, name) : NULL;

		if (cause) {
			cause->count++;
			cause->total_ns += ns;
		}
	}
}

static void replay_state(const struct track *track, const struct interval *state)
{
	bool asleep = state->subject == TRACEPROBE_THREAD_SLEEPING ||
		      state->subject == TRACEPROBE_THREAD_BLOCKED;

	for (struct slow_span *slow = track->slow_spans; slow; slow = slow->next_on_thread) {
		uint64_t in_call_ns = overlap(slow, MAX(state->begin_ns, track->call.begin_ns),
					      MIN(state->end_ns, track->call.end_ns));

		slow->state_ns[state->subject] += overlap(slow, state->begin_ns, state->end_ns);
		if (asleep && in_call_ns)
			cause_of(&slow->calls, track->call_name)->asleep_ns += in_call_ns;
	}
}

static void replay_sample(const struct track *track, const struct interval *sample,
			  const struct function *function)
{
	for (struct slow_span *slow = track->slow_spans; slow; slow = slow->next_on_thread) {
		if (overlap(slow, sample->begin_ns, sample->begin_ns + 1)) {
			slow->samples++;
			cause_of(&slow->functions, function->name)->count++;
		}
	}
}

static void take_from(struct open_span *outer, uint64_t ns)
{
	ns = MIN(ns, outer->room_ns);
	outer->room_ns -= ns;
	if (outer->name)
		outer->name->self_ns -= ns;
	if (outer->stack)
		outer->stack->weight -= ns;
}

static void replay_span(struct tally *tally, struct track *track, const struct interval *interval)
{
	struct span_name *name = tally->span_names.records[interval->subject];
	bool unfinished = interval->kind == INTERVAL_UNFINISHED;
	struct open_span span = { interval->begin_ns, interval->end_ns - interval->begin_ns,
				  unfinished ? NULL : name, NULL };
	struct open_span *outer;

	while (track->depth && track->open[track->depth - 1].begin_ns > span.begin_ns)
		track->depth--;
	outer = track->depth ? &track->open[track->depth - 1] : NULL;
	if (outer)
		take_from(outer, span.room_ns);
	if (tally->stack_kind == STACKS_OF_SPANS) {
		span.stack = tally_stack(tally, outer ? outer->stack : NULL, name->title.name,
					 unfinished);
		span.stack->weight += span.room_ns;
	}
	if (track->depth == track->room) {
		track->room = track->room * 2 + 4;
		track->open = must_have(reallocarray(track->open, track->room, sizeof(span)));
	}
	track->open[track->depth++] = span;
	if (name->is_syscall)
		replay_call(track, interval, name->title.name);
}

void replay_journal(struct tally *tally)
{
	struct track *tracks = must_have(calloc((size_t)tally->threads.count + 1, sizeof(*tracks)));

	/* An async span is not its thread's work, so the thread's states do not explain it. */
	for (struct slow_span *slow = tally->slowest; slow < tally->slowest + tally->slow_count;
	     slow++) {
		if (!slow->name->is_async) {
			slow->next_on_thread = tracks[slow->thread->number].slow_spans;
			tracks[slow->thread->number].slow_spans = slow;
		}
	}
	for (const struct interval *interval; (interval = journal_pop(&tally->journal));) {
		struct track *track = &tracks[interval->thread];

		if (interval->kind == INTERVAL_STATE)
			replay_state(track, interval);
		else if (interval->kind == INTERVAL_SAMPLE)
			replay_sample(track, interval, tally->functions.records[interval->subject]);
		else
			replay_span(tally, track, interval);
	}
	for (size_t i = 0; i < tally->threads.count; i++)
		free(tracks[i].open);
	free(tracks);
}
