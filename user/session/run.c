/* A session's life, from start to done. */
#include <sys/eventfd.h>

#include "decode/capture.h"
#include "session/session.h"
#include "support/cleanup.h"
#include "support/clock.h"
#include "support/table.h"
#include "support/text.h"

/* Listeners get this much of one dispatch, so that the caller's loop stays responsive. */
#define MOST_TURNS 16
#define WINDOW_MARGIN (32U << 20)
/* A command's libraries are loaded by then, so that a pattern can be said to match nothing. */
#define LOADING_NS (2 * NS_PER_S)

int session_expect(const struct traceprobe_session *session, enum traceprobe_phase phase,
		   struct traceprobe_error *error)
{
	if (session->phase == phase)
		return 0;
	return error_usage(error, phase == TRACEPROBE_PHASE_NEW
					  ? "the session has started: do this before"
					  : "the session is not recording");
}

static void stream_begin(struct traceprobe_session *session)
{
	AUTO_FCLOSE FILE *boot = fopen("/proc/sys/kernel/random/boot_id", "re");
	struct trace_summary summary = {
		.origin_ns = clock_now(),
		.origin_wall_ns = clock_read(CLOCK_REALTIME),
		.min_duration_ns = session->settings.min_duration_ns,
		.sample = session->settings.sample,
	};
	struct record_session record;

	gethostname(summary.host, sizeof(summary.host) - 1);
	if (boot && fgets(summary.boot_id, sizeof(summary.boot_id), boot))
		summary.boot_id[strcspn(summary.boot_id, "\n")] = '\0';
	record = capture_session(&summary);
	record.max_string = session->settings.max_string;
	record.window = WINDOW_MARGIN;
	for (size_t i = 0; i < session->programs.ring_count; i++)
		record.window += session->programs.rings[i].size;
	spool_append(&session->spool, &record.head);
}

static int session_begin(struct traceprobe_session *session, struct traceprobe_error *error)
{
	struct tracker *tracker = &session->tracker;
	struct launch *launch = &session->launch;
	int result;

	stream_begin(session);
	result = collector_start(&session->collector, error);
	if (result == 0 && launch->pid)
		result = tracker_add_launched(tracker, launch->pid, launch->path, error);
	for (size_t i = 0; result == 0 && i < session->pids.count; i++)
		result = tracker_add_running(tracker, session->pids.items[i], error);
	if (result == 0)
		result = tracker_start(tracker, &session->collector, launch->pid ? LOADING_NS : 0,
				       error);
	if (result == 0 && launch->pid)
		result = launch_release(launch, error);
	/* Only now is the start sure, and a file truncated. */
	for (struct pump *pump = session->outputs; result == 0 && pump; pump = pump->next)
		result = pump_start(pump, error);
	return result;
}

int traceprobe_session_start(struct traceprobe_session *session, struct traceprobe_error *error)
{
	struct pump *pump;
	int result;

	error = ERROR_OR_SCRATCH(error);
	if (session_expect(session, TRACEPROBE_PHASE_NEW, error) < 0)
		return -error->errnum;
	result = session_begin(session, error);
	if (result == 0) {
		session->phase = TRACEPROBE_PHASE_RECORDING;
		mailbox_deliver(&session->mailbox);
		eventfd_write(session->mailbox.fd, 1);
		return 0;
	}
	session->phase = TRACEPROBE_PHASE_DONE;
	LL_FOREACH(session->outputs, pump)
		spool_leave(&session->spool, &pump->reader);
	tracker_stop(&session->tracker);
	return result;
}

int traceprobe_session_fd(const struct traceprobe_session *session)
{
	return session->mailbox.fd;
}

static void listeners_feed(struct traceprobe_session *session)
{
	struct pump *pump = session->listening;
	bool was_done = pump_is_done(pump);

	for (int turn = 0; pump_turn(pump, 0); turn++)
		if (turn == MOST_TURNS) {
			eventfd_write(session->mailbox.fd, 1);
			return;
		}
	if (!was_done && pump->failure.errnum)
		warnings_add(&session->mailbox.caller, "%s", pump->failure.message);
}

int traceprobe_session_dispatch(struct traceprobe_session *session)
{
	bool is_done;
	struct pump *pump;

	mailbox_deliver(&session->mailbox);
	if (session->phase == TRACEPROBE_PHASE_NEW || session->phase == TRACEPROBE_PHASE_DONE)
		return session->phase == TRACEPROBE_PHASE_NEW;
	if (session->listening)
		listeners_feed(session);
	if (collector_progress(&session->collector) != UINT64_MAX)
		return 1;
	session->phase = TRACEPROBE_PHASE_FINISHING;
	/* The target is free of our probes while the outputs catch up. */
	tracker_detach(&session->tracker);
	is_done = !session->listening || pump_is_done(session->listening);
	LL_FOREACH(session->outputs, pump)
		is_done &= pump_is_done(pump);
	if (!is_done)
		return 1;
	session->phase = TRACEPROBE_PHASE_DONE;
	mailbox_deliver(&session->mailbox);
	return 0;
}

void traceprobe_session_stop(struct traceprobe_session *session)
{
	if (session->phase != TRACEPROBE_PHASE_RECORDING)
		return;
	session->phase = TRACEPROBE_PHASE_FINISHING;
	tracker_stop(&session->tracker);
}
