/* Claiming an output's place, on a real file system and with no tracing. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "output_rig.h"
#include "series.h"
#include "support/array.h"

static struct stat status_of(const char *path)
{
	struct stat status;

	cr_assert_eq(stat(path, &status), 0, "%s", path);
	return status;
}

TEST(endpoint, an_output_that_never_starts_changes_nothing)
{
	static const char *const targets[] = { "old.json", "new.json", "new.ctf", SERIES };
	struct rig rig = { 0 };

	file_write_text("old.json", "precious");
	for (size_t i = 0; i < COUNT_OF(targets); i++) {
		cr_assert(RIG_OPEN(&rig, targets[i]), "%s", rig.error.message);
		output_free(rig.output);
	}
	cr_assert_str_eq(RUN("ls")->out.text, "old.json\n");
	cr_assert_str_eq(file_read("old.json", NULL), "precious");
}

TEST(endpoint, a_started_output_replaces_the_file_and_is_private)
{
	struct rig rig = { 0 };
	static const char junk[100000] = "x";

	file_write("t.json", junk, sizeof(junk));
	chmod("t.json", 0644);
	RIG_START(&rig, "t.json");
	assert_totals(trace_load("t.json"), 0, 0);
	rig_tick(&rig, 3);
	cr_assert_eq(rig_finish(&rig).events, 3);
	assert_totals(trace_load("t.json"), 3, 0);
	cr_assert_eq(status_of("t.json").st_mode & 0777, 0600);
}

TEST(endpoint, a_series_takes_the_first_free_number)
{
	struct rig rig = { 0 };

	file_write_text("t 41-1.json", "old");
	cr_assert_eq(symlink("nowhere", "t 41-2.json"), 0);
	RIG_START(&rig, "t ${pid}-${rotation}.json");
	rig_finish(&rig);
	cr_assert_str_eq(RUN("ls")->out.text, "t 41-1.json\nt 41-2.json\nt 41-3.json\n");
	cr_assert_str_eq(file_read("t 41-1.json", NULL), "old");
}

TEST(endpoint, a_file_in_use_is_refused_under_any_name_but_a_device_is_shared)
{
	struct rig first = { 0 }, second = { 0 };

	RIG_START(&first, "t.json");
	cr_assert_eq(link("t.json", "alias.json"), 0);
	cr_assert_not(RIG_OPEN(&second, "alias.json"));
	assert_contains(second.error.message, "alias.json is in use");
	rig_finish(&first);
	RIG_START(&first, "/dev/null");
	RIG_START(&second, "/dev/null");
	rig_finish(&first);
	rig_finish(&second);
	cr_assert_eq(second.error.errnum, 0);
}

TEST(endpoint, a_folder_is_replaced_only_if_it_holds_a_trace)
{
	struct rig rig = { 0 };

	for (int round = 0; round < 2; round++) {
		RIG_START(&rig, "t.ctf/");
		rig_tick(&rig, 1);
		cr_assert_eq(rig_finish(&rig).events, 1, "%s", rig.error.message);
	}
	file_write_text("t.ctf/notes", "mine");
	cr_assert_not(RIG_OPEN(&rig, "t.ctf"));
	assert_contains(rig.error.message, "not a trace");
	cr_assert(file_exists("t.ctf/metadata"));
}

TEST(endpoint, bad_options_name_their_cause)
{
	const struct {
		struct traceprobe_output_options options;
		const char *part;
	} cases[] = {
		{ { .target = "" }, "no name" },
		{ { .target = "missing/t.json" }, "make its folder" },
		{ { .target = "missing/" SERIES, .flight_recorder_size = 4096 },
		  "make its folder" },
		{ { .target = "." }, "Is a directory" },
		{ { .target = "-", .format = "ctf" }, "is a folder" },
		{ { .target = "unix:" }, "unix:PATH" },
		{ { .target = "unix:nobody" }, "start the listener" },
		{ { .target = "tcp:127.0.0.1" }, "tcp:HOST:PORT" },
		{ { .target = "tcp::80" }, "tcp:HOST:PORT" },
		{ { .target = "tcp:127.0.0.1:65536" }, "tcp:HOST:PORT" },
		{ { .target = "t.json", .rotate_size = 1 }, "{rotation}" },
		{ { .target = "-", .rotate_time_ns = 1 }, "{rotation}" },
		{ { .target = "t.json", .keep = 1 }, "{rotation}" },
		{ { .target = "t.json", .flight_recorder_size = 4096 }, "{rotation}" },
		{ { .target = SERIES, .flight_recorder_size = 64 }, "at least 4K" },
		{ { .target = SERIES, .flight_recorder_size = 4096, .rotate_size = 1 },
		  "leave out" },
		{ { .target = SERIES, .triggers = ARGV("slow") }, "needs a flight recorder" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct rig rig = { 0 };

		cr_assert_not(rig_open(&rig, &cases[i].options), "%s", cases[i].part);
		assert_contains(rig.error.message, cases[i].part);
	}
	cr_assert_str_eq(RUN("ls")->out.text, "");
}

TEST(endpoint, an_account_has_its_own_rights_and_owns_every_part)
{
	gid_t team = 54322;
	struct account account = {
		.uid = 54321, .gid = 54321, .groups = &team, .group_count = 1, .name = "guest"
	};
	struct rig rig = { .account = &account };

	require_privileges();
	cr_assert(!chmod(".", 0755) && !mkdir("team", 0) && !chown("team", 0, team) &&
		  !chmod("team", 0770));
	file_write_text("secret", "root's");
	cr_assert(!chmod("secret", 0660) && !symlink("../secret", "team/trap.json"));
	cr_assert_not(RIG_OPEN(&rig, "team/trap.json"));
	assert_contains(rig.error.message, "as user guest: Permission denied");

	RIG_START(&rig, "team/{rotation}.ctf");
	output_rotate(rig.output);
	rig_tick(&rig, 1);
	cr_assert_eq(rig_finish(&rig).parts, 2, "%s", rig.error.message);
	cr_assert_eq(status_of("team/2.ctf/metadata").st_uid, account.uid);
	cr_assert_str_eq(
		RUN("find", "team/1.ctf", "team/2.ctf", "!", "-uid", "54321", "-o", "-perm", "/077")
			->out.text,
		"");
	cr_assert_eq(geteuid(), 0);
	cr_assert_not(group_member(team));
	cr_assert_eq(chown("secret", 1, 1), 0, "our own capabilities are back");
}

TEST(endpoint, accounts_are_found_by_name_or_uid)
{
	struct account *root = account_find("root", NULL), *unlisted = account_find("54321", NULL);
	struct traceprobe_error error;

	cr_assert_eq(root->uid, 0);
	cr_assert_geq(root->group_count, 1);
	cr_assert_eq(unlisted->uid, 54321);
	cr_assert_eq(unlisted->group_count, 0);
	cr_assert_null(account_find("4294967295", &error));
	cr_assert_null(account_find("no one", &error));
	assert_contains(error.message, "no user \"no one\"");
	account_free(root);
	account_free(unlisted);
}
