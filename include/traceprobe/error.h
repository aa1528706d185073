/* SPDX-License-Identifier: MIT */
/* How libtraceprobe reports a failure. It never prints and never exits. */
#ifndef TRACEPROBE_ERROR_H
#define TRACEPROBE_ERROR_H

/* Whose fault it is. Values are only ever added. */
enum traceprobe_fault {
	TRACEPROBE_FAULT_SYSTEM = 1,	     /* a file, a process or the kernel */
	TRACEPROBE_FAULT_USAGE = 2,	     /* a malformed or contradictory argument */
	TRACEPROBE_FAULT_NOT_FOUND = 3,	     /* the command to launch does not exist */
	TRACEPROBE_FAULT_NOT_EXECUTABLE = 4, /* it exists, but cannot be run */
};

/*
 * A function that takes one of these returns a negative errno or NULL on failure, and fills it in.
 * The pointer may be NULL. `message` is one line that names the thing, the cause and the way out.
 * It can quote untrusted text, so escape it before it goes to a terminal.
 */
struct traceprobe_error {
	enum traceprobe_fault fault;
	int errnum;
	char message[1016];
};

/* Takes a warning: one line, as above, about something that does not stop the job. */
typedef void traceprobe_warning_fn(void *context, const char *message);

#endif
