/* The arguments of system calls. */
#include "stack_text.h"

static void assert_call(const struct trace *trace, const char *name, const char *args)
{
	assert_args(trace_only(trace, "X", name), args);
}

static void assert_file_calls(const struct trace *trace, const struct process *target)
{
	const char *folder = scratch_path("a folder");
	const char *long_path = event_arg_text(trace_only(trace, "X", "truncate"), "path");

	assert_call(
		trace, "pwrite64",
		format("{'fd':10,'target':'%s/data','size':12,'offset':5,'result':12}", folder));
	assert_call(trace, "writev", "{'fd':12,'target':'pipe','size':12,'result':12}");
	assert_call(trace, "fstat", "{'fd':13,'target':'eventfd','result':0}");
	assert_text(event_arg_text(trace_only(trace, "X", "fchmod"), "target"),
		    format("/proc/%s/stat", target->id));
	assert_call(trace, "fsync", "{'fd':99,'result':-9,'errno':'EBADF'}");
	assert_call(
		trace, "renameat2",
		format("{'fd':11,'target':'%s','path':'old','new_path':'new','result':-2,'errno':'ENOENT'}",
		       folder));
	assert_call(trace, "chdir", "{'path':'paged/out','result':-2,'errno':'ENOENT'}");
	assert_call(trace, "chroot", "{'path':'<unreadable>','result':-14,'errno':'EFAULT'}");
	assert_text(long_path + strspn(long_path, "x"), "…");
	cr_assert_eq(strspn(long_path, "x"), 1024);
}

TEST(call_arguments, name_the_files_and_peers_of_descriptors_opened_before_the_attach)
{
	struct process *target = puppet_start(FIXTURE("descriptors.c", DIRECT));
	const char *server = format("127.0.0.1:%s", process_read_line(target));
	const char *client = format("127.0.0.1:%s", process_read_line(target));
	const char *udp = format("127.0.0.1:%s", process_read_line(target));
	struct process *recorder =
		RECORD_START("-c", "kernel.syscall", "-p", target->id, "-o", "t.json");
	struct trace *trace;
	json_t *accept;

	process_ask(target, "");
	trace = record_stop(recorder, "t.json");
	assert_file_calls(trace, target);
	assert_call(
		trace, "connect",
		format("{'fd':15,'target':'tcp %s','address':'%s','result':0}", client, server));
	accept = trace_only(trace, "X", "accept4");
	assert_text(event_arg_text(accept, "target"), format("tcp %s", server));
	assert_text(event_arg_text(accept, "address"), client);
	assert_call(
		trace, "sendfile",
		format("{'fd':15,'target':'tcp %s','from_fd':10,'from':'%s','size':4,'result':4}",
		       server, scratch_path("a folder/data")));
	assert_call(trace, "listen", "{'fd':16,'target':'unix socket','result':0}");
	for (int i = 0; i < 2; i++)
		assert_call(trace, i ? "recvfrom" : "sendto",
			    format("{'fd':17,'target':'udp %s','size':1,'address':'%s','result':1}",
				   udp, udp));
	assert_call(trace, "ppoll",
		    format("{'fd':17,'target':'udp %s','timeout_ns':1000,'result':0}", udp));
	assert_call(trace, "kill", format("{'pid':%s,'signal':18,'result':0}", target->id));
	cr_assert_eq(text_count(file_read("t.json", NULL), "private"), 0);
}
