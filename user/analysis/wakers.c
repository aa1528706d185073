#include "analysis/wakers.h"

#include <sys/param.h>

#define MOST_CHAINS 256
#define LONGEST_CHAIN 256
/* A waker that waited for less than this part of the time was busy, with an interruption. */
#define LEAST_PART 10

struct sleep {
	uint32_t thread;
	uint64_t begin_ns, end_ns;
	struct bookmark bookmark;
};

struct search {
	struct tally *tally;
	ARRAY(struct sleep) sleeps; /* by thread, and then by time */
	struct periods periods;
};

static int compare_sleeps(const void *left, const void *right)
{
	const struct sleep *a = left, *b = right;

	return LARGER_FIRST(b->thread, a->thread) ?: LARGER_FIRST(b->end_ns, a->end_ns);
}

static int compare_waits(const void *left, const void *right)
{
	const struct cause *a = *(void *const *)left, *b = *(void *const *)right;

	return LARGER_FIRST(a->longest_ns, b->longest_ns);
}

/* Only a sleep that ended during a wait can be a link of its chain. */
static void gather_sleeps(struct search *search, const struct periods *explained)
{
	JOURNAL_EACH(cursor, &search->tally->journal) {
		const struct interval *at = &cursor.interval;
		bool is_wanted = false;

		if (at->kind != INTERVAL_WAIT || cursor.detail.state < TRACEPROBE_THREAD_SLEEPING ||
		    !cursor.detail.waker_tid)
			continue;
		ARRAY_EACH(cause, explained->waits)
			is_wanted |= at->end_ns - (*cause)->wait->begin_ns <=
				     (*cause)->wait->duration_ns;
		if (is_wanted)
			(void)ARENA_PUSH(&search->tally->arena, search->sleeps,
					 (struct sleep){ at->thread, at->begin_ns, at->end_ns,
							 cursor.bookmark });
	}
	if (search->sleeps.count)
		qsort(search->sleeps.items, search->sleeps.count, sizeof(struct sleep),
		      compare_sleeps);
}

/* How many sleeps sort no later than one of that thread with that end. */
static size_t sleeps_up_to(const struct search *search, uint32_t thread, uint64_t end_ns)
{
	const struct sleep key = { .thread = thread, .end_ns = end_ns };
	size_t low = 0, high = search->sleeps.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (compare_sleeps(&search->sleeps.items[middle], &key) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Finds the thread's latest wait that explains more of the period than all that it did after. */
static bool find_cause(struct search *search, const struct thread_row *row, uint64_t begin_ns,
		       uint64_t end_ns, struct wait *wait)
{
	size_t first = sleeps_up_to(search, row->number, begin_ns);

	for (size_t i = sleeps_up_to(search, row->number, end_ns); i-- > first;) {
		const struct sleep *sleep = &search->sleeps.items[i];
		uint64_t ns = sleep->end_ns - MAX(sleep->begin_ns, begin_ns);

		/* One outside the trace, such as the kernel's for a disk, has no more to tell. */
		if (ns >= end_ns - sleep->end_ns && ns >= (end_ns - begin_ns) / LEAST_PART &&
		    wait_read(search->tally, sleep->bookmark, wait) &&
		    (wait->waker.pid == row->thread.pid ||
		     tally_thread(search->tally, wait->waker.pid, wait->waker.tid)))
			return true;
	}
	return false;
}

static bool is_same(const struct thread_name *a, const struct thread_name *b)
{
	return a->pid == b->pid && a->tid == b->tid;
}

static bool is_in_chain(const struct cause *cause, const struct thread_name *thread)
{
	for (const struct waker *waker = cause->chain; waker; waker = waker->next)
		if (is_same(&waker->thread, thread))
			return true;
	return is_same(&cause->wait->thread, thread);
}

static void follow(struct search *search, struct cause *cause)
{
	struct wait wait = *cause->wait;
	struct waker **link = &cause->chain;
	const uint64_t begin_ns = wait.begin_ns;
	bool goes_on = wait.waker.tid || *wait.waker.name;

	for (size_t length = 1; goes_on; length++) {
		const struct thread_row *row =
			tally_thread(search->tally, wait.waker.pid, wait.waker.tid);
		struct waker *waker = *link = arena_alloc(&search->tally->arena, sizeof(*waker));
		uint64_t end_ns = wait.begin_ns + wait.duration_ns, from_ns;

		if (!waker)
			return;
		waker->thread = row ? row->thread : wait.waker;
		waker->stack = wait.waker_stack;
		goes_on = row && wait.state != TRACEPROBE_THREAD_RUNNABLE &&
			  length < LONGEST_CHAIN &&
			  find_cause(search, row, begin_ns, end_ns, &wait) &&
			  !is_in_chain(cause, &wait.waker);
		from_ns = goes_on ? wait.begin_ns + wait.duration_ns : begin_ns;
		waker->duration_ns = end_ns - from_ns;
		if (row)
			periods_add(search->tally, &search->periods,
				    (struct period){ PERIOD_OVERLAPPING, row->number, from_ns,
						     end_ns, .causes = &waker->causes });
		link = &waker->next;
	}
}

void wakers_follow(struct tally *tally, struct periods *explained)
{
	struct search search = { .tally = tally };

	if (!explained->waits.count)
		return;
	qsort(explained->waits.items, explained->waits.count, sizeof(void *), compare_waits);
	explained->waits.count = MIN(explained->waits.count, MOST_CHAINS);
	gather_sleeps(&search, explained);
	ARRAY_EACH(cause, explained->waits)
		follow(&search, *cause);
	causes_find(tally, &search.periods);
}
