#include <criterion/criterion.h>
#include <inttypes.h>
#include <string.h>

#include "random.h"
#include "records.h"

#define INT32 "\x06"
#define INT64 "\x07"

static struct records *stream;
static struct trace_summary summary;

static uint32_t site(unsigned category, const char *name, uint8_t kind, const char *types)
{
	return records_site(stream, category, name, kind, 0, types);
}

/* Its end is the next site. */
static uint32_t scope(unsigned category, const char *name)
{
	uint32_t begin = site(category, name, TRACEPROBE_KIND_SCOPE, "");

	site(category, name, TRACEPROBE_KIND_SCOPE_END, "");
	return begin;
}

static void hit(uint64_t time, uint32_t id)
{
	records_hit(stream, 10, time, id, 0);
}

static void expect(const char *events)
{
	char *whole = records_describe(stream, SIZE_MAX, &summary),
	     *bytewise = records_describe(stream, 1, &summary);

	cr_expect_str_eq(whole, events);
	cr_expect_str_eq(bytewise, events);
	free(whole);
	free(bytewise);
	free(stream);
}

static uint8_t *event_put(uint8_t *at, uint64_t age, uint64_t key, int32_t value)
{
	uint64_t header = age | key << TRACEPROBE_EVENT_TIME_BITS;

	return mempcpy(mempcpy(at, &header, TRACEPROBE_EVENT_HEADER_SIZE), &value, sizeof(value));
}

Test(decoder, a_thread_that_migrates_keeps_its_order)
{
	stream = records_new(0, 0);
	uint32_t work = scope(0, "work"), mark = site(0, "mark", TRACEPROBE_KIND_INSTANT, INT32);

	hit(30, work + 1);
	hit(10, work);
	records_hit(stream, 10, 20, mark, 0xdeadffffffff);
	records_clock(stream, 100, 100);
	expect("10 mark 20 -1\n10 work 10+20\n");
	cr_assert_eq(summary.events, 3);
}

Test(decoder, ties_move_by_one_nanosecond)
{
	stream = records_new(0, 0);
	uint32_t work = scope(0, "work");

	hit(10, work), hit(10, work), hit(10, work + 1), hit(10, work + 1);
	expect("10 work 11+1\n10 work 10+3\n");
}

Test(decoder, a_begin_that_outlives_its_scope_is_cut_and_its_end_closes_nothing_else)
{
	stream = records_new(0, 0);
	uint32_t block = scope(0, "block"), outer = site(0, "outer", TRACEPROBE_KIND_BEGIN, "");
	uint32_t inner = site(0, "inner", TRACEPROBE_KIND_BEGIN, ""),
		 end = site(0, "", TRACEPROBE_KIND_END, "");

	hit(10, outer), hit(20, block), hit(30, inner), hit(40, block + 1), hit(50, end),
		hit(60, end);
	expect("10 inner 30+9!\n10 block 20+20\n10 outer 10+50\n");
	cr_assert_eq(summary.unmatched_ends, 1);
}

Test(decoder, a_loss_cuts_what_is_open_at_the_last_known_time)
{
	stream = records_new(0, 0);
	uint32_t work = scope(0, "work");

	hit(10, work);
	records_stamp(stream, RECORD_LOST, 10, 50, 0, 0, 7);
	hit(90, work + 1);
	expect("10 work 10+1!\n10 lost 49 7\n");
	cr_assert_eq(summary.lost, 7);
	cr_assert_eq(summary.unmatched_ends, 1);
}

Test(decoder, a_span_whose_category_goes_off_waits_for_those_inside_it)
{
	stream = records_new(0, 0);
	uint32_t outer = scope(0, "outer"), inner = scope(1, "inner");

	hit(10, outer), hit(20, inner);
	records_stamp(stream, RECORD_CATEGORY, 0, 30, 0, 0, 0);
	hit(40, inner + 1), hit(50, outer + 1);
	expect("10 inner 20+20\n10 outer 10+31!\n");
	cr_assert_eq(summary.events, 3);
}

Test(decoder, sampling_keeps_whole_outermost_spans)
{
	stream = records_new(0, 2);
	uint32_t work = scope(0, "work"), mark = site(0, "mark", TRACEPROBE_KIND_INSTANT, "");

	for (uint64_t time = 100; time <= 300; time += 100)
		hit(time, work), hit(time + 10, mark), hit(time + 20, work + 1);
	expect("10 mark 110\n10 work 100+20\n10 mark 310\n10 work 300+20\n");
}

Test(decoder, a_reused_flow_id_makes_a_new_flow_and_a_lone_end_an_instant)
{
	stream = records_new(0, 0);
	uint32_t begin = site(0, "job", TRACEPROBE_KIND_FLOW_BEGIN, INT64);
	uint32_t end = site(0, "job", TRACEPROBE_KIND_FLOW_END, INT64);

	records_hit(stream, 10, 10, begin, 5), records_hit(stream, 20, 20, end, 5);
	records_hit(stream, 10, 30, begin, 5), records_hit(stream, 20, 40, end, 5);
	records_hit(stream, 20, 50, end, 5);
	expect("10 job 10 #1\n20 job 20 #1\n10 job 30 #2\n20 job 40 #2\n20 job 50\n");
}

Test(decoder, async_spans_that_share_an_id_nest_and_are_always_closed)
{
	stream = records_new(0, 0);
	uint32_t begin = site(0, "io", TRACEPROBE_KIND_ASYNC_BEGIN, INT64);
	uint32_t end = site(0, "io", TRACEPROBE_KIND_ASYNC_END, INT64);

	records_hit(stream, 10, 10, begin, 5), records_hit(stream, 10, 20, begin, 5);
	records_hit(stream, 11, 30, end, 5);
	records_hit(stream, 20, 35, end, 5);
	records_clock(stream, 100, 100);
	expect("10 io 20+10 #5\n10 io 10+90! #5\n");
	cr_assert_eq(summary.unmatched_ends, 1);
}

/* The clock is slewed by 400 ppm halfway, as NTP may do. */
Test(decoder, cycles_follow_the_clock_for_an_hour_without_drift)
{
	const uint64_t step = 250000000, steps = UINT64_C(3600) * 4;
	stream = records_new(0, 0);
	uint32_t mark = records_site(stream, 0, "mark", TRACEPROBE_KIND_INSTANT,
				     TRACEPROBE_SITE_BUFFERED, INT32);
	uint64_t cycles = 0;
	uint8_t event[16];

	for (uint64_t i = 1; i < steps; i++) {
		cycles += i < steps / 2 ? 3 * step : 3 * step + 300000;
		records_clock(stream, i * step, cycles);
	}
	records_batch(stream, 10, cycles + (3 * step + 300000) / 2, 1, event,
		      (size_t)(event_put(event, 0, mark, 1) - event));
	records_clock(stream, steps * step, cycles + 3 * step + 300000);
	expect("10 mark 3599874999999 1\n");
}

Test(decoder, what_follows_garbage_in_a_batch_is_lost_and_the_stream_goes_on)
{
	stream = records_new(0, 0);
	uint32_t mark = records_site(stream, 0, "mark", TRACEPROBE_KIND_INSTANT,
				     TRACEPROBE_SITE_BUFFERED, INT32);
	uint8_t events[64],
		*end = event_put(event_put(event_put(events, 1, mark, 1), 2, 999, 2), 3, mark, 3);

	records_batch(stream, 10, 10, 3, events, (size_t)(end - events));
	records_batch(stream, 10, 50, 1, events, (size_t)(event_put(events, 0, mark, 4) - events));
	records_clock(stream, 100, 100);
	expect("10 mark 11 1\n10 lost 12 2\n10 mark 50 4\n");
	cr_assert_eq(summary.events + summary.lost, 4);
}

/* Whatever is fired, a thread's spans never partly overlap, and every hit is counted. */
Test(decoder, random_hits_give_nested_spans)
{
	enum {
		HITS = 300
	};

	for (uint64_t seed = 1; seed <= 200; seed++) {
		struct random random = { seed };
		uint64_t begins[HITS], ends[HITS];
		size_t count = 0;
		char *text;

		stream = records_new(0, 0);
		for (unsigned category = 0; category < 2; category++) {
			scope(category, "s");
			site(category, "s", TRACEPROBE_KIND_BEGIN, "");
			site(category, "", TRACEPROBE_KIND_END, "");
		}
		for (uint64_t i = 1, time = 1; i <= HITS; i++, time += random_below(&random, 3))
			hit(time, 1 + (uint32_t)random_below(&random, stream->sites));
		text = records_describe(stream, 1 + random_below(&random, 500), &summary);
		for (char *line = text; *line; line = strchr(line, '\n') + 1, count++) {
			begins[count] = strtoull(line + strlen("10 s "), &line, 10);
			ends[count] = begins[count] + strtoull(line, &line, 10);
			for (size_t j = 0; j < count; j++)
				if (ends[j] >= ends[count] ||
				    (ends[j] >= begins[count] && begins[j] <= begins[count]))
					cr_assert_fail("seed %" PRIu64 ": span %zu overlaps %zu",
						       seed, count, j);
		}
		cr_assert_gt(count, 0);
		cr_assert_eq(summary.events, HITS);
		free(text);
		free(stream);
	}
}

Test(decoder, an_async_span_over_a_loss_is_marked_for_its_id_may_have_been_reused)
{
	stream = records_new(0, 0);
	uint32_t begin = site(0, "io", TRACEPROBE_KIND_ASYNC_BEGIN, INT64);
	uint32_t end = site(0, "io", TRACEPROBE_KIND_ASYNC_END, INT64);

	records_hit(stream, 10, 10, begin, 5);
	records_stamp(stream, RECORD_LOST, 11, 20, 0, 0, 2);
	records_hit(stream, 10, 30, end, 5);
	records_hit(stream, 10, 40, begin, 5), records_hit(stream, 10, 50, end, 5);
	expect("11 lost 19 2\n10 io 10+20! #5\n10 io 40+10 #5\n");
}

Test(decoder, an_async_span_is_cut_when_its_process_ends)
{
	stream = records_new(0, 0);
	struct record_stamp end = { { sizeof(end), RECORD_THREAD_END, 0 },
				    .pid = 1,
				    .time = RECORDS_ORIGIN + 30 };

	records_hit(stream, 10, 10, site(0, "io", TRACEPROBE_KIND_ASYNC_BEGIN, INT64), 5);
	records_add(stream, &end.head);
	records_clock(stream, 100, 100);
	expect("10 io 10+20! #5\n");
}

Test(decoder, a_site_that_is_switched_off_and_a_damaged_batch_cut_what_they_leave_open)
{
	stream = records_new(0, 0);
	uint32_t outer = scope(0, "outer"), hot = scope(0, "hot");
	struct record_site_off off = { .stamp = { { sizeof(off), RECORD_NOTICE, 30 },
						  1,
						  10,
						  RECORDS_ORIGIN + 30,
						  .id = RECORD_NOTICE_SITE_OFF },
				       .site = hot };

	hit(10, outer), hit(20, hot);
	records_add(stream, &off.stamp.head);
	hit(50, outer + 1), hit(60, outer);
	records_stamp(stream, RECORD_NOTICE, 10, 70, RECORD_NOTICE_DAMAGED_BATCH, 0, 0);
	expect("10 hot 20+10!\n10 site switched off 31ahot 30\n10 outer 10+40\n"
	       "10 outer 60+1!\n10 damaged batch 70\n");
	cr_assert_eq(summary.uncertain_gaps, 1);
}
