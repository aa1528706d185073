/* Bad input gets one clear line and the right status, and nothing is lost or harmed. */
#include <elf.h>

#include "harness.h"

/* The output that was named must keep what it held. */
#define ASSERT_RECORD_REFUSES(status, part, ...) \
	do { \
		file_write_text("t.json", "precious"); \
		assert_refused(CLI("record", "-o", "t.json", __VA_ARGS__), status, part); \
		assert_text(file_read("t.json", NULL), "precious"); \
	} while (0)

TEST(bad_input, no_such_process)
{
	ASSERT_RECORD_REFUSES(1, "4194303", "-p", "4194303");
	assert_refused(CLI("list", "-p", "4194303"), 1, "4194303");
}

TEST(bad_input, no_such_command)
{
	ASSERT_RECORD_REFUSES(127, "no-such-command", "--", "no-such-command");
	ASSERT_RECORD_REFUSES(127, "./absent", "--", "./absent");
}

TEST(bad_input, a_command_that_is_not_executable)
{
	file_write_text("notes", "text\n");
	ASSERT_RECORD_REFUSES(126, "./notes", "--", "./notes");
}

TEST(bad_input, wrong_usage)
{
	ASSERT_RECORD_REFUSES(2, "a b", "-c", "a b", "--", "true");
	ASSERT_RECORD_REFUSES(2, "12Q", "--buffer-size", "12Q", "--", "true");
	ASSERT_RECORD_REFUSES(2, "-1", "--max-string=-1", "--", "true");
	ASSERT_RECORD_REFUSES(2, "soon", "-d", "soon", "--", "true");
	ASSERT_RECORD_REFUSES(2, "12x", "-p", "12x");
	ASSERT_RECORD_REFUSES(2, "--colour", "--colour", "--", "true");
	ASSERT_RECORD_REFUSES(2, "-p", "-c", "app");
	assert_refused(CLI("recrod"), 2, "recrod");
}

TEST(bad_input, a_wrong_limit_for_holds)
{
	require_bpf();
	for (const char *const *wait = ARGV("soon", "11s"); *wait; wait++) {
		setenv("TRACEPROBE_MAX_WAIT", *wait, 1);
		ASSERT_RECORD_REFUSES(2, *wait, "--", "true");
	}
}

TEST(bad_input, an_output_that_cannot_be_written_stops_the_command_from_running)
{
	ASSERT_RECORD_REFUSES(1, "absent/t.json", "-o", "absent/t.json", "--", "touch", "ran");
	cr_assert_not(file_exists("ran"));
}

TEST(bad_input, the_status_is_the_commands_own)
{
	process_expect(CLI("record", "-o", "t.json", "--", "sh", "-c", "exit 42"), 42);
	assert_totals(trace_load("t.json"), 0, 0);
	process_expect(CLI("record", "-o", "t.json", "--", "sh", "-c", "kill -USR1 $$"),
		       128 + SIGUSR1);
}

TEST(bad_input, a_file_that_is_no_whole_elf)
{
	size_t size;
	char *image = file_read(FIXTURE("puppet.c", DIRECT), &size);

	file_write("empty", "", 0);
	file_write_text("script", "#!/bin/sh\n");
	file_write("header", image, 40);
	file_write("half", image, size / 2);
	((Elf64_Ehdr *)image)->e_shoff = UINT64_MAX - 8;
	file_write("corrupt", image, size);
	for (const char *const *name = ARGV("absent", "empty", "script", "header", "half",
					    "corrupt", "/dev/null", "/tmp");
	     *name; name++)
		assert_refused(CLI("list", *name), 1, *name);
}

TEST(bad_input, a_file_with_no_probes)
{
	const char *program = FIXTURE("host.c", DIRECT);

	assert_refused(CLI("list", program), 1, "no probes");
}

/* Moves the site of each of our notes. Its address is the first field after the owner's name. */
static void shift_notes(const char *path, int64_t distance)
{
	const char header[] = "\2\0\0\0traceprobe\0";
	size_t size, count = 0;
	char *image = file_read(path, &size), *at = image;

	for (; (at = memmem(at, size - (size_t)(at - image), header, sizeof(header))); count++) {
		int64_t address;

		at += sizeof(header);
		memcpy(&address, at, sizeof(address));
		address += distance;
		memcpy(at, &address, sizeof(address));
	}
	cr_assert_gt(count, 0);
	file_write(path, image, size);
}

LANE_TEST(bad_input, a_wrong_note_is_never_attached_to)
{
	const char *program = FIXTURE("pairs.c", lane);
	const int64_t distances[] = { 3, -2, INT64_C(1) << 40 };

	for (size_t i = 0; i < 3; i++) {
		file_copy(program, "wrong");
		shift_notes("wrong", distances[i]);
		assert_totals(RECORD("--", "./wrong"), 0, 0);
	}
}
