#include "session/pump.h"

#include <sys/eventfd.h>

#include "decode/capture.h"
#include "read/capture_reader.h"
#include "support/cleanup.h"
#include "support/clock.h"
#include "support/thread.h"

#define PIECE_SIZE (256U << 10)
#define ADVANCE_NS (40 * NS_PER_MS)

struct pump *pump_new(struct spool *spool, int notify_fd)
{
	struct pump *pump = calloc(1, sizeof(*pump));

	if (!pump || !(pump->decoder = decoder_new())) {
		free(pump);
		return NULL;
	}
	pump->spool = spool;
	pump->notify_fd = notify_fd;
	pthread_mutex_init(&pump->lock, NULL);
	pthread_cond_init(&pump->changed, NULL);
	return pump;
}

static void open_spans_peek(void *context, struct sink *sink)
{
	decoder_peek(((struct pump *)context)->decoder, sink);
}

int pump_open_output(struct pump *pump, const struct traceprobe_output_options *options,
		     struct output_host host, struct traceprobe_error *error)
{
	pump->host = host;
	pump->host.urgency = &pump->reader.urgency;
	pump->host.peek_open_spans = open_spans_peek;
	pump->host.context = pump;
	pump->host.note_failure = capture_note_failure;
	pump->output = output_open(options, &pump->host, error);
	if (!pump->output)
		return -error->errnum;
	pump->sink = output_sink(pump->output);
	pump->gaps = (struct gap_warnings){ host.warnings, .given = &pump->spool->warnings_given };
	decoder_on_notice(pump->decoder, gap_warnings_hear, &pump->gaps);
	return 0;
}

static void counts_publish(struct pump *pump)
{
	LOCKED(&pump->lock);

	pump->events = decoder_summary(pump->decoder)->events;
	pump->lost = decoder_summary(pump->decoder)->lost;
}

static void pump_finish(struct pump *pump, const struct traceprobe_error *failure)
{
	spool_leave(pump->spool, &pump->reader);
	decoder_finish(pump->decoder, pump->sink);
	if (pump->output)
		output_finish(pump->output);
	counts_publish(pump);
	pthread_mutex_lock(&pump->lock);
	pump->failure = *failure;
	pump->is_done = true;
	pthread_cond_broadcast(&pump->changed);
	pthread_mutex_unlock(&pump->lock);
	eventfd_write(pump->notify_fd, 1);
}

/* Returns as spool_read does. */
static long piece_take(struct pump *pump, size_t size, uint64_t deadline_ns,
		       struct traceprobe_error *error)
{
	void *space = decoder_space(pump->decoder, size);
	long got =
		space ? spool_read(pump->spool, &pump->reader, space, size, deadline_ns) : -ENOMEM;
	int result;

	if (got < 0 && got != -EAGAIN)
		return error_system(
			error, (int)-got,
			"an output fell too far behind (%s) and was given up: write .tpr, or set "
			"TMPDIR to a disk with room",
			strerror((int)-got));
	if (got <= 0)
		return got;
	if (!pump->sink) {
		struct capture_block head = capture_block(space, (size_t)got);

		output_write_records(pump->output, &head, sizeof(head));
		output_write_records(pump->output, space, (size_t)got);
	}
	result = decoder_decode(pump->decoder, (size_t)got, pump->sink, error);
	return result < 0 ? result : got;
}

bool pump_turn(struct pump *pump, uint64_t deadline_ns)
{
	struct traceprobe_error failure = { 0 };
	long got = pump->is_done ? 0 : piece_take(pump, PIECE_SIZE, deadline_ns, &failure);

	counts_publish(pump);
	if (got <= 0 && got != -EAGAIN && !pump->is_done)
		pump_finish(pump, &failure);
	return got > 0;
}

static void request_serve(struct pump *pump)
{
	enum pump_request request;

	pthread_mutex_lock(&pump->lock);
	request = pump->reader.position >= pump->request_position ? pump->request : PUMP_NOTHING;
	pthread_mutex_unlock(&pump->lock);
	if (request == PUMP_NOTHING)
		return;
	if (request == PUMP_ROTATE)
		output_rotate(pump->output);
	else
		output_snapshot(pump->output);
	pthread_mutex_lock(&pump->lock);
	pump->request = PUMP_NOTHING;
	pthread_cond_broadcast(&pump->changed);
	pthread_mutex_unlock(&pump->lock);
}

/* A format needs the summary to start, so the stream's first record is taken by itself. */
static void output_begin(struct pump *pump)
{
	struct record_session session = { 0 };
	void *space = decoder_space(pump->decoder, sizeof(session));
	struct capture_start start;

	if (space && spool_read(pump->spool, &pump->reader, space, sizeof(session), 0) > 0) {
		memcpy(&session, space, sizeof(session));
		decoder_decode(pump->decoder, sizeof(session), NULL, NULL);
	}
	start = capture_start(&session);
	output_start(pump->output, decoder_summary(pump->decoder));
	if (!pump->sink)
		output_write_records(pump->output, &start, sizeof(start));
}

static void *pump_run(void *context)
{
	struct pump *pump = context;

	/* Records cost as much to spill as to write, so a capture file is kept up with. */
	if (!pump->sink)
		thread_hurry();
	thread_defer();
	output_begin(pump);
	for (;;) {
		pump_turn(pump, clock_now() + ADVANCE_NS);
		if (pump->is_done)
			return NULL;
		output_advance(pump->output, decoder_progress(pump->decoder));
		request_serve(pump);
	}
}

int pump_start(struct pump *pump, struct traceprobe_error *error)
{
	int result =
		pump->output ? thread_start(&pump->thread, "tp-output", pump_run, pump, error) : 0;

	pump->has_thread = pump->output && result == 0;
	return result;
}

void pump_request(struct pump *pump, enum pump_request request)
{
	uint64_t position = spool_published(pump->spool);
	LOCKED(&pump->lock);

	pump->request = request;
	pump->request_position = position;
	while (pump->request != PUMP_NOTHING && !pump->is_done)
		pthread_cond_wait(&pump->changed, &pump->lock);
}

bool pump_is_done(struct pump *pump)
{
	LOCKED(&pump->lock);

	return pump->is_done;
}

void pump_join(struct pump *pump)
{
	if (TAKE(pump->has_thread, false))
		pthread_join(pump->thread, NULL);
}

void pump_free(struct pump *pump)
{
	if (pump->output)
		output_free(pump->output);
	decoder_free(pump->decoder);
	free(pump);
}
