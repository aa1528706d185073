#include "analysis/syscalls.h"

#include <stdio.h>
#include <sys/param.h>

#include "support/text.h"

#define MOST_ARGS 16

static bool is_listed(struct traceprobe_text word, const char *const *list)
{
	while (*list && !text_equal(word, text_of(*list)))
		list++;
	return *list;
}

bool syscall_is_idle(const char *name)
{
	static const char *const idle[] = {
		"accept",	 "accept4",	    "clock_nanosleep",
		"epoll_pwait",	 "epoll_pwait2",    "epoll_wait",
		"futex",	 "futex_wait",	    "futex_waitv",
		"io_getevents",	 "io_pgetevents",   "io_uring_enter",
		"nanosleep",	 "pause",	    "poll",
		"ppoll",	 "pselect6",	    "restart_syscall",
		"rt_sigsuspend", "rt_sigtimedwait", "select",
		"wait4",	 "waitid",	    NULL,
	};

	return is_listed(text_of(name), idle);
}

static struct traceprobe_text text_arg(const struct traceprobe_event *event,
				       struct traceprobe_text key)
{
	const struct traceprobe_arg *arg = field_find_arg(event, key);

	return arg && arg_has_text(arg) ? arg->value.text : TEXT("");
}

/* These only tell a program to try again, or that its wait is over. */
static bool is_routine(struct traceprobe_text error, const struct title *title)
{
	static const char *const routine[] = { "EAGAIN", "EINTR", "EINPROGRESS", "ECHILD", NULL };

	return is_listed(error, routine) || text_begins(error, TEXT("ERESTART")) ||
	       (text_equal(error, TEXT("ETIMEDOUT")) && syscall_is_idle(title->name));
}

static struct kept_span keep_call(struct arena *arena, const struct title *title, const char *peer,
				  const struct traceprobe_event *event)
{
	struct traceprobe_arg args[MOST_ARGS + 1];
	struct traceprobe_event call = *event;

	if (*peer && call.arg_count && call.arg_count <= MOST_ARGS) {
		call.args = memcpy(args, event->args, call.arg_count * sizeof(*args));
		args[call.arg_count++] =
			(struct traceprobe_arg){ TEXT("peer"), TRACEPROBE_TYPE_STRING,
						 .value.text = text_of(peer) };
	}
	return span_keep(arena, title, 0, &call);
}

/* A client's port is new for each connection. */
static int size_of_host(struct traceprobe_text socket)
{
	const char *colon = memrchr(socket.data, ':', socket.size);

	return (int)(colon ? (size_t)(colon - socket.data) : socket.size);
}

static bool is_socket(struct traceprobe_text target)
{
	return text_begins(target, TEXT("tcp ")) || text_begins(target, TEXT("udp ")) ||
	       text_begins(target, TEXT("unix "));
}

static struct failure *find_failure(struct arena *arena, struct table *failures, const char *name,
				    struct traceprobe_text error, struct traceprobe_text object,
				    const char *peer)
{
	char text[1024];
	int size =
		snprintf(text, sizeof(text), "%s %.*s %.*s %.*s", name, (int)error.size, error.data,
			 size_of_host(text_of(peer)), peer,
			 is_socket(object) ? size_of_host(object) : (int)object.size, object.data);
	struct traceprobe_text key = { text, MIN((size_t)size, sizeof(text) - 1) };

	return failures->count < SYSCALLS_MOST_FAILURES
		       ? table_get(arena, failures, key, sizeof(struct failure))
		       : table_find(failures, key);
}

void syscalls_take(struct arena *arena, struct syscalls *syscalls, struct peer *peer,
		   const struct title *title, const struct traceprobe_event *event)
{
	struct traceprobe_text error = text_arg(event, TEXT("errno"));
	struct traceprobe_text object = text_arg(event, TEXT("path"));
	const char *served = peer->text;

	if (!object.size)
		object = text_arg(event, TEXT("address"));
	if (!object.size)
		object = text_arg(event, TEXT("target"));
	if ((strstr(title->name, "poll") || strstr(title->name, "select")) && !event->depth &&
	    syscall_is_idle(title->name))
		*peer->text = 0;
	if (is_socket(object) && object.size < sizeof(peer->text))
		*(char *)mempcpy(peer->text, object.data, object.size) = 0;
	if (!object.size || is_socket(object))
		served = "";
	if (error.size && !is_routine(error, title)) {
		struct failure *failure = find_failure(arena, &syscalls->failures, title->name,
						       error, object, served);

		if (!failure)
			syscalls->more_failures++;
		else if (!failure->count++)
			*failure = (struct failure){ keep_call(arena, title, served, event), 1,
						     *served || is_socket(object) };
	}
	if (object.size && event->duration_ns > slowest_floor(&syscalls->slowest, title) &&
	    !syscall_is_idle(title->name))
		slowest_insert(arena, &syscalls->slowest, keep_call(arena, title, served, event));
}
