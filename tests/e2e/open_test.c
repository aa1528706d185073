/* traceprobe open. tests/views has it with the real UI, and tests/docs on its usual port. */
#include <unistd.h>

#include "served.h"

#define TRACE \
	"{\"traceEvents\":[{\"ph\":\"X\",\"name\":\"a\",\"pid\":1,\"tid\":1,\"ts\":1,\"dur\":2}]}"
#define OPEN(...) START("env", "TMPDIR=.", cli_path(), "open", "--port", "0", __VA_ARGS__)

static const char *fetch(struct process *server, size_t *size)
{
	process_expect(CURL("-fo", "got", served_url(server, "serving")), 0);
	assert_contains(process_expect(server, 0)->err.text, "the trace has been fetched");
	return file_read("got", size);
}

TEST(open, json_is_served_as_it_is_and_the_url_and_ssh_command_are_printed)
{
	file_write_text("my trace?.JSON", TRACE);
	struct process *server = OPEN("my trace?.JSON");
	const char *port = strrchr(served_url(server, "serving"), ':') + 1,
		   *path = strchr(port, '/');

	assert_text(fetch(server, NULL), TRACE);
	assert_text(strrchr(path, '/'), "/my_trace_.JSON");
	assert_text(server->out.text,
		    format("https://ui.perfetto.dev/#!/?url=http://127.0.0.1:9001%s\n", path));
	assert_contains(server->err.text,
			format("ssh -N -L 9001:127.0.0.1:%.*s ", (int)(path - port), port));
}

TEST(open, a_capture_or_a_selection_is_converted_and_leaves_no_file)
{
	size_t size, expected_size;

	file_write_text("t.json", TRACE);
	process_expect(CLI("convert", "t.json", "--format", "tpr", "-o", "capture.json"), 0);
	process_expect(CLI("convert", "capture.json", "-o", "t.pftrace"), 0);
	const char *expected = file_read("t.pftrace", &expected_size);
	const char *got = fetch(OPEN("capture.json"), &size);

	cr_assert(size == expected_size && !memcmp(got, expected, size));
	cr_assert_eq(*fetch(OPEN("--to", "1s", "t.json"), NULL), '\n');
	assert_text(RUN("ls", "-A")->out.text, "capture.json\ngot\nt.json\nt.pftrace\n");
}

TEST(open, only_a_whole_fetch_of_the_secret_path_ends_it)
{
	file_write_text("t.json", TRACE);
	cr_assert_eq(truncate("t.json", 64 << 20), 0);
	struct process *server = OPEN("--ui", "http://LOCALHOST:10000/ui/index.html", "t.json");
	const char *url = served_url(server, "serving"), *path = strchr(strrchr(url, ':'), '/');
	int quitter = served_connect(url, format("GET %s HTTP/1.0\r\n\r\n", path));
	size_t size;

	cr_assert_eq(read(quitter, &(char){ 0 }, 1), 1);
	close(quitter);
	assert_contains(CURL("-i", format("%.*s/t.json", (int)(path - url), url))->out.text,
			" 404 ");
	assert_contains(CURL("-id", "x", url)->out.text, " 405 ");
	assert_contains(CURL("-iX", "OPTIONS", url)->out.text, "Allow-Private-Network: true\r\n");
	assert_contains(CURL("-I", url)->out.text, "Allow-Origin: http://localhost:10000\r\n");
	fetch(server, &size);
	cr_assert_eq(size, 64 << 20);
}

TEST(open, mistakes_are_named)
{
	file_write_text("t.json", TRACE);
	file_write_text("notes.json", "not a trace");
	struct process *first = OPEN("t.json");
	const char *port = strrchr(served_url(first, "serving"), ':') + 1;

	assert_refused(
		CLI("open", "--port", format("%.*s", (int)strcspn(port, "/"), port), "t.json"), 1,
		"(Address already in use): end the other");
	assert_refused(process_finish(OPEN("missing.json")), 1, "missing.json");
	assert_refused(process_finish(OPEN("notes.json")), 1, "notes.json");
	assert_refused(CLI("open"), 2, "no input");
	assert_refused(CLI("open", "--port", "70000", "t.json"), 2, "--port takes");
	assert_refused(CLI("open", "--ui", "perfetto", "t.json"), 2, "--ui takes a URL");
	process_signal(first, SIGTERM);
	process_expect(first, 128 + SIGTERM);
}
