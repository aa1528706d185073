/*
 * What the end-to-end tests share: build a fixture, run the CLI, load the trace.
 *
 *	LANE_TEST(attach, ticks_are_recorded)
 *	{
 *		struct process *target = puppet_start(FIXTURE("puppet.c", lane));
 *		struct process *recorder = RECORD_START("-p", target->id, "-o", "t.json");
 *
 *		process_ask(target, "tick 5");
 *		cr_assert_eq(trace_count(record_stop(recorder, "t.json"), "I", "tick"), 5);
 *	}
 *
 * A test runs in an empty folder of its own, so relative paths are private. Any call here that goes
 * wrong fails the test. What a call returns lives until the test ends; then the folder is removed,
 * and each process that the test started is killed along with its process group.
 *
 * Environment:
 *   CI=true                 a test that lacks privileges or a tool fails instead of skipping
 *   TEST_FIXTURES=build     only fill the cache of built fixtures. A test then ends at its first
 *                           process, so build every fixture before starting one.
 *   TEST_CROSS=TRIPLE       with that, fill it for another platform: aarch64-linux-gnu
 *   TEST_FIXTURES=prebuilt  never compile; a test skips if it lacks a tool
 *   TEST_SLOWDOWN=N         multiply the time limits and shorten long loops, for emulation
 *   TRACEPROBE_AVOID=bpf    test the agent engine, as is done anyway without privileges. Every
 *                           process then has the agent, and a test that BPF is refused to skips.
 *   TEST_KEEP=1             keep each test's folder
 *   TEST_CLI, TEST_CACHE    other places for the CLI and the cache
 */
#pragma once

#include <criterion/criterion.h>
#include <jansson.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/types.h>

/* Tests */

enum lane {
	DIRECT,
	BUFFERED,
};

void test_begin(void);
void test_end(void);

#define TEST(suite, name) Test(suite, name, .init = test_begin, .fini = test_end)

/* Two tests, NAME_direct and NAME_buffered, of one body that sees `lane`. */
#define LANE_TEST(suite, name) \
	static void suite##_##name##_in(enum lane lane); \
	TEST(suite, name##_direct) \
	{ \
		suite##_##name##_in(DIRECT); \
	} \
	TEST(suite, name##_buffered) \
	{ \
		suite##_##name##_in(BUFFERED); \
	} \
	static void suite##_##name##_in(enum lane lane)

/* Ends the test and says why. For what a kernel cannot do, so it is no failure even in CI. */
void test_skip(const char *reason);
/* Whether `traceprobe record` will choose the agent engine; a skip if so. */
bool uses_agent(void);
void require_bpf(void);
/* Makes the rest of the test use the agent engine. */
void use_agent(void);
/* And one CPU, so that each thread has one ring, and a raw capture has its events in order. */
void use_one_cpu(void);
/* These skip aloud, or fail when CI=true. */
void require_privileges(void);
void require_program(const char *name);
/* Also skips if fixtures are prebuilt, as compiling is then too slow. */
void require_compiler(const char *name);
/* Whether the kernel lacks uprobe_multi, and so takes 0.1 s to detach each site; a skip if so. */
bool uses_perf_events(void);
void require_fast_detach(void);

/* How often to repeat something that should be done `wanted` times: fewer under emulation. */
int test_rounds(int wanted);
/* Sleeps briefly, and fails once `*deadline` (0 at first) has passed. For what no pipe signals. */
void test_retry(uint64_t *deadline, const char *awaited);

/* Text and files */

const char *format(const char *pattern, ...) __attribute__((format(printf, 1, 2)));
const char *cli_path(void);
const char *agent_path(void);
const char *source_path(const char *relative);	 /* in the source tree */
const char *scratch_path(const char *relative);	 /* in the test's folder, as an absolute path */
char *file_read(const char *path, size_t *size); /* NUL-terminated; `size` may be NULL */
void file_write(const char *path, const void *data, size_t size);
void file_write_text(const char *path, const char *text);
void file_copy(const char *from, const char *to); /* the copy is executable */
/* Shell text that copies $1 into $0. Another test's attaching can keep that busy for a moment. */
#define SH_OVERWRITE "until cp \"$1\" \"$0\" 2>/dev/null; do sleep 0.01; done"
bool file_exists(const char *path);
size_t text_count(const char *text, const char *part);

#define assert_text(text, expected) \
	do { \
		const char *got_ = (text), *expected_ = (expected); \
		cr_assert(!strcmp(got_, expected_), "\n     got \"%s\"\nexpected \"%s\"", got_, \
			  expected_); \
	} while (0)
#define assert_contains(text, part) \
	do { \
		const char *got_ = (text), *part_ = (part); \
		cr_assert(strstr(got_, part_), "expected \"%s\" in:\n%.4000s", part_, got_); \
	} while (0)

/* Fixtures */

struct fixture {
	const char *sources; /* in tests/fixtures, separated by spaces */
	enum lane lane;
	const char *compiler; /* default: gcc, or g++ for .cc and go for .go */
	const char *flags;    /* separated by spaces; they follow -O2 -Wall -Wextra -Werror */
	const char *name;     /* of the test's copy; one that ends in .so makes a shared library */
	const char *library;  /* a shared library or object fixture to link with */
	int repeats;	      /* how many more times to link that object */
};

/* Gives the absolute path of a copy that is the test's own, so no other session makes it trap. */
const char *fixture_build(const struct fixture *fixture);

/* The agent, as another compiler makes it: an object for a static program, or a name in .so. */
const char *agent_build(const char *compiler, const char *name, const char *flags);

/* FIXTURE("a.c b.c", lane), FIXTURE("plugin.c", lane, .name = "a.so", .flags = "-DX") */
#define FIXTURE(files, in_lane, ...) \
	fixture_build(&(struct fixture){ .sources = (files), .lane = (in_lane), __VA_ARGS__ })

/* Processes */

struct stream {
	char *text; /* all that has come so far, NUL-terminated; it moves when more comes */
	size_t size;
	size_t taken; /* by process_read_line */
	int fd;
};

struct process {
	pid_t pid;
	const char *id; /* the pid as text */
	const char *command;
	int status; /* once it has ended: the exit status, or 128 + the signal */
	bool ended;
	bool chose_agent;  /* it has said so, in a line that is taken out of `err` */
	bool may_lack_bpf; /* the test goes on if it says that it does */
	struct stream out, err;
	int in, pidfd;
	struct process *next;
};

#define ARGV(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* Starts a program in a process group of its own, with pipes for stdin, stdout and stderr. */
struct process *process_start(const char *const *argv);
/* Waits for its end. A sanitizer's report on its stderr fails the test. */
struct process *process_wait(struct process *process);
/* Closes its stdin first, which ends a puppet. */
struct process *process_finish(struct process *process);
/* Fails, showing stderr, unless the process ends with that status. */
struct process *process_expect(struct process *process, int status);
void process_signal(struct process *process, int signal);
/* Sends SIGSTOP, and waits until it has stopped. */
void process_freeze(struct process *process);
void process_send(struct process *process, const char *line);
const char *process_read_line(struct process *process);		     /* of stdout, without the \n */
const char *process_ask(struct process *process, const char *line);  /* sends, then reads */
void process_await_error(struct process *process, const char *part); /* until stderr has it */
/* Waits until its descendants too have closed its stdout. */
struct process *process_drain(struct process *process);
/* For those started from now on, as one huge page is more than a test of their memory allows. */
void processes_use_small_pages(void);
/* A size in /proc/PID/status, such as "RssAnon", in KiB. */
long process_memory(const struct process *process, const char *field);
/* Its RssAnon is within `limit` KiB of `before`, unless a sanitizer holds on to memory. */
void assert_growth(const struct process *recorder, long before, long limit);

#define START(...) process_start(ARGV(__VA_ARGS__))
#define RUN(...) process_finish(START(__VA_ARGS__))

/* Starts tests/fixtures/puppet.c, or any program that prints "ready", and waits for that line. */
struct process *puppet_start(const char *path);

/* The CLI */

#define CLI_START(...) START(cli_path(), __VA_ARGS__)
#define CLI(...) RUN(cli_path(), __VA_ARGS__)
/* Runs it as user 65534 with these capabilities, "" or ",+bpf", and opens the folder to all. */
struct process *cli_as_nobody(const char *capabilities, const char *const *arguments);
#define CLI_AS_NOBODY(capabilities, ...) cli_as_nobody(capabilities, ARGV(__VA_ARGS__))

/* Waits for "traceprobe: recording". A recorded command shares the recorder's three pipes. */
struct process *record_await(struct process *recorder);
#define RECORD_START(...) record_await(CLI_START("record", __VA_ARGS__))

struct totals {
	int64_t hits, lost;
};

/* What the closing line says of that output. */
struct totals record_totals(const struct process *recorder, const char *path);
/* Waits for status 0 and loads the trace, whose totals must be those of the closing line. */
struct trace *record_finish(struct process *recorder, const char *path);
/* The same after SIGINT. */
struct trace *record_stop(struct process *recorder, const char *path);
/* RECORD("-c", "app", "--", program) records to trace.json, and loads it. */
#define RECORD(...) \
	record_finish(CLI_START("record", "-o", "trace.json", __VA_ARGS__), "trace.json")

/* Waits until the file that is being written holds `count` events of that name. */
void record_await_events(const char *path, const char *name, size_t count);

/* Expects that status, and one line on stderr: "traceprobe: ", then something with `part` in it. */
void assert_refused(struct process *process, int status, const char *part);

/* Traces */

struct trace {
	json_t *root;
	json_t *events;	  /* traceEvents */
	json_t *metadata; /* metadata.traceprobe */
	int64_t hits;	  /* its "events" */
	int64_t lost;
};

/* Loads Chrome JSON, gzipped or not, and fails unless it keeps every rule of the format. */
struct trace *trace_load(const char *path);
struct trace *trace_parse(const char *text);

/* The events of a phase and a name, in file order. NULL is any phase but "M", or any name. */
json_t *trace_select(const struct trace *trace, const char *phase, const char *name);
size_t trace_count(const struct trace *trace, const char *phase, const char *name);
json_t *trace_only(const struct trace *trace, const char *phase, const char *name); /* exactly 1 */
/* The last name that the trace gives to the event's process, or to its thread. */
const char *trace_process_name(const struct trace *trace, const json_t *event);
const char *trace_thread_name(const struct trace *trace, const json_t *event);
/* One member of each event, joined by spaces: events_join(events, "name") */
const char *events_join(const json_t *events, const char *key);
/* Those of `events` whose member `key` ("pid", "tid") is that integer. */
json_t *events_with(const json_t *events, const char *key, int64_t value);

const char *event_text(const json_t *event, const char *key); /* "" if there is none */
int64_t event_int(const json_t *event, const char *key);
int64_t event_start(const json_t *event); /* in ns */
int64_t event_end(const json_t *event);
json_t *event_arg(const json_t *event, const char *key); /* NULL if there is none */
int64_t event_arg_int(const json_t *event, const char *key);
bool event_unfinished(const json_t *event);

const char *json_show(const json_t *value);
json_t *json_parse(const char *text);
/* `expected` is JSON, in which ' may stand for ". Numbers are equal if their values are. */
void assert_json(const json_t *value, const char *expected);
void assert_args(const json_t *event, const char *expected);
void assert_inside(const json_t *inner, const json_t *outer);
void assert_count(const json_t *events, size_t count);
void assert_totals(const struct trace *trace, int64_t hits, int64_t lost);
/* There are exactly `count` events, whose argument "i" counts up from `first`. */
void assert_sequence(const json_t *events, int64_t first, size_t count);
