#include "collect/collector.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "collect/sweep.h"
#include "support/cleanup.h"
#include "support/clock.h"
#include "support/thread.h"

#define ROUND_NS (40 * NS_PER_MS)
#define ROUND_BYTES (2U << 20)	/* about what a decoder holds to sort */
#define TURN_BYTES (256U << 10) /* from one ring, before the next has its turn */
#define MOST_IDLE_ROUNDS 5
#define WRITER_WAIT_NS (20 * NS_PER_MS)
#define LAST_ROUND_NS (2 * NS_PER_S)
#define CLOCK_TRIES 4

static uint64_t cycles_read(void)
{
#ifdef __x86_64__
	__builtin_ia32_lfence();
	return __builtin_ia32_rdtsc();
#else
	uint64_t cycles;

	__asm__ volatile("isb\nmrs %0,cntvct_el0" : "=r"(cycles));
	return cycles;
#endif
}

/* Of a few readings, the one that was least disturbed. */
static struct record_clock clocks_read(void)
{
	struct record_clock clock = { .head = { sizeof(clock), RECORD_CLOCK, 0 } };
	uint64_t narrowest = UINT64_MAX;

	for (int i = 0; i < CLOCK_TRIES; i++) {
		uint64_t before = cycles_read(), time = clock_now(), width = cycles_read() - before;

		if (width < narrowest) {
			narrowest = width;
			clock.time = time;
			clock.cycles = before + width / 2;
		}
	}
	return clock;
}

int collector_init(struct collector *collector, struct programs *programs, struct spool *spool,
		   struct traceprobe_error *error)
{
	/* Level-triggered, a ring would wake us for any content and not only when BPF says so. */
	struct epoll_event wanted = { .events = EPOLLIN | EPOLLET };
	int result;

	collector->programs = programs;
	collector->spool = spool;
	pthread_mutex_init(&collector->lock, NULL);
	pthread_cond_init(&collector->round_made, NULL);
	collector->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	collector->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	result = epoll_ctl(collector->epoll_fd, EPOLL_CTL_ADD, collector->wake_fd, &wanted);
	for (size_t i = 0; result == 0 && i < programs->ring_count; i++) {
		result = ring_open(&collector->rings[i], programs->rings[i].fd,
				   programs->rings[i].size, error);
		if (result < 0)
			return result;
		result = epoll_ctl(collector->epoll_fd, EPOLL_CTL_ADD, programs->rings[i].fd,
				   &wanted);
	}
	return result < 0 ? features_explain("wait on the rings", errno, error) : 0;
}

/* Takes all that the rings hold now. False if a record was still being written at the deadline. */
static bool drain(struct collector *collector, uint64_t deadline_ns)
{
	size_t count = collector->programs->ring_count;
	uint64_t ends[CONTROL_MAX_SHARDS + 1];

	for (size_t i = 0; i < count; i++)
		ends[i] = ring_end(&collector->rings[i]);
	for (;;) {
		uint64_t moved = 0;
		bool is_done = true;

		spool_begin(collector->spool);
		for (size_t i = 0; i < count; i++) {
			struct ring *ring = &collector->rings[i];
			/* While we wait for one ring, the others must not fill up. */
			uint64_t from = *ring->consumed,
				 to = ring_drain(ring, ring_end(ring), TURN_BYTES,
						 collector->spool);

			moved += to - from;
			is_done &= to >= ends[i];
		}
		spool_end(collector->spool);
		collector->moved += moved;
		if (is_done)
			return true;
		if (clock_now() >= deadline_ns && !moved)
			return false;
		if (!moved)
			thread_sleep(NS_PER_MS / 20);
		for (size_t i = 0; i < count && clock_now() >= deadline_ns; i++)
			if (*collector->rings[i].consumed < ends[i] &&
			    ring_is_blocked(&collector->rings[i]))
				return false;
	}
}

/* False if the rings had no room for some tail. */
static bool sweep(struct collector *collector, bool is_last)
{
	struct control_state *control = collector->programs->control;
	uint64_t retries = __atomic_load_n(&control->sweep_retries, __ATOMIC_RELAXED);
	uint64_t lost = __atomic_load_n(&control->lost, __ATOMIC_RELAXED);

	sweep_batches(collector->programs, is_last);
	if (is_last || lost != collector->lost_seen)
		sweep_threads(collector->programs);
	collector->lost_seen = lost;
	return retries == __atomic_load_n(&control->sweep_retries, __ATOMIC_RELAXED);
}

static void round_announce(struct collector *collector, uint64_t time)
{
	LOCKED(&collector->lock);

	collector->round_ns = time;
	pthread_cond_broadcast(&collector->round_made);
}

static void round_make(struct collector *collector, bool is_last)
{
	bool is_asked = atomic_exchange(&collector->is_hurried, false);
	struct record_clock clock = clocks_read();
	uint64_t deadline = clock.time + (is_last ? LAST_ROUND_NS : WRITER_WAIT_NS);
	bool is_swept, is_drained;

	do {
		is_swept = sweep(collector, is_last);
		is_drained = drain(collector, deadline);
	} while (!is_swept && clock_now() < deadline);
	if (!(is_swept && is_drained) && !is_last) {
		collector->is_hurried |= is_asked;
		return;
	}
	/* An idle session writes few CLOCKs, but one more than its last records needed. */
	collector->idle_rounds = collector->moved ? 0 : collector->idle_rounds + 1;
	collector->moved = 0;
	if (collector->idle_rounds > 1 && collector->idle_rounds % MOST_IDLE_ROUNDS && !is_asked &&
	    !is_last)
		return;
	clock.head.flags = is_swept && is_drained ? 0 : RECORD_CLOCK_INCOMPLETE;
	clock.lost = __atomic_load_n(&collector->programs->control->lost, __ATOMIC_RELAXED);
	spool_append(collector->spool, &clock.head);
	round_announce(collector, clock.time);
}

static void *collector_run(void *context)
{
	struct collector *collector = context;
	struct control_state *control = collector->programs->control;
	struct record end = { sizeof(end), RECORD_END, 0 };
	uint64_t next_round = 0;

	thread_hurry();
	while (!collector->is_stopping) {
		uint64_t now = clock_now();
		struct epoll_event woken[CONTROL_MAX_SHARDS + 2];

		if (now >= next_round || collector->moved >= ROUND_BYTES || collector->is_hurried) {
			next_round = now + ROUND_NS;
			round_make(collector, false);
		} else {
			drain(collector, 0);
		}
		__atomic_store_n(&control->collector_asleep, 1, __ATOMIC_SEQ_CST);
		if (!collector->is_hurried && (now = clock_now()) < next_round)
			epoll_wait(collector->epoll_fd, woken, COUNT_OF(woken),
				   (int)((next_round - now) / NS_PER_MS + 1));
		control->collector_asleep = 0;
	}
	/* A hit that read its time just before the stop is given a moment to reach its ring. */
	drain(collector, 0);
	thread_sleep(NS_PER_MS / 4);
	round_make(collector, true);
	spool_append(collector->spool, &end);
	round_announce(collector, UINT64_MAX);
	spool_close(collector->spool);
	return NULL;
}

int collector_start(struct collector *collector, struct traceprobe_error *error)
{
	struct record_clock clock = clocks_read();
	int result;

	spool_append(collector->spool, &clock.head);
	result = thread_start(&collector->thread, "tp-collect", collector_run, collector, error);
	collector->is_running = result == 0;
	return result;
}

void collector_catch_up(struct collector *collector)
{
	uint64_t now = clock_now();
	LOCKED(&collector->lock);

	collector->is_hurried = true;
	eventfd_write(collector->wake_fd, 1);
	while (collector->round_ns < now &&
	       thread_wait_until(&collector->round_made, &collector->lock, now + LAST_ROUND_NS))
		continue;
}

void collector_stop(struct collector *collector)
{
	collector->is_stopping = true;
	eventfd_write(collector->wake_fd, 1);
}

uint64_t collector_progress(struct collector *collector)
{
	LOCKED(&collector->lock);

	return collector->round_ns;
}

void collector_end(struct collector *collector)
{
	collector_stop(collector);
	if (collector->is_running)
		pthread_join(collector->thread, NULL);
	for (size_t i = 0; i < COUNT_OF(collector->rings); i++)
		ring_close(&collector->rings[i]);
	cleanup_fd(&collector->epoll_fd);
	cleanup_fd(&collector->wake_fd);
}
