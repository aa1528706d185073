#include <criterion/criterion.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <record.h>
#include <traceprobe/trace.h>

#include "support/cleanup.h"
#include "written.h"

#define NAME_EVENTS 2

static void expect_counts(const struct written *trace, uint64_t events, uint64_t lost)
{
	json_t *json = written_json(trace);
	json_t *summary = json_object_get(json_object_get(json, "metadata"), "traceprobe");

	cr_assert_eq(json_array_size(json_object_get(json, "traceEvents")),
		     events ? events + NAME_EVENTS : 0);
	cr_assert_eq((uint64_t)json_integer_value(json_object_get(summary, "events")), events);
	cr_assert_eq((uint64_t)json_integer_value(json_object_get(summary, "lost")), lost);
	cr_assert_eq(trace->destination.saved_hits, events);
	json_decref(json);
}

static void check_each_flush(const char *name)
{
	struct written trace;

	written_open(&trace, name, -1);
	expect_counts(&trace, 0, 0);
	for (int count = 1; count <= 10000; count *= 10) {
		written_add_ticks(&trace, count);
		cr_assert_eq(trace.sink->flush(trace.sink, NULL), 0);
		expect_counts(&trace, trace.summary.events, 0);
	}
	cr_assert_eq(written_close(&trace), 0);
	expect_counts(&trace, 11111, 0);
	cr_assert_eq(lseek(trace.destination.fd, 0, SEEK_END), (off_t)trace.destination.size);
	written_remove(&trace);
}

Test(stream, a_file_is_valid_after_every_flush)
{
	check_each_flush("t.json");
	check_each_flush("t.JSON.gz");
}

static void check_full_disk(const char *name, rlim_t room)
{
	struct rlimit before;
	struct written trace;
	int status;

	written_open(&trace, name, -1);
	getrlimit(RLIMIT_FSIZE, &before);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ room, before.rlim_max });
	written_add_ticks(&trace, 50000);
	status = written_close(&trace);
	setrlimit(RLIMIT_FSIZE, &before);
	cr_assert_eq(status, -EFBIG);
	cr_assert_gt(trace.destination.saved_hits, 0);
	expect_counts(&trace, trace.destination.saved_hits, 50000 - trace.destination.saved_hits);
	written_remove(&trace);
}

Test(stream, a_full_disk_leaves_a_valid_file_with_true_counts)
{
	check_full_disk("t.json", 4096);
	check_full_disk("t.json", 700001);
	check_full_disk("t.json.gz", 100000);
}

static void ignore_event(void *context, const struct traceprobe_event *event)
{
	(void)context, (void)event;
}

/* Reads the trace back, and removes it. */
static struct traceprobe_trace_status read_back(struct written *trace)
{
	const char *inputs[] = { trace->path, NULL };
	struct traceprobe_trace_options options = { .size = sizeof(options), .inputs = inputs };
	struct traceprobe_trace_status status = { .size = sizeof(status) };

	cr_assert_eq(traceprobe_trace_read(&options, ignore_event, &status, NULL), 0);
	written_remove(trace);
	return status;
}

Test(stream, a_full_disk_leaves_a_whole_capture_with_true_counts)
{
	struct traceprobe_trace_status read;
	struct rlimit before;
	struct written trace;
	int status;

	written_open(&trace, "t.tpr", -1);
	getrlimit(RLIMIT_FSIZE, &before);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 100001, before.rlim_max });
	for (int i = 0; i < 10000; i++)
		written_add(&trace, (struct traceprobe_event){ .kind = TRACEPROBE_EVENT_INSTANT });
	status = written_close(&trace);
	setrlimit(RLIMIT_FSIZE, &before);
	cr_assert_eq(status, -EFBIG);
	cr_assert_gt(trace.destination.saved_hits, 1000);
	read = read_back(&trace);
	cr_assert(read.events == trace.destination.saved_hits && read.events + read.lost == 10000);
}

Test(stream, a_capture_keeps_what_came_before_an_event_that_it_cannot_hold)
{
	AUTO_FREE char *huge = calloc(1, RECORD_MAX_SIZE);
	struct traceprobe_trace_status status;
	struct written trace;

	written_open(&trace, "t.tpr", -1);
	for (size_t i = 0; i < 3; i++)
		written_add(&trace, (struct traceprobe_event){
					    TRACEPROBE_EVENT_INSTANT,
					    .name = { huge, i == 1 ? RECORD_MAX_SIZE : 1 } });
	cr_assert_eq(written_close(&trace), -E2BIG);
	status = read_back(&trace);
	cr_assert(status.events == 1 && status.lost == 2);
}

Test(stream, a_killed_writer_leaves_a_valid_file)
{
	for (unsigned round = 0; round < 20; round++) {
		struct written trace;
		int alive[2];
		pid_t writer;
		char byte;

		written_open(&trace, "t.json", -1);
		cr_assert_eq(pipe(alive), 0);
		writer = fork();
		cr_assert_geq(writer, 0);
		if (!writer) {
			written_add_ticks(&trace, 1000000);
			_exit(0);
		}
		close(alive[1]);
		usleep(500 + round * 170);
		kill(writer, SIGKILL);
		cr_assert_eq(waitpid(writer, NULL, 0), writer);
		cr_assert_eq(read(alive[0], &byte, 1), 0);
		close(alive[0]);
		json_decref(written_json(&trace));
		written_close(&trace);
		written_remove(&trace);
	}
}

Test(stream, a_closed_reader_is_an_error_and_no_signal)
{
	for (int use_socket = 0; use_socket < 2; use_socket++) {
		struct written trace;
		int ends[2];

		cr_assert_eq(use_socket ? socketpair(AF_UNIX, SOCK_STREAM, 0, ends) : pipe(ends),
			     0);
		close(ends[0]);
		written_open(&trace, "t.json", ends[1]);
		written_add_ticks(&trace, 10);
		cr_assert_eq(written_close(&trace), -EPIPE);
		cr_assert_eq(trace.destination.saved_hits, 0);
		written_remove(&trace);
	}
}

Test(stream, a_stalled_reader_is_given_up_and_its_whole_lines_count, .timeout = 60)
{
	static const _Atomic enum urgency ending = URGENCY_ENDING;
	struct written trace;
	uint64_t lines = 0;
	int ends[2];
	char byte;

	cr_assert_eq(pipe(ends), 0);
	written_open(&trace, "t.txt", ends[1]);
	trace.destination.urgency = &ending;
	written_add_ticks(&trace, 50000);
	cr_assert_eq(written_close(&trace), -ETIMEDOUT);
	cr_assert_eq(fcntl(ends[1], F_GETFL) & O_NONBLOCK, 0);
	written_remove(&trace);
	while (read(ends[0], &byte, 1) == 1)
		lines += byte == '\n';
	cr_assert_gt(lines, 0);
	cr_assert_eq(trace.destination.saved_hits, lines);
}

/* It takes less than a page in the time after which a stalled reader is given up. */
static void *read_slowly(void *fd)
{
	char bytes[65536];

	for (int i = 0; i < 60 && read(*(int *)fd, bytes, 10) > 0; i++)
		usleep(100000);
	while (read(*(int *)fd, bytes, sizeof(bytes)) > 0)
		;
	return NULL;
}

static void assert_slow_reader_gets_everything(int ends[2])
{
	static const _Atomic enum urgency ending = URGENCY_ENDING;
	struct written trace;
	pthread_t reader;

	cr_assert_eq(pthread_create(&reader, NULL, read_slowly, &ends[0]), 0);
	written_open(&trace, "t.txt", ends[1]);
	trace.destination.urgency = &ending;
	written_add_ticks(&trace, 50000);
	cr_assert_eq(written_close(&trace), 0);
	cr_assert_eq(trace.destination.saved_hits, 50000);
	written_remove(&trace);
	pthread_join(reader, NULL);
}

Test(stream, a_slow_reader_that_never_pauses_gets_everything, .timeout = 60)
{
	int ends[2];

	cr_assert_eq(pipe(ends), 0);
	assert_slow_reader_gets_everything(ends);
}

Test(stream, a_slow_tcp_reader_whose_progress_does_not_show_gets_everything, .timeout = 60)
{
	struct sockaddr_in address = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	AUTO_CLOSE int listener = socket(AF_INET, SOCK_STREAM, 0);
	int ends[2] = { -1, socket(AF_INET, SOCK_STREAM, 0) };
	socklen_t size = sizeof(address);

	cr_assert(!bind(listener, (struct sockaddr *)&address, size) && !listen(listener, 1) &&
		  !getsockname(listener, (struct sockaddr *)&address, &size) &&
		  !setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &(int){ 65536 }, sizeof(int)) &&
		  !connect(ends[1], (struct sockaddr *)&address, size));
	ends[0] = accept(listener, NULL, NULL);
	assert_slow_reader_gets_everything(ends);
}

Test(stream, what_a_file_already_holds_is_kept)
{
	for (int append = 0; append < 2; append++) {
		AUTO_FCLOSE FILE *file = tmpfile();
		struct written trace;
		json_t *json;

		cr_assert(file);
		cr_assert_eq(write(fileno(file), "[0,", 3), 3);
		fcntl(fileno(file), F_SETFL, append ? O_APPEND : 0);
		written_open(&trace, "t.json", dup(fileno(file)));
		written_add_ticks(&trace, 10000);
		cr_assert_eq(written_close(&trace), 0);
		cr_assert_eq(write(fileno(file), "]", 1), 1);
		cr_assert_eq(fseek(file, 0, SEEK_SET), 0);
		json = json_loadf(file, 0, NULL);
		cr_assert_eq(
			json_array_size(json_object_get(json_array_get(json, 1), "traceEvents")),
			10000 + NAME_EVENTS);
		json_decref(json);
		written_remove(&trace);
	}
}
