/* A program that records one phase of its own work: record-self OUTPUT */
#include <poll.h>
#include <stdio.h>

#include <traceprobe.h>
#include <traceprobe/session.h>

static void count_primes(int limit)
{
	int primes = 0;

	TP_SCOPE("math", "count_primes", "limit", limit);
	for (int number = 2; number < limit; number++) {
		int divisor = 2;

		while (divisor * divisor <= number && number % divisor)
			divisor++;
		primes += divisor * divisor > number;
	}
	TP_COUNTER("math", "primes", primes);
}

static int finish(struct traceprobe_session *session)
{
	struct traceprobe_output_status status = { .size = sizeof(status) };

	traceprobe_session_stop(session);
	while (traceprobe_session_dispatch(session) > 0)
		poll(&(struct pollfd){ .fd = traceprobe_session_fd(session), .events = POLLIN }, 1,
		     -1);
	traceprobe_session_get_output_status(session, 0, &status);
	if (status.error)
		fprintf(stderr, "record-self: %s\n", status.error->message);
	else
		printf("wrote %s\n", status.path);
	return status.error != NULL;
}

int main(int argc, char **argv)
{
	/* With no command and no pids, the target is this process. */
	struct traceprobe_session_options options = { .size = sizeof(options), .filter = "math" };
	struct traceprobe_output_options output = { .size = sizeof(output),
						    .target = argc > 1 ? argv[1]
								       : "self-{rotation}.json" };
	struct traceprobe_error error;
	struct traceprobe_session *session = traceprobe_session_open(&options, &error);
	int status = 1;

	if (!session || traceprobe_session_add_output(session, &output, &error) < 0 ||
	    traceprobe_session_start(session, &error) < 0) {
		fprintf(stderr, "record-self: %s\n", error.message);
	} else {
		for (int limit = 100; limit <= 100000; limit *= 10)
			count_primes(limit);
		status = finish(session);
	}
	traceprobe_session_close(session);
	return status;
}
