#include <criterion/criterion.h>

#include "decode/packed.h"
#include "random.h"
#include "route/history.h"
#include "support/array.h"
#include "support/text.h"

#define LONGEST_TEXT 700
#define SITES 14

static const char filler[LONGEST_TEXT + 8] = "abcdefghijklmnop";
static const char *const names[] = { "a", "bb", "" };
static struct traceprobe_site sites[SITES];

struct made_event {
	struct traceprobe_event event;
	struct traceprobe_thread thread;
	struct traceprobe_arg args[3];
};

/* The same number always gives the same event, whose time is that number. */
static void make_event(uint64_t number, struct made_event *made)
{
	static const enum traceprobe_event_kind kinds[] = {
		TRACEPROBE_EVENT_SPAN,		TRACEPROBE_EVENT_INSTANT,
		TRACEPROBE_EVENT_ASYNC_SPAN,	TRACEPROBE_EVENT_FLOW_STEP,
		TRACEPROBE_EVENT_ASYNC_INSTANT,
	};
	struct random random = { number };
	uint32_t site = (uint32_t)random_below(&random, SITES);
	/* These tids collide in any table whose size is a power of two. */
	int32_t tid = 1 + 1024 * (int32_t)random_below(&random, 3);
	uint64_t renames = number / 1000;
	enum traceprobe_event_kind kind = kinds[site % COUNT_OF(kinds)];
	bool is_span = kind == TRACEPROBE_EVENT_SPAN;

	sites[site] =
		(struct traceprobe_site){ site + 1, .category = "category", .name = names[site % 3],
					  .arg_count = site % 4, .arg_keys = names };
	made->thread = (struct traceprobe_thread){ 1,
						   tid,
						   (uint64_t)tid << 32 | renames,
						   { filler, renames % 16 },
						   .process_name = TEXT("server") };
	for (uint32_t i = 0; i < COUNT_OF(made->args); i++) {
		made->args[i] = (struct traceprobe_arg){ text_of(names[i]),
							 TRACEPROBE_TYPE_INT,
							 { .u = random_next(&random) } };
		if (random_below(&random, 4))
			continue;
		made->args[i].type = TRACEPROBE_TYPE_STRING;
		made->args[i].value.text = (struct traceprobe_text){
			filler + i, random_below(&random, number % 50 ? 20 : LONGEST_TEXT)
		};
	}
	made->event = (struct traceprobe_event){
		.kind = kind,
		.flags = random_below(&random, 8) ? TRACEPROBE_EVENT_REGULAR
						  : TRACEPROBE_EVENT_UNFINISHED,
		.time_ns = number,
		.duration_ns = is_span ? random_below(&random, UINT32_MAX) : 0,
		.id = is_span ? 0 : random_next(&random),
		.category = TEXT("category"),
		.name = text_of(names[site % 3]),
		.thread = &made->thread,
		.end_thread = &made->thread,
		.site = &sites[site],
		.args = made->args,
		.arg_count = site % 4,
		.hits = is_span ? 2 : 1,
		.span_id = is_span ? random_next(&random) : 0,
		.parent_id = random_below(&random, 2),
		.trace_id = { (uint8_t)random_below(&random, 2) },
		.depth = (uint32_t)random_below(&random, 3),
	};
}

struct checker {
	struct sink sink;
	uint64_t count, next;
};

static void check_event(struct sink *sink, const struct traceprobe_event *event)
{
	struct checker *checker = SINK_OWNER(sink, struct checker);
	char expected[4096], actual[4096];
	struct traceprobe_event replayed = *event;
	struct made_event made;

	if (!checker->count++)
		checker->next = event->time_ns;
	make_event(checker->next++, &made);
	/* REGULAR is only a hint, which an event may lose. */
	replayed.flags |= made.event.flags & TRACEPROBE_EVENT_REGULAR;
	size_t size = packed_write(&made.event, false, expected);

	if (packed_write(&replayed, false, actual) != size || memcmp(expected, actual, size) != 0 ||
	    event->thread->revision != made.thread.revision)
		cr_assert_fail("event %lu came back changed", made.event.time_ns);
}

Test(history, holds_an_unbroken_run_of_the_latest_events_in_most_of_its_size)
{
	struct random random = { 3 };
	static size_t used[20000];

	for (int round = 0; round < 40; round++) {
		size_t size = HISTORY_MIN_SIZE + random_below(&random, 1 << (round % 20));
		struct history *history = history_open(size, NULL);
		struct made_event made;

		for (uint64_t number = 0; number < COUNT_OF(used); number++) {
			make_event(number, &made);
			used[number] = history_add(history, &made.event);
			if (random_below(&random, 2000))
				continue;

			struct checker checker = { .sink.event = check_event };
			size_t held = 0;

			history_replay(history, &checker.sink);
			cr_assert_eq(checker.next, number + 1);
			for (uint64_t i = 0; i < checker.count; i++)
				held += used[number - i];
			cr_assert_leq(held, size);
			if (checker.count <= number && size > 65536)
				cr_assert_gt(held, size / 4 * 3);
		}
		history_free(history);
	}
}

Test(history, refuses_an_event_larger_than_itself_and_keeps_the_rest)
{
	static const char huge[2 * HISTORY_MIN_SIZE];
	struct history *history = history_open(HISTORY_MIN_SIZE, NULL);
	struct checker checker = { .sink.event = check_event };
	struct made_event made;

	make_event(1, &made);
	cr_assert_gt(history_add(history, &made.event), 0);
	made.event.flags = 0;
	made.event.name = (struct traceprobe_text){ huge, sizeof(huge) };
	cr_assert_eq(history_add(history, &made.event), 0);
	history_replay(history, &checker.sink);
	cr_assert_eq(checker.count, 1);
	history_free(history);
}
