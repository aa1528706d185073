/* Rotation and the flight recorder, on made-up events whose times are exact. */
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "output_rig.h"
#include "series.h"

#define FLIGHT(size, ...) SERIES, .flight_recorder_size = (size), .triggers = ARGV(__VA_ARGS__)

static void handle(struct rig *rig, uint64_t milliseconds)
{
	rig_emit(rig, TRACEPROBE_EVENT_SPAN, "handle", milliseconds * NS_PER_MS);
}

TEST(parts, counts_sum_to_the_sessions_whatever_the_size)
{
	for (uint64_t size = 1; size < 200000; size *= 11) {
		struct rig rig = { 0 };

		RIG_START(&rig, SERIES, .rotate_size = size);
		for (int i = 0; i < 20; i++) {
			rig_tick(&rig, 9);
			rig_lose(&rig, 3);
			rig.summary.unmatched_ends++;
			rig.summary.events++;
		}
		struct traceprobe_output_status status = rig_finish(&rig);
		struct trace all = series_join();

		assert_sequence(trace_select(&all, "I", "tick"), 0, 180);
		assert_totals(&all, 200, 60);
		cr_assert(status.events == 200 && status.lost == 60);
		cr_assert_eq(status.parts, (uint64_t)series_count());
		cr_assert_eq(status.parts == 1, size > 100000);
		RUN("find", "-name", "p*.json", "-delete");
	}
}

TEST(parts, an_event_that_ends_in_the_future_holds_back_no_rotation)
{
	struct rig rig = { 0 };

	RIG_START(&rig, SERIES, .rotate_time_ns = NS_PER_S);
	handle(&rig, clock_now() / NS_PER_MS + 86400000);
	rig.now_ns = clock_now();
	rig_pass(&rig, 2000);
	rig_tick(&rig, 1);
	cr_assert_eq(rig_finish(&rig).parts, 2);
}

TEST(parts, a_trigger_that_ends_in_the_future_holds_back_no_other)
{
	struct rig rig = { 0 };

	RIG_START(&rig, FLIGHT(1 << 20, "handle"));
	handle(&rig, clock_now() / NS_PER_MS + 86400000);
	rig.now_ns = clock_now();
	rig_pass(&rig, 300);
	trace_only(series_part(1), "I", "trigger");
	usleep(1000000);
	rig.now_ns = clock_now();
	handle(&rig, 1);
	cr_assert_eq(rig_finish(&rig).parts, 2);
	trace_only(series_part(2), "I", "trigger");
}

TEST(parts, resuming_goes_on_after_the_highest_and_keeps_as_many_in_all)
{
	RUN("touch", "p9.json", "p10.json", "p2.json", "p03.json", "p4x.json", "p5.json.old");
	for (int round = 0; round < 2; round++) {
		struct rig rig = { 0 };

		RIG_START(&rig, SERIES, .keep = 3, .resume = true);
		rig_tick(&rig, 1);
		rig_finish(&rig);
	}
	assert_text(RUN("env", "LC_ALL=C", "ls")->out.text,
		    "p03.json\np10.json\np11.json\np12.json\np4x.json\np5.json.old\n");
}

TEST(parts, resuming_leaves_the_parts_of_a_living_process_alone)
{
	const char *living = format("[t]%d-7.json", getpid());
	struct rig rig = { 0 };

	RUN("touch", living, "[t]99999999-3.json");
	RIG_START(&rig, "[t]{pid}-{rotation}.json", .keep = 1, .resume = true);
	rig_finish(&rig);
	cr_assert(file_exists(living) && file_exists("[t]41-4.json") &&
		  !file_exists("[t]99999999-3.json"));
}

TEST(parts, the_size_of_a_gzipped_part_is_that_on_disk)
{
	struct rig rig = { 0 };
	struct stat file;

	RIG_START(&rig, SERIES ".gz", .rotate_size = 50000);
	rig_tick(&rig, 20000);
	rig_finish(&rig);
	cr_assert_eq(stat("p1.json.gz", &file), 0);
	cr_assert(file.st_size >= 50000 && file.st_size < 51000, "%ld", file.st_size);
	cr_assert_gt(trace_load("p1.json.gz")->hits, 2000);
}

TEST(parts, a_span_is_counted_where_it_ends_and_quiet_periods_make_no_files)
{
	struct rig rig = { 0 };

	RIG_START(&rig, SERIES, .rotate_time_ns = 100 * NS_PER_MS);
	rig_tick(&rig, 2);
	handle(&rig, 150);
	for (int i = 0; i < 20; i++)
		rig_pass(&rig, 50);
	rig_tick(&rig, 1);
	rig_pass(&rig, 500);
	cr_assert_eq(rig_finish(&rig).parts, 3);
	assert_totals(series_part(1), 2, 0);
	trace_only(series_part(2), "X", "handle");
	assert_totals(series_part(3), 1, 0);
}

TEST(parts, a_flow_that_crosses_two_parts_leaves_each_whole)
{
	struct rig rig = { 0 };

	RIG_START(&rig, SERIES);
	rig_emit(&rig, TRACEPROBE_EVENT_FLOW_BEGIN, "job", 0);
	output_rotate(rig.output);
	rig_emit(&rig, TRACEPROBE_EVENT_FLOW_STEP, "job", 0);
	rig_emit(&rig, TRACEPROBE_EVENT_FLOW_STEP, "job", 0);
	output_rotate(rig.output);
	rig_emit(&rig, TRACEPROBE_EVENT_FLOW_END, "job", 0);
	rig_finish(&rig);
	trace_only(series_part(2), "s", "job");
	trace_only(series_part(2), "t", "job");
	cr_assert_str_eq(event_text(trace_only(series_part(3), NULL, "job"), "ph"), "I");
}

TEST(parts, keep_deletes_only_what_this_output_wrote)
{
	struct rig rig = { 0 };

	file_write_text("p2.json", "older");
	RIG_START(&rig, SERIES, .keep = 2);
	output_rotate(rig.output);
	cr_assert_eq(rename("p1.json", "moved"), 0);
	file_write_text("p1.json", "newer");
	cr_assert(!mkdir("away", 0700) && !chdir("away"));
	for (int i = 0; i < 3; i++)
		output_rotate(rig.output);
	rig_finish(&rig);
	cr_assert_eq(chdir(".."), 0);
	cr_assert_str_eq(RUN("ls")->out.text, "away\nmoved\np1.json\np2.json\np5.json\np6.json\n");
}

TEST(parts, after_a_failure_what_was_not_saved_is_lost)
{
	struct rig rig = { 0 };
	struct rlimit limit;

	getrlimit(RLIMIT_FSIZE, &limit);
	signal(SIGXFSZ, SIG_IGN);
	RIG_START(&rig, SERIES);
	rig_tick(&rig, 10);
	output_rotate(rig.output);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 20000, limit.rlim_max });
	rig_tick(&rig, 50000);
	output_rotate(rig.output);
	rig_tick(&rig, 10);
	struct traceprobe_output_status status = rig_finish(&rig);

	setrlimit(RLIMIT_FSIZE, &limit);
	struct trace all = series_join();

	assert_contains(rig.error.message, "p2.json");
	cr_assert_eq(status.parts, 2);
	assert_sequence(trace_select(&all, "I", "tick"), 0, status.events);
	cr_assert_eq(status.events + status.lost, 50020);
}

TEST(flight, a_window_has_the_run_up_the_cause_and_a_short_aftermath)
{
	struct rig rig = { 0 };

	RIG_START(&rig, FLIGHT(1 << 20, "handle>50ms"));
	rig.held_since_ns = rig.now_ns + 1;
	rig_tick(&rig, 5);
	rig_lose(&rig, 7);
	handle(&rig, 49);
	rig_pass(&rig, 5000);
	cr_assert_eq(series_count(), 0);
	handle(&rig, 50);
	rig_pass(&rig, 100);
	rig_tick(&rig, 1);
	rig.now_ns += 200 * NS_PER_MS;
	rig_tick(&rig, 1);
	rig_pass(&rig, 1);

	struct trace *window = series_part(1);
	json_t *mark = trace_only(window, "I", "trigger");

	cr_assert_eq(trace_count(window, "I", "tick"), 6);
	cr_assert(event_unfinished(trace_only(window, "X", "held")));
	assert_totals(window, 6 + 4 + 1, 7);
	assert_args(mark, "{'trigger':'handle>50ms','skipped':0}");
	cr_assert_eq(event_start(mark),
		     event_end(json_array_get(trace_select(window, "X", "handle"), 1)) + 1);
	cr_assert_eq(rig_finish(&rig).parts, 2);
	cr_assert_eq(trace_count(series_part(2), "I", "tick"), 7);
	cr_assert_eq(trace_count(series_part(2), "I", "trigger"), 0);
}

TEST(flight, a_flood_after_the_cause_neither_hides_it_nor_swells_the_file)
{
	struct rig rig = { 0 };

	RIG_START(&rig, FLIGHT(65536, "handle"));
	rig_tick(&rig, 20000);
	handle(&rig, 1);
	rig_tick(&rig, 20000);
	rig_pass(&rig, 1);

	json_t *events = trace_select(series_part(1), NULL, "tick");
	int64_t before = 20000 - event_arg_int(json_array_get(events, 0), "i");
	int64_t after = (int64_t)json_array_size(events) - before;

	trace_only(series_part(1), "X", "handle");
	cr_assert(before > 500 && before < 5000 && after > 0 && after < before / 2, "%ld, %ld",
		  before, after);
	rig_finish(&rig);
}

TEST(flight, a_storm_of_triggers_is_written_ever_more_rarely_but_a_crash_at_once)
{
	struct rig rig = { 0 };

	RIG_START(&rig, FLIGHT(4096, "unseen", "handle"));
	/* Ten a second for 30 s: windows at 0, 1, 3, 7 and 15 s. */
	for (int i = 0; i < 300; i++) {
		handle(&rig, 1);
		rig_pass(&rig, 99);
	}
	cr_assert_eq(series_count(), 5);
	cr_assert_eq(event_arg_int(trace_only(series_part(5), "I", "trigger"), "skipped"), 77);
	rig_crash(&rig);
	cr_assert_eq(series_count(), 6);
	rig_pass(&rig, 100000);
	for (int i = 0; i < 3; i++) {
		handle(&rig, 1);
		rig_pass(&rig, 1000);
	}
	cr_assert_eq(rig_finish(&rig).parts, 9);
}

TEST(flight, a_snapshot_is_whole_on_return_and_the_end_does_not_repeat_it)
{
	struct rig rig = { 0 };

	RIG_START(&rig, FLIGHT(4096, "unseen"));
	rig_tick(&rig, 3);
	output_snapshot(rig.output);
	assert_totals(series_part(1), 3, 0);
	cr_assert_eq(rig_finish(&rig).parts, 1);
}
