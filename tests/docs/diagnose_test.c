/* docs/diagnose.md, on Debian's own servers. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <linux/magic.h>

#include "postgres.h"
#include "section.h"
#include "user.h"

#define PAGE "docs/diagnose.md"

static struct process *record_begin(const char *placeholder, const struct process *target)
{
	return record_await(shell_start(fill(command(" record "), placeholder, target->id)));
}

static const char *report_after(struct process *recorder)
{
	process_signal(recorder, SIGINT);
	process_expect(recorder, 0);
	return shell(command(" report "));
}

/* From a heading or a line of the report to the next empty line. */
static const char *paragraph(const char *report, const char *start)
{
	assert_contains(report, start);
	report = strstr(report, start);
	return format("%.*s", (int)((strstr(report, "\n\n") ?: strchr(report, '\0')) - report),
		      report);
}

static const char *line_with(const char *text, const char *part)
{
	const char *at;

	assert_contains(text, part);
	for (at = strstr(text, part); at > text && at[-1] != '\n'; at--)
		continue;
	return format("%.*s", (int)strcspn(at, "\n"), at);
}

static void await_success(const char *script)
{
	for (uint64_t deadline = 0; process_finish(shell_start(script))->status;)
		test_retry(&deadline, script);
}

SECTION_TEST(diagnose, a_stall_of_redis_is_blamed_on_keys, PAGE,
	     "A server that stalls now and then")
{
	struct process *server, *recorder;

	require_program("redis-server");
	server = START("redis-server", "--save", "", "--enable-debug-command", "yes");
	await_success("redis-cli debug populate 600000");
	recorder = record_begin("REDIS_PID", server);
	shell("redis-cli -r 200 get key:1; redis-cli keys '*:*:*:*'; redis-cli -r 200 get key:2");
	assert_contains(paragraph(report_after(recorder), "Longest busy stretches"), "keysCommand");
}

SECTION_TEST(diagnose, nginxs_slow_and_missing_files_have_their_peers, PAGE,
	     "Which file was slow or missing")
{
	struct process *master, *recorder;
	const char *report;

	require_program("/usr/sbin/nginx");
	shell("head -c 32M /dev/zero >large.bin; echo hello >index.html");
	save("nginx.conf",
	     "daemon off; user root; worker_processes 2; pid pid; events {}\n"
	     "http { access_log off; output_buffers 1 32m; root .; server { listen 8080; }\n"
	     "  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;\n"
	     "  uwsgi_temp_path .; scgi_temp_path .; }");
	master = START("/usr/sbin/nginx", "-p", scratch_path("."), "-e", "errors", "-c",
		       "nginx.conf");
	await_success("curl -sf 127.0.0.1:8080");
	recorder = record_begin("NGINX_MASTER_PID", master);
	shell("curl -s --local-port 40001 127.0.0.1:8080/large.bin -o /dev/null\n"
	      "curl -s --local-port 40002 127.0.0.1:8080/missing.png");
	report = report_after(recorder);
	assert_contains(line_with(paragraph(report, "Slowest calls"), "large.bin"),
			"127.0.0.1:40001");
	assert_contains(line_with(paragraph(report, "Failed system calls"), "missing.png"),
			"127.0.0.1:40002");
}

SECTION_TEST(diagnose, a_mutex_leads_past_other_waiters_to_the_holders_fsync, PAGE,
	     "Who held the lock")
{
	struct process *server = puppet_start(FIXTURE("waits.c", DIRECT, .name = "server"));
	struct process *recorder;
	struct statfs here;
	const char *request;

	if (statfs(".", &here) == 0 && here.f_type == TMPFS_MAGIC)
		test_skip("fsync does not wait in a tmpfs");
	recorder = record_begin("SERVER_PID", server);
	process_ask(server, "queue");
	request = strstr(paragraph(report_after(recorder), "Slowest spans"), "app request");
	cr_assert_not_null(request);
	assert_contains(request, "span flush");
	assert_contains(request, "fsync");
}

SECTION_TEST(diagnose, a_row_lock_leads_to_the_query_that_held_it, PAGE,
	     "Who held the row in PostgreSQL")
{
	struct process *postmaster = postgres_start(), *holder, *recorder;
	const char *report, *backend;

	shell("psql -X -c 'CREATE TABLE stock AS SELECT 1 AS count'");
	holder = START("psql", "-XAtq");
	backend = process_ask(holder, "SELECT pg_backend_pid();");
	recorder = record_begin("POSTMASTER_PID", postmaster);
	process_ask(holder, "BEGIN; UPDATE stock SET count = 2 RETURNING count;");
	struct process *waiter = START("psql", "-Xc", "UPDATE stock SET count = 3");

	await_success("psql -XAtc 'SELECT 1 FROM pg_locks WHERE NOT granted' | grep -q 1");
	process_ask(holder, "SELECT pg_sleep(0.3); COMMIT; SELECT 1;");
	process_expect(waiter, 0);
	report = strstr(paragraph(report_after(recorder), "Slowest spans"), "count = 3");
	cr_assert_not_null(report);
	assert_contains(report, format("postgres/%s", backend));
	assert_contains(report, "pg_sleep");
	postgres_stop(postmaster);
}

SECTION_TEST(diagnose, a_builds_slowest_command_comes_first, PAGE, "The slowest command of a build")
{
	const char *commands;

	save("quick.c", "int quick;");
	save("Makefile", "all: quick.o slow\nslow:\n\tsh -c 'sleep 0.7; touch \"$$0\"' $@");
	unsetenv("MAKEFLAGS");
	commands = paragraph(shell(block("sh")), "Commands");
	assert_contains(commands, "make -j2");
	assert_contains(commands, "cc -c -o quick.o quick.c");
	assert_contains(commands, "sleep 0.7");
}

SECTION_TEST(diagnose, the_hot_javascript_function_is_named, PAGE, "The hot JavaScript function")
{
	struct process *server, *recorder;
	const char *report;

	require_program("node");
	save("server.js", "function checksum(rounds) {\n"
			  "  let sum = 0;\n"
			  "  for (let i = 0; i < rounds; i++) sum = (sum * 31 + i) | 0;\n"
			  "  return sum;\n"
			  "}\n"
			  "require('http').createServer((_, out) => out.end(`${checksum(1e7)}`))\n"
			  "  .listen(8080, '127.0.0.1', () => console.log('ready'));");
	server = shell_start(format("exec %s", command("node ")));
	process_read_line(server);
	recorder = record_begin("NODE_PID", server);
	shell("curl -s '127.0.0.1:8080/[1-8]'");
	report = report_after(recorder);
	remove(format("/tmp/perf-%s.map", server->id));
	assert_contains(paragraph(report, "Hottest functions"), "checksum");
}

SECTION_TEST(diagnose, a_hung_process_shows_its_call_and_stack, PAGE,
	     "What a hung process is waiting for")
{
	struct process *hung;
	const char *stuck;

	cr_assert_eq(mkfifo("queue", 0600), 0);
	hung = shell_start("exec cat <>queue");
	await_success(format("grep -q pipe /proc/%s/wchan", hung->id));
	stuck = paragraph(shell(fill(block("sh"), "HUNG_PID", hung->id)), "Stuck threads");
	assert_contains(stuck, "read");
	assert_contains(stuck, scratch_path("queue"));
}
