/*
 * docs/fleet.md with real servers. They run in a network of the test's own, to which each of three
 * hosts, a network and a UTS namespace, has a link.
 */
#include <sched.h>
#include <stdlib.h>

#include "harness.h"

#define HOSTS 3
#define ROUND 40
#define HITS_EACH 5

static const char *example(const char *name)
{
	return file_read(source_path(format("docs/examples/fleet/%s", name)), NULL);
}

static void enter_own_network(void)
{
	require_privileges();
	require_program("ip");
	require_program("curl");
	cr_assert_eq(unshare(CLONE_NEWNET), 0);
	process_expect(RUN("ip", "link", "set", "lo", "up"), 0);
	setenv("no_proxy", "*", 1);
}

static void await_port(int port)
{
	for (uint64_t deadline = 0;
	     RUN("curl", "-s", format("http://127.0.0.1:%d/", port))->status;)
		test_retry(&deadline, "a server");
}

static const char *query(int shard, const char *text)
{
	const struct process *curl = RUN("curl", "-sS", "--fail-with-body", "--data-binary", text,
					 format("http://127.0.0.1:812%d/", shard));

	cr_assert_eq(curl->status, 0, "%s: %s", text, curl->out.text);
	return curl->out.text;
}

static struct process *shard_start(int shard)
{
	const char *path = format("shard%d.xml", shard),
		   *replica = "<shard><replica><host>127.0.0.1</host><port>900";
	struct process *server;

	file_write_text(
		"users.xml",
		"<yandex><profiles><default/></profiles><quotas><default/></quotas><users><default><password/>"
		"<networks><ip>::/0</ip></networks><profile>default</profile><quota>default</quota></default></users></yandex>");
	file_write_text(
		path,
		format("<yandex><logger><log>%s.log</log></logger><listen_host>0.0.0.0</listen_host><http_port>812%d</http_port><tcp_port>900%d</tcp_port>"
		       "<path>%s/</path><users_config>users.xml</users_config><mark_cache_size>5368709120</mark_cache_size>"
		       "<remote_servers><traces>%s1</port></replica></shard>%s2</port></replica></shard></traces></remote_servers></yandex>",
		       path, shard, shard, scratch_path(format("shard%d", shard)), replica,
		       replica));
	server = START("clickhouse-server", format("--config-file=%s", scratch_path(path)));
	await_port(8120 + shard);
	return server;
}

static void tables_create(int shard)
{
	char *rest = (char *)example("tables.sql");

	for (const char *statement; (statement = strsep(&rest, ";")) && rest;)
		query(shard, statement);
}

#define TMUX(...) process_expect(RUN("tmux", "-S", "tmux", __VA_ARGS__), 0)

/* otel-tui is the Collector's receiver with a screen. It would outlive tmux, which the test ends.
 */
static void collector_start(void)
{
	START("tmux", "-S", "tmux", "-f", "/dev/null", "-D");
	for (uint64_t deadline = 0; !file_exists("tmux");)
		test_retry(&deadline, "tmux");
	TMUX("new-session", "-d", "-x", "220", "-y", "60",
	     "exec setpriv --pdeathsig KILL otel-tui --disable-internal-metrics");
	await_port(4318);
}

static const char *screen_await(const char *part)
{
	const char *screen;

	for (uint64_t deadline = 0; !strstr(screen = TMUX("capture-pane", "-p")->out.text, part);)
		test_retry(&deadline, format("%s in\n%s", part, screen));
	return screen;
}

static const char *rows_url(int host)
{
	return format("http://10.99.%d.1:8121/", host);
}

static const char *otlp_url(int host)
{
	return format("http://10.99.%d.1:4318", host);
}

static struct process *host_start(int host, const char *program)
{
	const char *script =
		"hostname host$0 && ip link add out type veth peer name link$0 netns $PPID &&\n"
		"ip address add 10.99.$0.2/24 dev out && ip link set out up && exec \"$@\"";
	struct process *recorder = record_await(
		START("unshare", "-nu", "sh", "-c", script, format("%d", host), cli_path(),
		      "record", "-c", "app,net", "--service", format("service%d", host), "--format",
		      "otlp", "-o", otlp_url(host), "--format", "rows", "-o",
		      format("%s?insert_distributed_sync=1", rows_url(host)), "--", program));

	process_expect(RUN("ip", "address", "add", format("10.99.%d.1/24", host), "dev",
			   format("link%d", host)),
		       0);
	process_expect(RUN("ip", "link", "set", format("link%d", host), "up"), 0);
	return recorder;
}

/* Sends requests through all the hosts, and gives the last one's trace id. */
static const char *send_requests(struct process **hosts, int count)
{
	const char *header = "";

	while (count--) {
		header = "none";
		for (int i = 0; i < HOSTS; i++)
			header = process_ask(hosts[i], header);
	}
	return format("%.32s", header + strlen("00-"));
}

static void assert_one_tree(const char *trace_id)
{
	const char *sql = example("trace.sql"), *place = strstr(sql, "'TRACE_ID'");
	json_t *rows = json_object_get(
		json_parse(query(2, format("%.*s'%s'%s FORMAT JSON", (int)(place - sql), sql,
					   trace_id, place + strlen("'TRACE_ID'")))),
		"data");
	const char *parent = "", *shape = "";
	json_t *row;
	size_t index;

	json_array_foreach(rows, index, row) {
		assert_text(event_text(row, "parent_id"), parent);
		parent = *event_text(row, "span_id") ? event_text(row, "span_id") : parent;
		shape = format("%s%s:%s ", shape, event_text(row, "host"), event_text(row, "name"));
	}
	assert_text(
		shape,
		"host0:serve host0:parsed host0:call host1:serve host1:parsed host1:call host2:serve host2:parsed host2:call ");
}

TEST(fleet, three_hosts_reach_the_collector_and_two_shards_of_which_one_is_killed)
{
	struct process *hosts[HOSTS], *second;
	const char *programs[HOSTS], *trace_id, *answer;

	for (int i = 0; i < HOSTS; i++)
		programs[i] =
			FIXTURE("hop.c", i % 2 ? DIRECT : BUFFERED, .name = format("hop%d", i));
	for (const char *const *name = ARGV("clickhouse-server", "otel-tui", "tmux"); *name; name++)
		require_program(*name);
	enter_own_network();
	shard_start(1);
	second = shard_start(2);
	tables_create(1);
	tables_create(2);
	collector_start();
	for (int i = 0; i < HOSTS; i++)
		hosts[i] = host_start(i, programs[i]);

	send_requests(hosts, ROUND);
	for (uint64_t deadline = 0; strtol(query(1, "SELECT count() FROM traceprobe FINAL"), NULL,
					   10) < HOSTS * ROUND * 3L;)
		test_retry(&deadline, "the first rows");
	process_signal(second, SIGKILL);
	process_wait(second);
	trace_id = send_requests(hosts, ROUND);
	for (int i = 0; i < HOSTS; i++)
		process_await_error(hosts[i], "takes no events (HTTP 500");
	shard_start(2);
	for (int i = 0; i < HOSTS; i++) {
		process_expect(process_finish(hosts[i]), 0);
		cr_assert_eq(record_totals(hosts[i], rows_url(i)).hits, 2L * ROUND * HITS_EACH);
		cr_assert_eq(record_totals(hosts[i], otlp_url(i)).hits, 2L * ROUND * HITS_EACH);
	}

	assert_text(query(1, "SELECT count() FROM traceprobe FINAL"),
		    format("%d\n", HOSTS * 2 * ROUND * 3));
	for (int shard = 1; shard <= 2; shard++)
		cr_assert_gt(strtol(query(shard, "SELECT count() FROM traceprobe_local"), NULL, 10),
			     0);
	answer = query(1, example("p99.sql"));
	cr_assert_eq(text_count(answer, format("\t%d\t", ROUND)), HOSTS * 2UL, "%s", answer);
	answer = query(1, example("slowest.sql"));
	cr_assert_eq(text_count(answer, "\thost0\tservice0\tserve\t"), 10, "%s", answer);
	assert_one_tree(trace_id);

	screen_await("service0");
	TMUX("send-keys", "Enter");
	answer = screen_await("Toggle folding");
	cr_assert(text_count(answer, "serve") >= HOSTS && text_count(answer, "call") >= HOSTS, "%s",
		  answer);
	TMUX("kill-server");
}

TEST(fleet, duckdb_reads_the_same_rows_from_a_file)
{
	const char *hop = FIXTURE("hop.c", BUFFERED), *answer;
	struct process *recorder;

	require_program("duckdb");
	recorder = RECORD_START("-o", "t.rows", "--", hop);
	for (int i = 0; i < 7; i++)
		process_ask(recorder, "none");
	process_expect(process_finish(recorder), 0);
	answer = process_expect(
			 RUN("duckdb", "-csv", "-f", source_path("docs/examples/fleet/duckdb.sql")),
			 0)
			 ->out.text;
	assert_contains(answer, ",/even,4,");
	assert_contains(answer, ",/odd,3,");
}
