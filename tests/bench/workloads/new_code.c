/*
 * new_code fork | exec | call | load LIBRARY... : prints the median microseconds that one takes.
 * new_code giant: has 3 GiB in small pages, and fires and forks until it is killed.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <traceprobe.h>

#define ROUNDS 301
#define CALLS 1000
#define PAGE 4096

static double now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static int compare(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static void crowd(long mappings)
{
	char *pages = mmap(NULL, mappings * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (long i = 0; i < mappings; i += 2)
		mprotect(pages + i * PAGE, PAGE, PROT_READ);
}

static void act(const char *action, const char *library)
{
	if (!strcmp(action, "load")) {
		if (!dlopen(library, RTLD_NOW))
			abort();
	} else if (!strcmp(action, "call")) {
		for (int i = 0; i < CALLS; i++)
			getppid();
	} else if (fork()) {
		wait(NULL);
	} else {
		if (!strcmp(action, "exec"))
			execl("/bin/true", "true", NULL);
		_exit(0);
	}
}

static void giant(void)
{
	const size_t size = (size_t)3 << 30;
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise(memory, size, MADV_NOHUGEPAGE);
	memset(memory, 1, size);
	puts("ready");
	fflush(stdout);
	for (;; usleep(100000)) {
		TP_INSTANT("giant", "fork");
		act("fork", NULL);
	}
}

int main(int argc, char **argv)
{
	int rounds = argc > 2 ? argc - 2 : ROUNDS;
	double *times = calloc(rounds, sizeof(*times));

	if (!strcmp(argv[1], "giant"))
		giant();
	TP_INSTANT("event", "start");
	if (getenv("MAPPINGS"))
		crowd(strtol(getenv("MAPPINGS"), NULL, 10));
	for (int i = 0; i < rounds; i++) {
		times[i] = -now_us();
		act(argv[1], argc > 2 ? argv[2 + i] : NULL);
		times[i] += now_us();
	}
	qsort(times, rounds, sizeof(*times), compare);
	printf("%f\n", times[rounds / 2]);
	free(times);
	return 0;
}
