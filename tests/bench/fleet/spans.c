/* For each line COUNT RATE, that many spans with two arguments. It answers with its CPU time. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <traceprobe.h>

#define BURST 1000

int main(void)
{
	static const char *const routes[] = { "/users/:id", "/orders", "/orders/:id/items" };
	char line[64], *rest;

	puts("ready");
	fflush(stdout);
	while (fgets(line, sizeof(line), stdin)) {
		const long count = strtol(line, &rest, 10), rate = strtol(rest, NULL, 10);
		const clock_t before = clock();

		for (long i = 0; i < count; i++) {
			if (i % BURST == 0)
				nanosleep(&(struct timespec){ 0, 1000000000L * BURST / rate },
					  NULL);
			TP_SCOPE("http", "handle", "route", routes[i % 3], "id", i);
		}
		printf("%f\n", (double)(clock() - before) / CLOCKS_PER_SEC);
		fflush(stdout);
	}
	return 0;
}
