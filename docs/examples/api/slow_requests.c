/* An agent that prints a process's slow spans: slow-requests PID FILTER TIME */
#include <ctype.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

#include <traceprobe/session.h>

/* Text comes from the traced process, so it must not reach the terminal as it is. */
static void print_text(const char *before, struct traceprobe_text text)
{
	fputs(before, stdout);
	for (size_t i = 0; i < text.size; i++)
		putchar(isprint((unsigned char)text.data[i]) ? text.data[i] : '?');
}

static void print_span(void *context, const struct traceprobe_event *event)
{
	(void)context;
	if (event->kind != TRACEPROBE_EVENT_SPAN && event->kind != TRACEPROBE_EVENT_ASYNC_SPAN)
		return;
	printf("%.1f ms", (double)event->duration_ns / 1e6);
	print_text(" ", event->name);
	for (const struct traceprobe_arg *arg = event->args; arg < event->args + event->arg_count;
	     arg++) {
		print_text(" ", arg->key);
		if (arg->type == TRACEPROBE_TYPE_INT)
			printf("=%" PRId64, arg->value.i);
		else if (arg->type == TRACEPROBE_TYPE_UINT)
			printf("=%" PRIu64, arg->value.u);
		else if (arg->type == TRACEPROBE_TYPE_STRING)
			print_text("=", arg->value.text);
	}
	puts(event->flags & TRACEPROBE_EVENT_UNFINISHED ? " (unfinished)" : "");
	fflush(stdout);
}

int main(int argc, char **argv)
{
	struct traceprobe_session_options options = { .size = sizeof(options) };
	struct traceprobe_session *session = NULL;
	struct traceprobe_error error;
	pid_t pid;

	if (argc != 4) {
		fputs("usage: slow-requests PID FILTER TIME, such as: 1234 http 50ms\n", stderr);
		return 2;
	}
	pid = (pid_t)strtol(argv[1], NULL, 10);
	options.pids = &pid;
	options.pid_count = 1;
	options.filter = argv[2];
	if (traceprobe_parse_time(argv[3], &options.min_duration_ns, &error) < 0 ||
	    !(session = traceprobe_session_open(&options, &error)) ||
	    traceprobe_session_listen(session, NULL, print_span, NULL, &error) < 0 ||
	    traceprobe_session_start(session, &error) < 0) {
		fprintf(stderr, "slow-requests: %s\n", error.message);
		traceprobe_session_close(session);
		return 1;
	}
	fprintf(stderr, "watching %d\n", pid);
	while (traceprobe_session_dispatch(session) > 0)
		poll(&(struct pollfd){ .fd = traceprobe_session_fd(session), .events = POLLIN }, 1,
		     -1);
	traceprobe_session_close(session);
	return 0;
}
