/*
 * Reads the spool through a decoder of its own, for one output or for the listeners. An output's
 * pump has a thread. The listeners' is turned by the caller, in dispatch.
 */
#pragma once

#include "collect/spool.h"
#include "decode/decoder.h"
#include "route/gap_warnings.h"
#include "route/output.h"

enum pump_request {
	PUMP_NOTHING,
	PUMP_ROTATE,
	PUMP_SNAPSHOT
};

struct pump {
	struct spool *spool;
	struct spool_reader reader;
	struct decoder *decoder;
	struct sink *sink;     /* NULL for raw records, which are decoded only to be counted */
	struct output *output; /* NULL for the listeners */
	struct output_host host;
	struct gap_warnings gaps;
	int notify_fd;
	pthread_t thread;
	bool has_thread;

	pthread_mutex_t lock; /* over the rest */
	pthread_cond_t changed;
	enum pump_request request;
	uint64_t request_position;
	uint64_t events, lost;
	struct traceprobe_error failure; /* of the pump itself */
	bool is_done;
	struct pump *next;
};

/* `notify_fd` hears when the pump is done. */
struct pump *pump_new(struct spool *spool, int notify_fd);
int pump_open_output(struct pump *pump, const struct traceprobe_output_options *options,
		     struct output_host host, struct traceprobe_error *error);

/* An output's pump starts its thread, which then truncates the file. */
int pump_start(struct pump *pump, struct traceprobe_error *error);

/* Takes one piece of the stream, waiting until the deadline at most. False if there was none. */
bool pump_turn(struct pump *pump, uint64_t deadline_ns);

/* Has the output rotate or take a snapshot at what is now the stream's end, and waits for that. */
void pump_request(struct pump *pump, enum pump_request request);

bool pump_is_done(struct pump *pump);

/* Waits for its thread, which ends once the spool is closed. */
void pump_join(struct pump *pump);
void pump_free(struct pump *pump);
