#include "engine/collector.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "support/cleanup.h"
#include "support/clock.h"
#include "support/thread.h"

#define ROUND_NS (40 * NS_PER_MS)
#define ROUND_BYTES (2U << 20) /* about what a decoder holds to sort */
#define MOST_WAKERS 32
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

bool collector_trusts_cycles(void)
{
	AUTO_FCLOSE FILE *file =
		fopen("/sys/devices/system/clocksource/clocksource0/current_clocksource", "re");
	const char *avoid = getenv("TRACEPROBE_AVOID");
	char source[32] = "";

	return !(avoid && strstr(avoid, "cycles")) && file && fgets(source, sizeof(source), file) &&
	       (!strcmp(source, "tsc\n") || !strcmp(source, "arch_sys_counter\n"));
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

int collector_init(struct collector *collector, struct spool *spool, struct traceprobe_error *error)
{
	struct epoll_event wanted = { .events = EPOLLIN | EPOLLET };

	collector->spool = spool;
	pthread_mutex_init(&collector->lock, NULL);
	pthread_cond_init(&collector->round_made, NULL);
	collector->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	collector->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (epoll_ctl(collector->epoll_fd, EPOLL_CTL_ADD, collector->wake_fd, &wanted) < 0)
		return error_system(error, EMFILE,
				    "cannot make a descriptor: raise the limit with ulimit -n");
	return 0;
}

void collector_add(struct collector *collector, struct engine *engine)
{
	struct engine *_Atomic *end = &collector->engines;

	while (*end)
		end = &(*end)->next;
	*end = engine;
}

static bool drain(struct collector *collector, uint64_t deadline_ns)
{
	bool is_drained = true;

	for (struct engine *engine = collector->engines; engine; engine = engine->next)
		is_drained &= engine->type->drain(engine, deadline_ns, &collector->moved);
	return is_drained;
}

static bool sweep(struct collector *collector, uint64_t time_ns, bool is_last)
{
	bool is_swept = true;

	for (struct engine *engine = collector->engines; engine; engine = engine->next)
		is_swept &= engine->type->sweep(engine, time_ns, is_last);
	return is_swept;
}

static void doze(struct collector *collector, bool is_asleep)
{
	for (struct engine *engine = collector->engines; engine; engine = engine->next)
		if (engine->type->doze)
			engine->type->doze(engine, is_asleep);
}

static int sleep_limit(const struct collector *collector, uint64_t ns)
{
	int ms = (int)(ns / NS_PER_MS + 1);

	for (struct engine *engine = collector->engines; engine; engine = engine->next)
		if (engine->poll_ms && engine->poll_ms < ms)
			ms = engine->poll_ms;
	return ms;
}

uint64_t collector_lost(const struct collector *collector)
{
	uint64_t lost = 0;

	for (struct engine *engine = collector->engines; engine; engine = engine->next)
		lost += engine->type->lost(engine);
	return lost;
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
	/* A round that failed keeps its reading, or a slow sweep would never catch up with one. */
	bool is_retry = collector->clock.time && !is_last;
	struct record_clock clock = is_retry ? collector->clock : clocks_read();
	uint64_t deadline = clock_now() + (is_last ? LAST_ROUND_NS : WRITER_WAIT_NS);
	bool is_swept, is_drained;

	do {
		is_swept = sweep(collector, clock.time, is_last);
		is_drained = drain(collector, deadline);
	} while (!is_swept && clock_now() < deadline);
	collector->clock = is_swept && is_drained ? (struct record_clock){ 0 } : clock;
	if (is_asked && (is_retry || collector->clock.time))
		collector->is_hurried = true;
	if (collector->clock.time && !is_last)
		return;
	/* An idle session writes few CLOCKs, but one more than its last records needed. */
	collector->idle_rounds = collector->moved ? 0 : collector->idle_rounds + 1;
	collector->moved = 0;
	if (collector->idle_rounds > 1 && collector->idle_rounds % MOST_IDLE_ROUNDS && !is_asked &&
	    !is_last)
		return;
	clock.head.flags = is_swept && is_drained ? 0 : RECORD_CLOCK_INCOMPLETE;
	clock.lost = collector_lost(collector);
	spool_append(collector->spool, &clock.head);
	round_announce(collector, clock.time);
}

static void *collector_run(void *context)
{
	struct collector *collector = context;
	struct record end = { sizeof(end), RECORD_END, 0 };
	uint64_t next_round = 0;

	thread_hurry();
	while (!collector->is_stopping) {
		uint64_t now = clock_now();
		struct epoll_event woken[MOST_WAKERS];

		if (now >= next_round || collector->moved >= ROUND_BYTES || collector->is_hurried) {
			next_round = now + ROUND_NS;
			round_make(collector, false);
		} else {
			drain(collector, 0);
		}
		doze(collector, true);
		if (!collector->is_hurried && (now = clock_now()) < next_round)
			epoll_wait(collector->epoll_fd, woken, COUNT_OF(woken),
				   sleep_limit(collector, next_round - now));
		doze(collector, false);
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
	cleanup_fd(&collector->epoll_fd);
	cleanup_fd(&collector->wake_fd);
}
