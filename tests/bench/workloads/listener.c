/* `listener PID` receives that process's events until it exits, and prints how many were whole. */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <traceprobe/session.h>

static void count_event(void *context, const struct traceprobe_event *event)
{
	uint64_t *count = context;

	*count += event->arg_count == 2 && event->args[0].value.i < event->args[1].value.i;
}

int main(int argc, char **argv)
{
	if (argc != 2)
		return 2;
	const pid_t pid = (pid_t)strtol(argv[1], NULL, 10);
	const struct traceprobe_session_options options = {
		.size = sizeof(options), .pids = &pid, .pid_count = 1, .filter = "event"
	};
	struct traceprobe_error error;
	struct traceprobe_session *session = traceprobe_session_open(&options, &error);
	uint64_t count = 0;

	if (!session || traceprobe_session_listen(session, NULL, count_event, &count, &error) < 0 ||
	    traceprobe_session_start(session, &error) < 0) {
		fprintf(stderr, "listener: %s\n", error.message);
		traceprobe_session_close(session);
		return 1;
	}
	puts("listening");
	fflush(stdout);
	struct pollfd work = { .fd = traceprobe_session_fd(session), .events = POLLIN };

	while (traceprobe_session_dispatch(session) > 0)
		poll(&work, 1, -1);
	traceprobe_session_close(session);
	printf("%lu\n", count);
	return 0;
}
