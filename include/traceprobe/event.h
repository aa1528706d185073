/* SPDX-License-Identifier: MIT */
/*
 * Decoded events, as listeners and sinks receive them. Everything that an event points to is valid
 * only during the call that delivers it. Enums only grow, so ignore values that you do not know.
 * The site, thread and event structs may gain fields at their ends.
 */
#ifndef TRACEPROBE_EVENT_H
#define TRACEPROBE_EVENT_H

#include <stddef.h>
#include <stdint.h>

/* Bytes from the traced process: not NUL-terminated, and not necessarily UTF-8. */
struct traceprobe_text {
	const char *data;
	size_t size;
};

enum traceprobe_type {
	TRACEPROBE_TYPE_INT,	    /* value.i */
	TRACEPROBE_TYPE_UINT,	    /* value.u */
	TRACEPROBE_TYPE_BOOL,	    /* value.u, 0 or 1 */
	TRACEPROBE_TYPE_FLOAT,	    /* value.d, widened from a float */
	TRACEPROBE_TYPE_DOUBLE,	    /* value.d */
	TRACEPROBE_TYPE_POINTER,    /* value.u */
	TRACEPROBE_TYPE_STRING,	    /* value.text */
	TRACEPROBE_TYPE_CUT_STRING, /* value.text: a longer string's start; may end mid-character */
	TRACEPROBE_TYPE_NULL,	    /* a null string */
	TRACEPROBE_TYPE_UNREADABLE, /* the value's memory could not be read */
	TRACEPROBE_TYPE_JSON,	    /* value.text: an array or object from an imported trace */
};

struct traceprobe_arg {
	struct traceprobe_text key;
	enum traceprobe_type type;
	union {
		int64_t i;
		uint64_t u;
		double d;
		struct traceprobe_text text;
	} value;
};

/* One probe location. The strings are NUL-terminated, and only the last two may be NULL. */
struct traceprobe_site {
	uint32_t id; /* unique in its trace, and counted up from 1; 0 in a listing */
	uint32_t line;
	const char *category; /* a group's members are joined by commas */
	const char *name;     /* empty for an end, and for a name given at run time */
	const char *kind;     /* "scope", "begin", "instant", "async_end"… */
	const char *lane;     /* "direct" or "buffered" */
	const char *file;     /* the source file, or empty */
	const char *object;   /* the executable or library */
	size_t arg_count;
	const char *const *arg_keys;
	const char *const *arg_types; /* "int32", "double", "string"… */
	/* Of a declared category, in a listing; or NULL. Tags are joined by commas. */
	const char *description, *tags;
};

struct traceprobe_thread {
	int32_t pid;
	int32_t tid;
	uint64_t revision; /* not 0; differs between threads, and changes whenever a name does */
	struct traceprobe_text name;
	struct traceprobe_text process_name;
	struct traceprobe_text cgroup;	     /* its process's path, or empty if it is unknown */
	struct traceprobe_text container_id; /* or empty */
};

enum traceprobe_event_kind {
	TRACEPROBE_EVENT_SPAN,
	TRACEPROBE_EVENT_INSTANT,
	TRACEPROBE_EVENT_COUNTER,    /* one finite numeric argument, "value" */
	TRACEPROBE_EVENT_ASYNC_SPAN, /* `id` is the program's, and local to its process */
	TRACEPROBE_EVENT_ASYNC_INSTANT,
	TRACEPROBE_EVENT_FLOW_BEGIN, /* an instant on an arrow; no other flow has its `id` */
	TRACEPROBE_EVENT_FLOW_STEP,
	TRACEPROBE_EVENT_FLOW_END,
	TRACEPROBE_EVENT_THREAD_STATE, /* the thread was in `state` for `duration_ns` */
	TRACEPROBE_EVENT_SAMPLE,       /* the thread's stack, in `frames` */
	TRACEPROBE_EVENT_RENAME,       /* a thread that has had events has a new name */
	TRACEPROBE_EVENT_WAIT,	       /* a long wait in `state`, with its stack in `frames` */
};

enum traceprobe_event_flag {
	/* The span's end never came: it lasted at least `duration_ns`. */
	TRACEPROBE_EVENT_UNFINISHED = 1,
	/* An instant of traceprobe's own, in category "traceprobe". `notice` says which. */
	TRACEPROBE_EVENT_NOTICE = 2,
	/* Events of this site all have its category, its name and the same keys in one order. */
	TRACEPROBE_EVENT_REGULAR = 4,
	/* The span has an argument `error` that is not false, 0, null or empty. */
	TRACEPROBE_EVENT_FAILED = 8,
	/* `frames` stops short of the stack's outermost function. */
	TRACEPROBE_EVENT_STACK_CUT = 16,
	/* Its ids do not follow from its place on its thread: a header, a flow, sampling or the
	 * asynchronous context of Node.js gave them. */
	TRACEPROBE_EVENT_LINKED = 32,
	/* A request comes in here. If the span has a parent, a `traceparent` named it, and it may
	 * be in another trace file. */
	TRACEPROBE_EVENT_REMOTE_PARENT = 64,
};

/* Each with the name of its instant, and its arguments. */
enum traceprobe_notice {
	TRACEPROBE_NOTICE_NONE,
	TRACEPROBE_NOTICE_LOST,		 /* "lost": `events` */
	TRACEPROBE_NOTICE_CRASHED,	 /* "crashed": `signal` */
	TRACEPROBE_NOTICE_TAIL_MISSING,	 /* "tail may be missing" */
	TRACEPROBE_NOTICE_ATTACHED_LATE, /* "attached late" */
	TRACEPROBE_NOTICE_TRIGGER,	 /* "trigger": `trigger`, `skipped` */
	TRACEPROBE_NOTICE_DAMAGED_BATCH, /* "damaged batch": events of the thread are missing */
	TRACEPROBE_NOTICE_SITE_OFF,	 /* "site switched off": `category`, `name`, `percent` */
	TRACEPROBE_NOTICE_REQUEST_CUT,	 /* "request cut": `requests`, how many so far */
	TRACEPROBE_NOTICE_QUERY_CUT,	 /* "query cut": a `traceparent` in it may be missing */
};

enum traceprobe_thread_state {
	TRACEPROBE_THREAD_RUNNING,
	TRACEPROBE_THREAD_RUNNABLE, /* waiting for a CPU */
	TRACEPROBE_THREAD_SLEEPING,
	TRACEPROBE_THREAD_BLOCKED, /* in an uninterruptible wait, usually for a disk */
};

/*
 * An event is delivered when it is complete, so a span comes after everything inside it, and the
 * order is roughly that of `time_ns + duration_ns`.
 */
struct traceprobe_event {
	enum traceprobe_event_kind kind;
	uint32_t flags;
	uint64_t time_ns; /* CLOCK_MONOTONIC */
	uint64_t duration_ns;
	uint64_t id;
	struct traceprobe_text category;
	struct traceprobe_text name;
	const struct traceprobe_thread *thread;
	const struct traceprobe_site *site; /* or NULL; this one lives as long as its trace */
	const struct traceprobe_arg *args;  /* keys are distinct */
	uint32_t arg_count;
	uint32_t hits; /* how many probe hits it stands for: two for a whole span */

	/* Async spans: where the end fired, and how many of the last arguments came with it. */
	const struct traceprobe_thread *end_thread;
	uint32_t end_arg_count;

	/* Thread states, samples and waits. */
	enum traceprobe_thread_state state;
	int32_t cpu;
	int32_t waker_tid; /* who made a runnable thread so; 0 if it was preempted, or unknown */
	const struct traceprobe_text *frames; /* innermost first; the kernel's end in "_[k]" */
	uint32_t frame_count;

	/*
	 * Its place in a request. Spans of both kinds have a `span_id`, which is never 0. The
	 * parent of any other event is the span that holds it. Outside any span, all three are
	 * zeros.
	 */
	uint64_t span_id;
	uint64_t parent_id;   /* or 0 */
	uint8_t trace_id[16]; /* in the order of a `traceparent` header */
	uint32_t depth;	      /* how many spans of its thread are around it, or around its begin */
	enum traceprobe_notice notice;
	uint64_t self_ns; /* a span's duration, less that of the spans which are directly in it and
			     on its thread */

	/* If it is not empty, this async span, instant or counter is on the track of that name,
	 * and not on its thread's. */
	struct traceprobe_text track;

	/* Waits: more of `waker_tid`, which for a runnable wait is who had the CPU. */
	int32_t waker_pid;
	uint32_t waker_frame_count;
	struct traceprobe_text waker_name;
	const struct traceprobe_text *waker_frames;
};

typedef void traceprobe_event_fn(void *context, const struct traceprobe_event *event);

#endif
