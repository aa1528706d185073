#include "engine/bpf/context/snapshot_reader.h"

#include <sys/param.h>

#include "engine/bpf/context/calls.h"
#include "support/cleanup.h"
#include "support/clock.h"
#include "support/thread.h"

#define TRIM_NS NS_PER_S
#define MOST_WAKERS 16384

struct waker_stack {
	uint32_t woken_tid;
	uint64_t time_ns;
	struct stack_ids ids;
	UT_hash_handle hh;
};

static void snapshot_name(struct snapshot_reader *reader, const struct snapshot *snapshot,
			  struct stack_ids *ids)
{
	bool is_copied = snapshot->extent == SNAPSHOT_COPIED;
	struct user_stack user = {
		{ (pid_t)snapshot->names.stamp.pid, snapshot->is_traced, snapshot->names.stamp.time,
		  snapshot->executed_ns, snapshot->start_stack },
		snapshot->vdso,
		(const uint64_t *)snapshot->registers,
		{ snapshot->memory_start,
		  is_copied ? MIN(snapshot->memory_size, SNAPSHOT_MAX_MEMORY) : 0,
		  (const uint8_t *)snapshot + snapshot_head_size(snapshot) },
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

	snapshot_name(reader, snapshot, &ids);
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
	snapshot_name(reader, snapshot, &waker->ids);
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

	snapshot_name(reader, &wait->snapshot, &ids);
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

static void snapshot_take(struct snapshot_reader *reader, const struct snapshot *snapshot)
{
	if (snapshot->kind == SNAPSHOT_SAMPLE)
		sample_take(reader, snapshot);
	else if (snapshot->kind == SNAPSHOT_WAKER)
		waker_take(reader, snapshot);
	else
		wait_take(reader, (const struct wait_snapshot *)snapshot);
}

/* Snapshots come nearly in order of time, so what was gone well before the latest is not needed. */
static void *reader_run(void *context)
{
	struct snapshot_reader *reader = context;
	uint64_t trimmed_ns = clock_now();
	struct queued_snapshot *item;

	thread_defer();
	while (snapshot_queue_take(&reader->queue, clock_now() + TRIM_NS, &item)) {
		uint64_t reached_ns = item ? item->snapshot.names.stamp.time : clock_now();

		if (item)
			snapshot_take(reader, &item->snapshot);
		free(item);
		if (reached_ns >= trimmed_ns + TRIM_NS)
			address_spaces_trim(&reader->symbolizer.spaces,
					    TAKE(trimmed_ns, reached_ns));
	}
	return NULL;
}

static void reader_free(struct snapshot_reader *reader)
{
	snapshot_queue_close(&reader->queue);
	symbolizer_free(&reader->symbolizer);
	HASH_FREE_ALL(reader->wakers);
	free(reader);
}

struct snapshot_reader *snapshot_reader_start(struct stack_writer *writer,
					      struct control_state *control, struct ring_map ring,
					      size_t room, const struct warnings *warnings,
					      struct traceprobe_error *error)
{
	struct snapshot_reader *reader = calloc(1, sizeof(*reader));

	if (!reader) {
		error_no_memory(error);
		return NULL;
	}
	reader->control = &control->context;
	reader->writer = writer;
	symbolizer_init(&reader->symbolizer, warnings);
	if (snapshot_queue_open(&reader->queue, ring, room, &control->lost, error) == 0 &&
	    thread_start(&reader->thread, "tp-stacks", reader_run, reader, error) == 0)
		return reader;
	reader_free(reader);
	return NULL;
}

void snapshot_reader_finish(struct snapshot_reader *reader)
{
	if (!reader)
		return;
	snapshot_queue_complete(&reader->queue);
	pthread_join(reader->thread, NULL);
	reader_free(reader);
}
