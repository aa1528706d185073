#include "engine/bpf/context/snapshot_reader.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/param.h>

#include "engine/bpf/context/calls.h"
#include "support/cleanup.h"
#include "support/clock.h"
#include "support/thread.h"

#define TURN_MS 10
#define TRIM_NS NS_PER_S
#define LARGEST_SNAPSHOT (sizeof(struct wait_snapshot) + SNAPSHOT_MAX_MEMORY)
#define MOST_WAKERS 16384

struct waker_stack {
	uint32_t woken_tid;
	uint64_t time_ns;
	struct stack_ids ids;
	UT_hash_handle hh;
};

static void snapshot_name(struct snapshot_reader *reader, const struct snapshot *snapshot,
			  size_t head_size, struct stack_ids *ids)
{
	bool is_copied = snapshot->extent == SNAPSHOT_COPIED;
	struct user_stack user = {
		{ (pid_t)snapshot->names.stamp.pid, snapshot->is_traced, snapshot->names.stamp.time,
		  snapshot->executed_ns, snapshot->start_stack },
		snapshot->vdso,
		(const uint64_t *)snapshot->registers,
		{ snapshot->memory_start,
		  is_copied ? MIN(snapshot->memory_size, SNAPSHOT_MAX_MEMORY) : 0,
		  (const uint8_t *)snapshot + head_size },
	};
	enum kernel_stack_source source = snapshot->kind != SNAPSHOT_WAKER ? KERNEL_STACK_PLAIN
					  : is_copied			   ? KERNEL_STACK_HOOK
									   : KERNEL_STACK_INTERRUPT;
	struct named_stack stack;

	stack.count = stack.is_cut = 0;
	if (snapshot->extent == SNAPSHOT_MISSED)
		named_stack_cut(&stack);
	else
		symbolize_kernel(&reader->symbolizer, (const uint64_t *)snapshot->kernel.addresses,
				 MIN(snapshot->kernel.count, SNAPSHOT_KERNEL_FRAMES), source,
				 &stack);
	if (snapshot->extent >= SNAPSHOT_PC_ONLY)
		symbolize_user(&reader->symbolizer, &user, &stack);
	stack_writer_number(reader->writer, &stack, ids);
}

static void sample_take(struct snapshot_reader *reader, const struct snapshot *snapshot)
{
	struct record_stack record = { snapshot->names, .cpu = snapshot->cpu };
	struct stack_ids ids;

	snapshot_name(reader, snapshot, sizeof(*snapshot), &ids);
	record.names.stamp.id = reader->control->sites[KERNEL_CPU];
	stack_write_sample(reader->writer, &record, &ids);
}

/* For free(), or NULL. */
static struct waker_stack *waker_remove(struct snapshot_reader *reader, uint32_t woken_tid)
{
	struct waker_stack *waker;

	HASH_FIND_INT(reader->wakers, &woken_tid, waker);
	if (waker)
		HASH_DEL(reader->wakers, waker);
	return waker;
}

static void waker_take(struct snapshot_reader *reader, const struct snapshot *snapshot)
{
	struct waker_stack *waker = waker_remove(reader, snapshot->names.stamp.id);

	/* The oldest is most likely that of a wait which was lost. */
	if (!waker && HASH_COUNT(reader->wakers) == MOST_WAKERS)
		waker = waker_remove(reader, reader->wakers->woken_tid);
	if (!waker && !(waker = malloc(sizeof(*waker))))
		return;
	waker->woken_tid = snapshot->names.stamp.id;
	waker->time_ns = snapshot->names.stamp.time;
	snapshot_name(reader, snapshot, sizeof(*snapshot), &waker->ids);
	HASH_ADD_INT(reader->wakers, woken_tid, waker);
	if (!HASH_ADDED(waker))
		free(waker);
}

/* One that the ring had no room for is cut, and has no frames. */
static void waker_recall(struct snapshot_reader *reader, uint32_t woken_tid, uint64_t time_ns,
			 struct stack_ids *ids)
{
	AUTO_FREE struct waker_stack *waker = waker_remove(reader, woken_tid);
	struct named_stack missing;

	if (waker && waker->time_ns == time_ns) {
		*ids = waker->ids;
		return;
	}
	missing.count = 0;
	named_stack_cut(&missing);
	stack_writer_number(reader->writer, &missing, ids);
}

/* A thread's time off the CPU is a sleep and then a wait for a CPU. Each that was long is written.
 */
static void wait_take(struct snapshot_reader *reader, const struct wait_snapshot *wait)
{
	const struct wait_times *times = &wait->times;
	int64_t least = (int64_t)reader->control->min_wait_ns;
	struct record_wait record = { { wait->snapshot.names, .cpu = times->cpu },
				      times->left_ns,
				      times->waker,
				      .state = times->state };
	struct record_stamp *stamp = &record.stack.names.stamp;
	struct stack_ids ids;

	snapshot_name(reader, &wait->snapshot, sizeof(*wait), &ids);
	snprintf(record.call, sizeof(record.call), "%s", call_name(wait->call) ?: "");
	stamp->id = reader->control->sites[KERNEL_WAIT];
	stamp->time = times->woken_ns;
	stamp->head.flags = times->flags;
	if (times->woken_ns < times->resumed_ns)
		stamp->head.flags &= ~RECORD_WAIT_UNFINISHED;
	if ((int64_t)(times->woken_ns - times->left_ns) >= least) {
		struct stack_ids waker_ids;

		waker_recall(reader, stamp->tid, times->woken_ns, &waker_ids);
		stack_write_wait(reader->writer, &record, &ids, &waker_ids, &wait->fields);
	}
	record.since = times->woken_ns;
	record.waker = times->cpu_holder;
	record.state = RECORD_STATE_RUNNABLE;
	stamp->time = times->resumed_ns;
	stamp->head.flags = times->flags;
	if (times->woken_ns > times->left_ns)
		stamp->head.flags &= ~RECORD_BEFORE_ATTACH;
	if ((int64_t)(times->resumed_ns - times->woken_ns) >= least)
		stack_write_wait(reader->writer, &record, &ids, NULL, &wait->fields);
}

static void snapshots_take(struct snapshot_reader *reader, uint64_t end)
{
	struct snapshot *snapshot = reader->snapshot;

	while (*reader->ring.consumed < end &&
	       ring_take(&reader->ring, snapshot, LARGEST_SNAPSHOT)) {
		if (snapshot->kind == SNAPSHOT_SAMPLE)
			sample_take(reader, snapshot);
		else if (snapshot->kind == SNAPSHOT_WAKER)
			waker_take(reader, snapshot);
		else
			wait_take(reader, (const struct wait_snapshot *)snapshot);
	}
}

/* Each snapshot waits for one turn, in which the tracker hears of a process that is new. */
static void *reader_run(void *context)
{
	struct snapshot_reader *reader = context;
	struct pollfd stop = { reader->stop_fd, POLLIN, 0 };
	uint64_t trimmed_ns = clock_now();

	for (bool is_last = false; !is_last;) {
		uint64_t now = clock_now(), end = ring_end(&reader->ring);
		bool is_filling = end - *reader->ring.consumed > reader->ring.size / 4;

		is_last = poll(&stop, 1, is_filling ? 0 : TURN_MS) > 0;
		snapshots_take(reader, is_last ? UINT64_MAX : end);
		if (now - trimmed_ns >= TRIM_NS)
			address_spaces_trim(&reader->symbolizer.spaces, TAKE(trimmed_ns, now));
	}
	return NULL;
}

static void reader_free(struct snapshot_reader *reader)
{
	symbolizer_free(&reader->symbolizer);
	HASH_FREE_ALL(reader->wakers);
	ring_close(&reader->ring);
	cleanup_fd(&reader->stop_fd);
	free(reader->snapshot);
	free(reader);
}

static int reader_fill(struct snapshot_reader *reader, struct ring_map ring,
		       struct traceprobe_error *error)
{
	int result;

	reader->stop_fd = eventfd(0, EFD_CLOEXEC);
	if (reader->stop_fd < 0)
		return features_explain("make a descriptor", errno, error);
	reader->snapshot = malloc(LARGEST_SNAPSHOT);
	if (!reader->snapshot)
		return error_no_memory(error);
	result = ring_open(&reader->ring, ring.fd, ring.size, error);
	if (result < 0)
		return result;
	return thread_start(&reader->thread, "tp-stacks", reader_run, reader, error);
}

struct snapshot_reader *snapshot_reader_start(struct stack_writer *writer,
					      const struct control_context *control,
					      struct ring_map ring, const struct warnings *warnings,
					      struct traceprobe_error *error)
{
	struct snapshot_reader *reader = calloc(1, sizeof(*reader));

	if (!reader) {
		error_no_memory(error);
		return NULL;
	}
	reader->control = control;
	reader->writer = writer;
	symbolizer_init(&reader->symbolizer, warnings);
	if (reader_fill(reader, ring, error) == 0)
		return reader;
	reader_free(reader);
	return NULL;
}

void snapshot_reader_finish(struct snapshot_reader *reader)
{
	if (!reader)
		return;
	eventfd_write(reader->stop_fd, 1);
	pthread_join(reader->thread, NULL);
	reader_free(reader);
}
