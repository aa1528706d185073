/*
 * The program under measurement. It prints the time at which main began, and then answers each line
 *
 *	LOOP COUNT THREADS PARAMETER
 *
 * with a JSON object. Each loop has a category of its own, so a session records just the one.
 */
#include <poll.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "probes.h"

#define MAX_THREADS 2
#define NS_PER_SECOND 1000000000
/* Keeps the compiler from removing or merging iterations, at no cost. */
#define KEEP(value) __asm__ __volatile__("" ::"r"(value))

struct job {
	void (*loop)(struct job *);
	int64_t count, parameter;
	int64_t cpu_ns;
	uint32_t *cycles; /* of each event, for `timed` */
};

static int64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

static inline uint64_t cycles_read(void)
{
#ifdef __x86_64__
	return __builtin_ia32_rdtsc();
#else
	uint64_t cycles;

	__asm__ __volatile__("mrs %0,cntvct_el0" : "=r"(cycles));
	return cycles;
#endif
}

static void loop_empty(struct job *job)
{
	for (int64_t i = 0, count = job->count; i < count; i++)
		KEEP(i);
}

static void loop_cycles(struct job *job)
{
	for (int64_t i = 0, count = job->count; i < count; i++)
		KEEP(cycles_read());
}

/* Not inlined, so that it has exactly one site. */
static __attribute__((noinline)) void loop_event(struct job *job)
{
	for (int64_t i = 0, count = job->count; i < count; i++) {
		KEEP(i);
		EVENT("event", i, count);
	}
}

static void loop_other(struct job *job)
{
	for (int64_t i = 0, count = job->count; i < count; i++) {
		KEEP(i);
		EVENT("other", i, count);
	}
}

static void loop_text(struct job *job)
{
	char *const path = strdup("/users/12345");

	for (int64_t i = 0, count = job->count; i < count; i++) {
		KEEP(path);
		TEXT_EVENT("text", path, i);
	}
	free(path);
}

static void loop_scope(struct job *job)
{
	for (int64_t i = 0, count = job->count; i < count; i++) {
		SCOPE("scope");
		KEEP(i);
	}
}

/* Three hits: a span with an event inside it. */
static void loop_request(struct job *job)
{
	for (int64_t i = 0, count = job->count; i < count; i++) {
		SCOPE("request");
		EVENT("request", i, count);
	}
}

static void loop_timed(struct job *job)
{
	uint64_t before = cycles_read();

	for (int64_t i = 0, count = job->count; i < count; i++) {
		EVENT("timed", i, count);
		const uint64_t after = cycles_read();

		job->cycles[i] = after - before < UINT32_MAX ? after - before : UINT32_MAX;
		before = after;
	}
}

/* An event after each PARAMETER steps of hashing. */
static void loop_work(struct job *job)
{
	uint64_t hash = 1;

	for (int64_t i = 0, count = job->count; i < count; i++) {
		for (int64_t step = job->parameter; step > 0; step--)
			hash = (hash ^ hash >> 29) * 0xbf58476d1ce4e5b9;
		KEEP(hash);
		EVENT("work", i, count);
	}
}

static void loop_syscall(struct job *job)
{
	for (int64_t i = 0, count = job->count; i < count; i++)
		syscall(SYS_getppid);
}

static __attribute__((noinline)) void bench_callee(void)
{
	KEEP(0);
}

static void loop_call(struct job *job)
{
	for (int64_t i = 0, count = job->count; i < count; i++)
		bench_callee();
}

/* PARAMETER iterations a second, in a burst for each millisecond. */
static void pace(struct job *job, void (*loop)(struct job *))
{
	const int64_t start = clock_ns(CLOCK_MONOTONIC), burst = job->parameter / 1000 + 1;
	struct job part = *job;

	for (int64_t done = 0; done < job->count; done += part.count) {
		const int64_t due = start + (int64_t)(1e9 * (double)done / (double)job->parameter);
		const struct timespec until = { due / NS_PER_SECOND, due % NS_PER_SECOND };

		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
		part.count = job->count - done < burst ? job->count - done : burst;
		loop(&part);
	}
}

static void loop_paced_event(struct job *job)
{
	pace(job, loop_event);
}

static void loop_paced_request(struct job *job)
{
	pace(job, loop_request);
}

static void loop_paced_syscall(struct job *job)
{
	pace(job, loop_syscall);
}

/* Events at full rate, COUNT at a time, until a line comes. */
static void loop_flood(struct job *job)
{
	struct pollfd input = { STDIN_FILENO, POLLIN, 0 };
	int64_t total = 0;

	for (; !poll(&input, 1, 0); total += job->count)
		loop_event(job);
	job->count = total;
}

static const struct {
	const char *name;
	void (*loop)(struct job *);
} loops[] = {
	{ "empty", loop_empty },
	{ "cycles", loop_cycles },
	{ "event", loop_event },
	{ "other", loop_other },
	{ "text", loop_text },
	{ "scope", loop_scope },
	{ "request", loop_request },
	{ "timed", loop_timed },
	{ "work", loop_work },
	{ "syscall", loop_syscall },
	{ "call", loop_call },
	{ "paced-event", loop_paced_event },
	{ "paced-request", loop_paced_request },
	{ "paced-syscall", loop_paced_syscall },
	{ "flood", loop_flood },
};

static void fail(const char *what)
{
	fprintf(stderr, "loops: %s\n", what);
	exit(1);
}

static void *job_run(void *opaque)
{
	struct job *job = (struct job *)opaque;
	const int64_t start = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	job->loop(job);
	job->cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - start;
	return NULL;
}

/* Leaves in `job` the CPU time of the slowest thread. */
static void job_run_on(struct job *job, int64_t thread_count)
{
	struct job second = *job;
	pthread_t thread;

	if (thread_count == 1) {
		job_run(job);
		return;
	}
	if (pthread_create(&thread, NULL, job_run, &second))
		fail("cannot start a thread");
	job_run(job);
	pthread_join(thread, NULL);
	if (second.cpu_ns > job->cpu_ns)
		job->cpu_ns = second.cpu_ns;
}

static int compare_cycles(const void *a, const void *b)
{
	const uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;

	return (x > y) - (x < y);
}

static void print_pauses(const struct job *job, double ns_per_cycle)
{
	qsort(job->cycles, job->count, sizeof(*job->cycles), compare_cycles);
	const int64_t last = job->count - 1, p999 = last - job->count / 1000;

	printf(",\"p999_ns\":%f,\"max_ns\":%f", job->cycles[p999] * ns_per_cycle,
	       job->cycles[last] * ns_per_cycle);
}

static void answer(const char *name, struct job job, int64_t thread_count)
{
	for (size_t i = 0; i < sizeof(loops) / sizeof(*loops); i++)
		if (!strcmp(loops[i].name, name))
			job.loop = loops[i].loop;
	if (!job.loop || job.count < 1 || thread_count < 1 || thread_count > MAX_THREADS)
		fail("no such loop, or a count that is out of range");
	if (job.loop == loop_timed) {
		job.cycles = (uint32_t *)malloc(job.count * sizeof(*job.cycles));
		if (!job.cycles)
			fail("out of memory");
		/* Page faults of our own must not count as pauses. */
		memset(job.cycles, 1, job.count * sizeof(*job.cycles));
	}
	const int64_t start = clock_ns(CLOCK_MONOTONIC);
	const uint64_t start_cycles = cycles_read();

	job_run_on(&job, thread_count);
	const double cycles = (double)(cycles_read() - start_cycles);
	const int64_t wall_ns = clock_ns(CLOCK_MONOTONIC) - start;

	printf("{\"count\":%ld,\"cpu_ns\":%ld,\"wall_ns\":%ld", job.count, job.cpu_ns, wall_ns);
	if (job.cycles)
		print_pauses(&job, (double)wall_ns / cycles);
	puts("}");
	free(job.cycles);
}

int main(void)
{
	const int64_t began = clock_ns(CLOCK_MONOTONIC);
	struct job job = { NULL, 0, 0, 0, NULL };
	int64_t thread_count;
	char line[128], name[32];

	setvbuf(stdin, NULL, _IONBF, 0); /* for flood, which polls it */
	setvbuf(stdout, NULL, _IOLBF, 0);
	printf("main %ld\n", began);
	while (fgets(line, sizeof(line), stdin))
		if (sscanf(line, "%31s %ld %ld %ld", name, &job.count, &thread_count,
			   &job.parameter) == 4)
			answer(name, job, thread_count);
	return 0;
}
