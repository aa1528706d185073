/* Whenever traceprobe is killed, its target runs on unharmed and the kernel forgets it. */
#include <bpf/bpf.h>
#include <unistd.h>

#include "../unit/random.h"
#include "harness.h"
#include "support/array.h"
#include "support/clock.h"

/* Recorders that are killed together, as a dead one's probes take a while to go. */
#define WAVE 5
#define OUTPUT "{rotation}.tpr"

static const char *build_worker(enum lane lane)
{
	FIXTURE("plugin.c", lane, .name = "plugin.so");
	return FIXTURE("worker.c", lane);
}

/*
 * Loading the BPF programs takes most of a start, and touches no target. So the moments are drawn
 * from a span that is measured here and reaches past the start, and half from around its end.
 */
static void kill_at_random(struct process *recorder, uint64_t start_ns, struct random *random)
{
	uint64_t delay = random_below(random, 2)
				 ? random_below(random, start_ns * 3 / 2)
				 : start_ns * 3 / 4 + random_below(random, start_ns / 2);

	usleep((useconds_t)(delay / 1000));
	process_signal(recorder, SIGKILL);
}

static uint64_t time_start(const char *const *argv)
{
	uint64_t before = clock_now();
	struct process *recorder = record_await(process_start(argv));
	uint64_t taken = clock_now() - before;

	process_signal(recorder, SIGKILL);
	process_wait(recorder);
	return taken;
}

/* Four tests of 50 kills each. */
LANE_TEST(kill, a_running_target_goes_on_with_right_results_and_is_disabled)
{
	struct process *target = puppet_start(build_worker(lane));
	const char *const *argv = ARGV(cli_path(), "record", "-p", target->id, "-o", OUTPUT);
	struct random random = { 1 + lane };
	uint64_t start_ns = time_start(argv);

	for (int wave = 0; wave < test_rounds(50 / WAVE); wave++) {
		struct process *recorders[WAVE];

		for (int i = 0; i < WAVE; i++)
			kill_at_random(recorders[i] = process_start(argv), start_ns, &random);
		for (int i = 0; i < WAVE; i++)
			process_expect(recorders[i], 128 + SIGKILL);
		for (uint64_t deadline = 0; strcmp(process_ask(target, ""), "0") != 0;)
			test_retry(&deadline, "TP_ENABLED to go false");
	}
	process_expect(process_finish(target), 0);
}

LANE_TEST(kill, a_command_either_never_starts_or_runs_to_its_end)
{
	const char *const *argv = ARGV(cli_path(), "record", "-o", OUTPUT, "--", "sh", "-c",
				       "echo started; \"$0\" once", build_worker(lane));
	struct random random = { 3 + lane };
	uint64_t start_ns = time_start(argv);

	for (int wave = 0; wave < test_rounds(50 / WAVE); wave++) {
		struct process *recorders[WAVE];

		for (int i = 0; i < WAVE; i++)
			kill_at_random(recorders[i] = process_start(argv), start_ns, &random);
		for (int i = 0; i < WAVE; i++) {
			const struct process *recorder = process_drain(recorders[i]);

			if (recorder->out.size || recorder->status != 128 + SIGKILL)
				assert_text(recorder->out.text, "started\nright\n");
		}
	}
}

static const struct {
	const char *field;
	int (*next_id)(__u32 after, __u32 *id);
} kinds[] = {
	{ "\nprog_id:", bpf_prog_get_next_id },
	{ "\nmap_id:", bpf_map_get_next_id },
	{ "\nlink_id:", bpf_link_get_next_id },
};

static void await_gone(const char *descriptors, size_t kind)
{
	assert_contains(descriptors, kinds[kind].field);
	for (const char *at = descriptors; (at = strstr(at, kinds[kind].field));) {
		__u32 id = (__u32)strtoul(at += strlen(kinds[kind].field), NULL, 10), next;

		for (uint64_t deadline = 0; !kinds[kind].next_id(id - 1, &next) && next == id;)
			test_retry(&deadline, "a BPF object to go");
	}
}

LANE_TEST(kill, nothing_stays_in_the_kernel)
{
	struct process *target = puppet_start(build_worker(lane));

	require_bpf();
	struct process *recorder = RECORD_START("-p", target->id, "-o", "t.tpr");

	assert_text(process_ask(target, ""), "1");
	const char *descriptors = RUN("sh", "-c", "cat /proc/$0/fdinfo/*", recorder->id)->out.text;

	process_signal(recorder, SIGKILL);
	process_wait(recorder);
	for (size_t kind = 0; kind < COUNT_OF(kinds); kind++)
		await_gone(descriptors, kind);
	assert_text(process_ask(target, ""), "0");
}
