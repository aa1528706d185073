#include "engine/bpf/link_pool.h"

#include "support/cleanup.h"
#include "support/clock.h"
#include "support/table.h"
#include "support/thread.h"

#define MOST_CLOSERS 64

void link_pool_init(struct link_pool *pool, struct programs *programs)
{
	pool->programs = programs;
	pthread_mutex_init(&pool->lock, NULL);
	pthread_cond_init(&pool->changed, NULL);
}

int link_pool_take_slot(struct link_pool *pool, uint32_t *slot)
{
	LOCKED(&pool->lock);

	for (size_t tried = 0; tried < CONTROL_MAX_LINKS; tried++) {
		*slot = pool->next_slot++ % CONTROL_MAX_LINKS;
		if (!pool->slot_in_use[*slot]) {
			pool->slot_in_use[*slot] = true;
			return 0;
		}
	}
	return -EMLINK;
}

static void detach(const struct link *link, int fd)
{
	const struct programs *programs = link->pool->programs;
	bool is_perf_event = !programs->features.has_multi || link->events.count;

	if (is_perf_event)
		__atomic_store_n(&programs->control->detaching_since, clock_now(),
				 __ATOMIC_RELAXED);
	close(fd);
	if (is_perf_event)
		__atomic_store_n(&programs->control->detaching_since, 0, __ATOMIC_RELAXED);
}

/* Closes one descriptor, so that a hold is soon obeyed. It drops the lock meanwhile. */
static void close_next(struct link_pool *pool)
{
	struct link *link = pool->queue;

	LL_DELETE(pool->queue, link);
	pthread_mutex_unlock(&pool->lock);
	if (link->fds.count)
		detach(link, link->fds.items[--link->fds.count].fd);
	if (!link->fds.count) {
		ARRAY_EACH(event, link->events)
			uprobe_event_remove(event);
		cleanup_fd(&link->file_fd);
	}
	pthread_mutex_lock(&pool->lock);
	if (link->fds.count) {
		LL_PREPEND(pool->queue, link);
		return;
	}
	pool->slot_in_use[link->slot] = false;
	pool->closing--;
	pthread_cond_broadcast(&pool->changed);
	free(link->probes.items);
	free(link->events.items);
	free(link->fds.items);
	free(link);
}

static void *closer_run(void *context)
{
	struct link_pool *pool = context;
	LOCKED(&pool->lock);

	while (pool->queue || !pool->is_ending)
		if (pool->queue && !pool->is_held)
			close_next(pool);
		else
			pthread_cond_wait(&pool->changed, &pool->lock);
	return NULL;
}

void link_pool_close(struct link_pool *pool, struct link *link)
{
	/* Links that close side by side share their waits, but perf events take turns anyway. */
	size_t most = pool->programs->features.has_multi ? MOST_CLOSERS : 1;
	LOCKED(&pool->lock);

	LL_PREPEND(pool->queue, link);
	if (++pool->closing > pool->closers.count && pool->closers.count < most &&
	    ARRAY_RESERVE(pool->closers, pool->closers.count + 1))
		pool->closers.count += thread_start(&pool->closers.items[pool->closers.count],
						    "tp-detach", closer_run, pool, NULL) == 0;
	pthread_cond_broadcast(&pool->changed);
	while (!pool->closers.count && pool->queue)
		close_next(pool);
}

void link_pool_hold(struct link_pool *pool, bool is_held)
{
	LOCKED(&pool->lock);

	pool->is_held = is_held && !pool->programs->features.can_hold;
	if (pool->queue && !pool->is_held)
		pthread_cond_broadcast(&pool->changed);
}

void link_pool_wait(struct link_pool *pool)
{
	LOCKED(&pool->lock);

	while (pool->closing)
		pthread_cond_wait(&pool->changed, &pool->lock);
}

void link_pool_end(struct link_pool *pool)
{
	pthread_mutex_lock(&pool->lock);
	pool->is_ending = true;
	pthread_cond_broadcast(&pool->changed);
	pthread_mutex_unlock(&pool->lock);
	ARRAY_EACH(closer, pool->closers)
		pthread_join(*closer, NULL);
	free(pool->closers.items);
}
