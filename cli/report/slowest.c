/* One name may fill only half of the list, so that a long outer loop does not hide the rest. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "report/copy.h"
#include "report/tally.h"

/* The span that one of this name would have to push out, or NULL if there is room. */
static struct slow_span *find_rival(struct tally *tally, const struct span_name *name)
{
	size_t allowed = howmany(tally->slow_limit, 2);

	for (size_t i = 0; i < tally->slow_count; i++)
		if (tally->slowest[i].name == name && !--allowed)
			return &tally->slowest[i];
	return tally->slow_count < tally->slow_limit ? NULL
						     : &tally->slowest[tally->slow_count - 1];
}

void slowest_offer(struct tally *tally, struct span_name *name, const struct thread_tally *thread,
		   const struct traceprobe_event *event)
{
	struct slow_span *slot = find_rival(tally, name);

	if (slot) {
		name->slow_floor_ns = slot->duration_ns;
		if (event->duration_ns <= slot->duration_ns)
			return;
		copy_free_args(slot->args, slot->arg_count);
	} else {
		slot = &tally->slowest[tally->slow_count++];
	}
	for (; slot > tally->slowest && slot[-1].duration_ns < event->duration_ns; slot--)
		*slot = slot[-1];
	*slot = (struct slow_span){ .name = name,
				    .thread = thread,
				    .begin_ns = event->time_ns,
				    .duration_ns = event->duration_ns,
				    .args = copy_args(event),
				    .arg_count = event->arg_count };
}

static int compare_causes(const void *left, const void *right, void *context)
{
	const struct cause *a = *(void *const *)left, *b = *(void *const *)right;

	(void)context;
	return LARGER_FIRST(a->total_ns, b->total_ns)
		       ?: LARGER_FIRST(a->count, b->count) ?: strcmp(a->name, b->name);
}

struct cause **slowest_causes(const struct table *causes)
{
	return (struct cause **)table_sorted(causes, compare_causes, NULL);
}

void slowest_free(struct tally *tally)
{
	for (size_t i = 0; i < tally->slow_count; i++) {
		struct slow_span *slow = &tally->slowest[i];

		copy_free_args(slow->args, slow->arg_count);
		table_free(&slow->calls, NULL);
		table_free(&slow->functions, NULL);
	}
	free(tally->slowest);
}
