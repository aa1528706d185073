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
	const struct traceprobe_session_options *options = &session->engines.host.options;
	AUTO_FCLOSE FILE *boot = fopen("/proc/sys/kernel/random/boot_id", "re");
	struct trace_summary summary = {
		.origin_ns = clock_now(),
		.origin_wall_ns = clock_read(CLOCK_REALTIME),
		.min_duration_ns = options->min_duration_ns,
		.sample = options->sample,
	};
	struct record_session record;

	gethostname(summary.host, sizeof(summary.host) - 1);
	if (boot && fgets(summary.boot_id, sizeof(summary.boot_id), boot))
		summary.boot_id[strcspn(summary.boot_id, "\n")] = '\0';
	record = capture_session(&summary);
	record.max_string = options->max_string;
	record.window = WINDOW_MARGIN;
	for (struct engine *each = session->engines.collector.engines; each; each = each->next)
		record.window += each->buffer_size;
	spool_append(&session->spool, &record.head);
}

static int session_begin(struct traceprobe_session *session, struct traceprobe_error *error)
{
	int result;

	stream_begin(session);
	result = engines_start(&session->engines, error);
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
	engines_stop(&session->engines);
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
	if (collector_progress(&session->engines.collector) != UINT64_MAX)
		return 1;
	session->phase = TRACEPROBE_PHASE_FINISHING;
	/* The target is free of our probes while the outputs catch up. */
	engines_detach(&session->engines);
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
	engines_stop(&session->engines);
}
