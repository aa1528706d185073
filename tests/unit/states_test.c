/* What the decoder makes of the scheduler's and the sampler's records, true or not. */
#include <criterion/criterion.h>
#include <stdio.h>

#include "decode/decoder.h"
#include "random.h"
#include "sites/site.h"
#include "support/cleanup.h"

#define RUN RECORD_STATE_RUNNING
#define PREEMPT RECORD_STATE_RUNNABLE
#define SLEEP RECORD_STATE_SLEEPING
#define BLOCK RECORD_STATE_BLOCKED
#define WAKE (RECORD_STATE_RUNNABLE | RECORD_STATE_WOKEN)
#define WAKER 9

static struct decoder *decoder;
static char seen[8192];
static uint64_t last_end;

static void event_note(struct sink *sink, const struct traceprobe_event *event)
{
	size_t used = strlen(seen), room = sizeof(seen) - used;

	(void)sink;
	if (event->kind == TRACEPROBE_EVENT_SAMPLE)
		snprintf(seen + used, room, "%.*s:%u ", (int)event->thread->name.size,
			 event->thread->name.data, event->frame_count);
	if (event->kind != TRACEPROBE_EVENT_THREAD_STATE)
		return;
	cr_assert(event->duration_ns > 0 && event->time_ns >= last_end);
	last_end = event->time_ns + event->duration_ns;
	snprintf(seen + used, room, "%c%lu-%lu%s ", "RQSB"[event->state], event -> time_ns,
		 last_end, event -> waker_tid == WAKER ? "w" : "");
}

static struct sink sink = { .event = event_note };

static void feed(const struct record *record)
{
	size_t size = RECORD_PADDED(record->size);
	struct traceprobe_error error;

	memcpy(memset(decoder_space(decoder, size), 0, size), record, record->size);
	cr_assert_eq(decoder_decode(decoder, size, &sink, &error), 0, "%s", error.message);
}

static struct record_stamp stamp(uint16_t type, uint32_t size, uint16_t flags, uint64_t time)
{
	return (struct record_stamp){ { size, type, flags }, 1, 1, time, 1, 0 };
}

static void mark(uint16_t type, uint16_t flags, uint64_t time)
{
	struct record_stamp record = stamp(type, sizeof(record), flags, time);

	record.lost = type == RECORD_LOST;
	feed(&record.head);
}

static void state(uint16_t flags, uint64_t time)
{
	struct record_state record = { stamp(RECORD_STATE, sizeof(record), flags, time), 0,
				       flags == WAKE ? WAKER : 0 };

	feed(&record.stamp.head);
}

static void begin(void)
{
	struct record_session session = { .head = { sizeof(session), RECORD_SESSION, 0 } };
	struct site site = { "kernel.sched", "state", "", .kind = TRACEPROBE_KIND_INSTANT };
	AUTO_FREE struct record_site *record = site_record(&site, "");

	decoder = decoder_new();
	seen[0] = '\0';
	last_end = 0;
	record->id = record->category = 1;
	feed(&session.head);
	feed(&record->head);
	mark(RECORD_CATEGORY, 1, 1);
}

/* Returns the number of events. */
static uint64_t finish(uint64_t time)
{
	uint64_t events;

	mark(RECORD_THREAD_END, 0, time);
	decoder_finish(decoder, &sink);
	events = decoder_summary(decoder)->events;
	decoder_free(decoder);
	return events;
}

/* The records are 10 ns apart, from 10 on. */
static const char *states_of(const uint16_t *flags, size_t count)
{
	begin();
	for (size_t i = 0; i < count; i++)
		state(flags[i], 10 * (i + 1));
	cr_assert_eq(finish(10 * (count + 1)), count);
	return seen;
}

#define STATES(...) states_of((uint16_t[]){ __VA_ARGS__ }, COUNT_OF(((uint16_t[]){ __VA_ARGS__ })))

Test(states, each_lasts_until_the_next_or_the_threads_end)
{
	cr_assert_str_eq(STATES(RUN, BLOCK, WAKE, RUN, PREEMPT),
			 "R10-20 B20-30 Q30-40w R40-50 Q50-60 ");
}

Test(states, a_wake_up_that_beats_the_switch_leaves_the_thread_runnable)
{
	cr_assert_str_eq(STATES(RUN, WAKE, SLEEP, RUN), "R10-30 Q30-40w R40-50 ");
}

Test(states, a_wake_up_that_prevents_a_sleep_changes_nothing)
{
	cr_assert_str_eq(STATES(RUN, WAKE, SLEEP, WAKE, RUN), "R10-30 S30-40 Q40-50w R50-60 ");
	cr_assert_str_eq(STATES(RUN, PREEMPT, WAKE, RUN), "R10-20 Q20-40 R40-50 ");
}

Test(states, one_that_was_found_counts_only_if_none_is_known)
{
	cr_assert_str_eq(STATES(RUN | RECORD_STATE_FOUND, SLEEP, RUN | RECORD_STATE_FOUND),
			 "R10-20 S20-40 ");
}

Test(states, none_is_claimed_across_a_missing_record)
{
	cr_assert_str_eq(STATES(PREEMPT, SLEEP, RUN, RUN), "R40-50 ");
}

Test(states, none_is_claimed_across_a_loss_or_while_the_category_is_off)
{
	begin();
	state(RUN, 10);
	mark(RECORD_LOST, 0, 20);
	state(SLEEP, 30);
	mark(RECORD_CATEGORY, 0, 40);
	state(WAKE, 45);
	mark(RECORD_CATEGORY, 1, 50);
	state(RUN, 60);
	cr_assert_eq(finish(70), 3);
	cr_assert_str_eq(seen, "S30-40 R60-70 ");
}

Test(states, any_records_give_states_that_do_not_overlap)
{
	struct random random = { 6 };

	for (int round = 0; round < 200; round++) {
		begin();
		for (int i = 0; i < 50; i++)
			state((uint16_t)random_below(&random, 16), 2 + random_below(&random, 1000));
		cr_assert_eq(finish(2000), 50);
	}
}

struct named_sample {
	struct record_sample sample;
	char frames[2 * RECORD_MAX_FRAMES];
};

static struct named_sample sample_of(uint32_t frame_bytes)
{
	struct named_sample record = { .sample.names.thread = "gone", .frames = "inner\0outer" };

	record.sample.names.stamp = stamp(RECORD_SAMPLE, sizeof(record.sample) + frame_bytes, 0, 5);
	return record;
}

Test(states, a_sample_of_a_thread_that_is_gone_brings_its_name)
{
	struct named_sample record = sample_of(sizeof("inner\0outer"));

	begin();
	feed(&record.sample.names.stamp.head);
	cr_assert_eq(finish(10), 1);
	cr_assert_str_eq(seen, "gone:2 ");
}

Test(states, a_sample_with_an_unended_name_or_too_many_is_left_out)
{
	struct named_sample unended = sample_of(3), deep = sample_of(2 * RECORD_MAX_FRAMES);

	begin();
	feed(&unended.sample.names.stamp.head);
	feed(&deep.sample.names.stamp.head);
	cr_assert_eq(finish(10), 0);
	cr_assert_str_empty(seen);
}
