#include "engine/bpf/context/snapshot_queue.h"

#include <sys/param.h>

#include "support/cleanup.h"
#include "support/clock.h"
#include "support/table.h"
#include "support/thread.h"

#define TURN_NS (10 * NS_PER_MS)
#define LARGEST_SNAPSHOT (sizeof(struct wait_snapshot) + SNAPSHOT_MAX_MEMORY)

/* False if the queue is full. */
static bool snapshot_append(struct snapshot_queue *queue, const struct snapshot *snapshot)
{
	size_t size =
		snapshot_head_size(snapshot) + MIN(snapshot->memory_size, SNAPSHOT_MAX_MEMORY);
	struct queued_snapshot *item = malloc(offsetof(struct queued_snapshot, snapshot) + size);
	LOCKED(&queue->lock);

	if (!item) {
		__atomic_add_fetch(queue->lost, snapshot->kind != SNAPSHOT_WAKER, __ATOMIC_RELAXED);
		return false;
	}
	memcpy((char *)item + offsetof(struct queued_snapshot, snapshot), snapshot, size);
	queue->size += item->size = size;
	DL_APPEND(queue->first, item);
	return queue->size < queue->room || queue->is_stopping;
}

/* Wakes the reader, and sleeps for a turn. False if it is the last. */
static bool turn_await(struct snapshot_queue *queue, uint64_t ns, bool *has_room)
{
	LOCKED(&queue->lock);

	if (queue->first)
		pthread_cond_signal(&queue->has_more);
	if (!queue->is_stopping)
		thread_wait_until(&queue->is_to_stop, &queue->lock, clock_now() + ns);
	*has_room = queue->size < queue->room || queue->is_stopping;
	return !queue->is_stopping;
}

/* Each snapshot stays in the ring for a turn, in which the tracker hears of a process that is new.
 */
static void *queue_run(void *context)
{
	struct snapshot_queue *queue = context;
	struct ring *ring = &queue->ring;

	thread_hurry();
	for (bool goes_on = true, has_room; goes_on;) {
		uint64_t end = ring_end(ring);
		bool is_filling = end - *ring->consumed > ring->size / 8;

		goes_on = turn_await(queue, is_filling ? TURN_NS / 10 : TURN_NS, &has_room);
		while (has_room && (*ring->consumed < end || !goes_on) &&
		       ring_take(ring, queue->scratch, LARGEST_SNAPSHOT))
			has_room = snapshot_append(queue, queue->scratch);
	}
	return NULL;
}

int snapshot_queue_open(struct snapshot_queue *queue, struct ring_map ring, size_t room,
			__u64 *lost, struct traceprobe_error *error)
{
	int result;

	*queue = (struct snapshot_queue){ .room = room, .scratch = malloc(LARGEST_SNAPSHOT) };
	queue->lost = lost;
	thread_lock_init(&queue->lock);
	pthread_cond_init(&queue->has_more, NULL);
	pthread_cond_init(&queue->is_to_stop, NULL);
	if (!queue->scratch)
		return error_no_memory(error);
	result = ring_open(&queue->ring, ring.fd, ring.size, error);
	if (result == 0)
		result = thread_start(&queue->thread, "tp-snapshots", queue_run, queue, error);
	queue->is_running = result == 0;
	return result;
}

bool snapshot_queue_take(struct snapshot_queue *queue, uint64_t deadline_ns,
			 struct queued_snapshot **taken)
{
	LOCKED(&queue->lock);

	if (!queue->first && !queue->is_complete)
		thread_wait_until(&queue->has_more, &queue->lock, deadline_ns);
	*taken = queue->first;
	if (!*taken)
		return !queue->is_complete;
	DL_DELETE(queue->first, *taken);
	queue->size -= (*taken)->size;
	return true;
}

static void flag_raise(struct snapshot_queue *queue, bool *flag, pthread_cond_t *condition)
{
	LOCKED(&queue->lock);

	*flag = true;
	pthread_cond_signal(condition);
}

void snapshot_queue_complete(struct snapshot_queue *queue)
{
	flag_raise(queue, &queue->is_stopping, &queue->is_to_stop);
	if (TAKE(queue->is_running, false))
		pthread_join(queue->thread, NULL);
	flag_raise(queue, &queue->is_complete, &queue->has_more);
}

void snapshot_queue_close(struct snapshot_queue *queue)
{
	snapshot_queue_complete(queue);
	while (queue->first)
		free(TAKE(queue->first, queue->first->next));
	ring_close(&queue->ring);
	free(queue->scratch);
}
