/* traceprobe convert: its inputs, its output file, and its refusals. */
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "harness.h"

#define SPAN "{\"ph\":\"X\",\"cat\":\"c\",\"name\":\"a\",\"pid\":1,\"tid\":1,\"ts\":1,\"dur\":2}"

/* In the script, "$0" is the CLI. */
static struct process *shell(const char *script)
{
	return RUN("sh", "-c", script, cli_path());
}

static void assert_files(const char *listing)
{
	cr_assert_str_eq(RUN("ls", "-A")->out.text, listing);
}

TEST(convert, pipes_work_at_both_ends)
{
	struct process *run;

	file_write_text("in", "[" SPAN "]");
	run = process_expect(shell("gzip <in | \"$0\" convert - -o - | cat"), 0);
	cr_assert_eq(event_end(trace_only(trace_parse(run->out.text), "X", "a")), 3000);
	cr_assert_str_eq(run->err.text, "traceprobe: wrote standard output: 2 events, 0 lost\n");
	assert_contains(CLI("convert", "in", "-o", "-", "--format", "ndjson")->out.text,
			"\"dur\":2.000,\"args\":{}}\n");
}

TEST(convert, an_empty_tmpdir_is_as_none)
{
	file_copy(source_path("tests/fixtures/version1/capture.tpr"), "t.tpr");
	assert_text(
		process_expect(shell("gzip <t.tpr | TMPDIR= \"$0\" convert - -o -"), 0)->out.text,
		CLI("convert", "t.tpr", "-o", "-")->out.text);
}

TEST(convert, a_torn_trace_is_repaired)
{
	struct process *run;

	file_write_text("torn.json", "{\"traceEvents\":[" SPAN ",{\"ph\":\"X\",\"na");
	process_expect(shell("head -c 4096 /dev/zero >>torn.json"), 0);
	run = process_expect(CLI("convert", "torn.json", "-o", "out.json"), 0);
	assert_contains(run->err.text, "torn.json is cut short");
	cr_assert_eq(trace_count(trace_load("out.json"), "X", NULL), 1);
	cr_assert_eq(event_int(trace_load("out.json")->metadata, "uncertain_gaps"), 1);
}

TEST(convert, a_failure_leaves_the_output_as_it_was)
{
	file_write_text("bad", "nonsense");
	file_write_text("good", "[" SPAN "]");
	file_write_text("out.json", "precious");
	assert_refused(CLI("convert", "good", "bad", "-o", "out.json"), 1, "bad is not a trace");
	assert_refused(shell("ulimit -f 0; exec \"$0\" convert good -o out.json"), 1, "out.json");
	assert_refused(CLI("convert", "bad", "-o", "new.json"), 1, "bad");
	cr_assert_str_eq(file_read("out.json", NULL), "precious");
	assert_files("bad\ngood\nout.json\n");
}

TEST(convert, an_interrupt_leaves_nothing_behind)
{
	struct process *run = CLI_START("convert", "-", "-o", "out.json");
	uint64_t deadline = 0;

	while (!RUN("ls", "-A")->out.size)
		test_retry(&deadline, "the draft");
	process_signal(run, SIGTERM);
	process_expect(process_finish(run), 128 + SIGTERM);
	assert_files("");
}

TEST(convert, a_replaced_file_keeps_its_mode_and_the_link_to_it)
{
	struct stat status;

	file_write_text("in", "[" SPAN "]");
	file_write_text("real.json", "old");
	cr_assert(!chmod("real.json", 0640) && !symlink("real.json", "link.json"));
	process_expect(CLI("convert", "in", "-o", "link.json"), 0);
	cr_assert_eq(trace_count(trace_load("real.json"), "X", "a"), 1);
	cr_assert(!stat("real.json", &status) && (status.st_mode & ACCESSPERMS) == 0640);
}

TEST(convert, what_only_its_owner_may_read_stays_so)
{
	file_write_text("open", "[" SPAN "]");
	file_write_text("private", "[" SPAN "]");
	file_write_text("old.json", "old");
	cr_assert(!chmod("open", 0644) && !chmod("private", 0600) && !chmod("old.json", 0644));
	assert_text(process_expect(shell("umask 022; for o in new.json old.json new.ctf; do "
					 "\"$0\" convert open private -o $o; done; "
					 "\"$0\" convert open -o open.json; "
					 "stat -c %a new.json old.json new.ctf open.json"),
				   0)
			    ->out.text,
		    "600\n600\n700\n644\n");
}

TEST(convert, an_output_that_is_an_input_is_refused_under_any_name)
{
	file_write_text("in.json", "[" SPAN "]");
	cr_assert(!link("in.json", "twin.json"));
	assert_refused(CLI("convert", "in.json", "-o", "./in.json"), 2, "also an input");
	assert_refused(CLI("convert", "in.json", "-o", "twin.json"), 2, "also an input");
	assert_refused(shell("\"$0\" convert - -o - <in.json >>twin.json"), 2, "also an input");
	cr_assert_str_eq(file_read("in.json", NULL), "[" SPAN "]");
}

TEST(convert, bad_requests_name_their_cause)
{
	file_write_text("in", "[" SPAN "]");
	file_write_text("empty", "");
	file_write_text("damaged.gz", "\x1f\x8b is not how gzip goes on");
	assert_refused(CLI("convert", "empty", "-o", "o"), 1, "empty is empty");
	assert_refused(CLI("convert", cli_path(), "-o", "o"), 1, "is not a trace");
	assert_refused(CLI("convert", "damaged.gz", "-o", "o"), 1, "damaged gzip");
	assert_refused(shell("iconv -t UTF-16LE in | \"$0\" convert - -o o"), 1,
		       "UTF-16 with no BOM");
	assert_refused(CLI("convert", "missing", "-o", "o"), 1, "cannot open missing");
	assert_refused(CLI("convert", ".", "-o", "o"), 1, "is a folder");
	assert_refused(CLI("convert", "in", "-o", "no/o"), 1, "cannot write no/o");
	assert_refused(CLI("convert", "in", "-o", "unix:peer"), 2, "only record sends");
	assert_refused(CLI("convert", "in", "-o", "/dev/full"), 1, "No space left");
	assert_refused(CLI("convert", "in", "in", "-o", "o"), 2, "given twice");
	assert_refused(CLI("convert", "in", "-o", "o", "--format", "xml"), 2, "unknown format");
	assert_refused(CLI("convert", "in", "-o", "o", "--from", "2", "--to", "1"), 2, "window");
	assert_refused(CLI("convert", "in", "-o", "o", "--to", "soon"), 2, "soon");
	assert_refused(CLI("convert", "in"), 2, "no output");
	assert_refused(CLI("convert", "-o", "o"), 2, "no input");
	assert_files("damaged.gz\nempty\nin\n");
}

/* The file as editors, Windows and archivers save it again. */
static void assert_variants_agree(const char *path)
{
	static const char *const changes[] = {
		"printf '\\357\\273\\277'; cat in",
		"cat pretty",
		"sed 's/$/\\r/' pretty",
		"printf '\\377\\376'; iconv -f UTF-8 -t UTF-16LE pretty",
		"printf '\\376\\377'; iconv -f UTF-8 -t UTF-16BE in",
		"gzip <in",
		"head -c 999 in | gzip; tail -c +1000 in | gzip",
	};
	const char *expected = process_expect(CLI("convert", path, "-o", "-"), 0)->out.text;

	file_copy(path, "in");
	cr_assert(!json_dump_file(json_parse(file_read(path, NULL)), "pretty", JSON_INDENT(4)));
	for (size_t i = 0; i < sizeof(changes) / sizeof(*changes); i++) {
		struct process *run = shell(format("(%s) | \"$0\" convert - -o -", changes[i]));

		cr_assert(!strcmp(process_expect(run, 0)->out.text, expected), "%s", changes[i]);
	}
	assert_contains(
		process_expect(shell("gzip <in | head -c -200 | \"$0\" convert - -o cut.json"), 0)
			->err.text,
		"is cut short");
	cr_assert_gt(trace_count(trace_load("cut.json"), NULL, NULL), 0);
}

static size_t count_phase(const char *path, const char *phase)
{
	return text_count(file_read(path, NULL), format("\"ph\":\"%s\"", phase));
}

TEST(convert, clangs_time_trace_keeps_every_span)
{
	struct trace *trace;

	require_compiler("clang");
	file_write_text("a.c", "#include <stdio.h>\nint main(void) { return puts(\"é\"); }\n");
	process_expect(RUN("clang", "-ftime-trace", "-ftime-trace-granularity=0", "-c", "a.c"), 0);
	process_expect(CLI("convert", "a.json", "-o", "out.json"), 0);
	trace = trace_load("out.json");
	cr_assert_eq(trace_count(trace, "X", NULL),
		     count_phase("a.json", "X") -
			     text_count(file_read("a.json", NULL), "\"avg ms\""));
	assert_contains(trace_process_name(trace, trace_only(trace, "X", "ExecuteCompiler")),
			"clang");
	assert_variants_agree("a.json");
}

static void run_node(void)
{
	const char *script = "console.time('timer');"
			     "for (let i = 0; i < 50; i++) setImmediate(() => fs.statSync('.'));"
			     "setTimeout(() => console.timeEnd('timer'), 5)";

	require_program("node");
	process_expect(RUN("node", "--trace-events-enabled", "-e", script), 0);
}

TEST(convert, nodes_trace_keeps_every_span)
{
	const char *log = "node_trace.1.log";
	struct trace *trace;

	run_node();
	process_expect(CLI("convert", log, "-o", "out.json"), 0);
	trace = trace_load("out.json");
	cr_assert_eq(trace_count(trace, "X", NULL), count_phase(log, "X") + count_phase(log, "B"));
	cr_assert_eq(trace_count(trace, "b", NULL), count_phase(log, "b"));
	cr_assert_eq(trace_count(trace, "X", "fs.sync.stat"), 50);
	cr_assert_str_eq(trace_thread_name(trace, trace_only(trace, "b", "time::timer")),
			 "JavaScriptMainThread");
	assert_variants_agree(log);
}

TEST(convert, nodes_trace_falls_between_the_recordings_before_and_after_it)
{
	const char *puppet = FIXTURE("puppet.c", DIRECT);
	struct trace *trace;
	int64_t node_ns;

	process_expect(CLI("record", "-o", "before.tpr", "--", puppet, "tick 1"), 0);
	run_node();
	process_expect(CLI("record", "-o", "after.json", "--", puppet, "other 1"), 0);
	process_expect(
		CLI("convert", "after.json", "node_trace.1.log", "before.tpr", "-o", "all.json"),
		0);
	trace = trace_load("all.json");
	node_ns = event_start(trace_only(trace, "b", "time::timer"));
	cr_assert_lt(event_start(trace_only(trace, "I", "tick")), node_ns);
	cr_assert_gt(event_start(trace_only(trace, "I", "other")), node_ns);
}

LANE_TEST(convert, a_capture_gives_the_same_through_a_pipe_gzip_or_json)
{
	const char *puppet = FIXTURE("puppet.c", lane);
	json_t *spans;

	process_expect(CLI("record", "-o", "t.tpr", "--", puppet, "span 300", "tick 2", "begin"),
		       0);
	process_expect(CLI("convert", "t.tpr", "-o", "t.json"), 0);
	spans = trace_select(trace_load("t.json"), "X", NULL);
	cr_assert_eq(json_array_size(spans), 301);
	process_expect(shell("cat t.tpr | \"$0\" convert - -o - | cmp - t.json"), 0);
	process_expect(shell("gzip <t.tpr | \"$0\" convert - -o zipped.json"), 0);
	process_expect(CLI("convert", "t.json", "-o", "again.tpr"), 0);
	process_expect(CLI("convert", "again.tpr", "-o", "again.json"), 0);
	cr_assert(json_equal(trace_select(trace_load("zipped.json"), "X", NULL), spans));
	cr_assert(json_equal(trace_select(trace_load("again.json"), "X", NULL), spans));
	process_expect(CLI("convert", "-c", "app", "t.tpr", "-o", "app.json"), 0);
	assert_totals(trace_load("app.json"), 2, 0);
}

TEST(convert, rotated_parts_join_up)
{
	const char *puppet = FIXTURE("puppet.c", DIRECT);
	struct trace *trace;

	process_expect(CLI("record", "-o", "p{rotation}.tpr", "--rotate-size", "64K", "--", puppet,
			   "tick 30000"),
		       0);
	cr_assert(!access("p3.tpr", F_OK));
	process_expect(shell("\"$0\" convert $(ls -r p*.tpr) -o all.json"), 0);
	trace = trace_load("all.json");
	assert_sequence(trace_select(trace, "I", "tick"), 0, 30000);
	assert_totals(trace, 30000, 0);
}
