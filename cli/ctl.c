/* traceprobe ctl: sends one request to a named session, and prints the reply. */
#include <errno.h>
#include <linux/capability.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "command.h"
#include "control/protocol.h"
#include "message.h"
#include "must.h"
#include "option.h"
#include "quote.h"

#define PATIENCE_MS 3000

static const char help[] =
	"Usage: traceprobe ctl NAME ACTION\n"
	"Changes the session that was started with \"record --name NAME\", and returns once the change\n"
	"is in force.\n"
	"\n"
	"  add FILTER       record these categories too; prints a token\n"
	"  remove TOKEN     take back that one \"add\"\n"
	"  set FILTER       replace the filter that the session started with\n"
	"  pause, resume    switch recording off and on, whatever the categories\n"
	"  status [--json]  show filters, tokens, targets and counts\n"
	"  rotate           start the next file\n"
	"  snapshot         write the flight recorder's window\n"
	"  stop             end the session, and wait until its outputs are complete\n"
	"\n"
	"Examples:\n"
	"  token=$(traceprobe ctl web add 'db.*')\n"
	"  traceprobe ctl web remove \"$token\"\n"
	"  traceprobe ctl web status\n";

static const struct action {
	const char *name;
	const char *argument; /* NULL if it takes none */
} actions[] = {
	{ "add", "FILTER" }, { "remove", "TOKEN" },
	{ "set", "FILTER" }, { "pause", NULL },
	{ "resume", NULL },  { "status", NULL },
	{ "rotate", NULL },  { "snapshot", NULL },
	{ "stop", NULL },    { 0 },
};

/* A process that could not load BPF programs here is only pretending to be a session. */
static bool may_trace(pid_t pid)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, pid };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };
	struct stat ours, theirs;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/ns/user", pid);
	return stat("/proc/self/ns/user", &ours) == 0 && stat(path, &theirs) == 0 &&
	       ours.st_ino == theirs.st_ino && syscall(SYS_capget, &header, sets) == 0 &&
	       ((sets[CAP_TO_INDEX(CAP_BPF)].permitted & CAP_TO_MASK(CAP_BPF)) ||
		(sets[CAP_TO_INDEX(CAP_SYS_ADMIN)].permitted & CAP_TO_MASK(CAP_SYS_ADMIN)));
}

static bool connect_to(int fd, const char *name, const struct control_address *address)
{
	struct ucred peer;

	if (connect(fd, (const struct sockaddr *)&address->address, address->size) < 0 ||
	    !control_peer(fd, &peer)) {
		if (errno == ECONNREFUSED)
			message_print(
				"no session is named \"%s\": start one with \"record --name\"",
				name);
		else
			message_print("cannot reach the session \"%s\": %m", name);
		return false;
	}
	if (peer.uid == 0 || peer.uid == geteuid() || (geteuid() == 0 && may_trace(peer.pid)))
		return true;
	message_print(
		"the name \"%s\" is held by pid %d of user %u, which is not a session of yours",
		name, peer.pid, peer.uid);
	return false;
}

static size_t receive(void *buffer, size_t size, void *fd)
{
	return (size_t)recv(*(int *)fd, buffer, size, 0);
}

static json_t *exchange(int fd, const char *name, const char *action, const char *argument)
{
	json_t *request = must_have(
		json_pack("{ssso}", "action", action, "argument", quote_for_json(argument)));
	char *text = must_have(json_dumps(request, JSON_COMPACT)),
	     *line = must_format("%s\n", text);

	/* Even if this fails, a refusal may be waiting to be read. */
	send(fd, line, strlen(line), MSG_NOSIGNAL);
	free(line);
	free(text);
	json_decref(request);
	if (poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, PATIENCE_MS) == 0)
		message_print("waiting for the session \"%s\" to answer", name);
	return json_load_callback(receive, &fd, JSON_DISABLE_EOF_CHECK, NULL);
}

static long long number_in(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

static void print_member(const char *before, const json_t *object, const char *key)
{
	const json_t *text = json_object_get(object, key);

	fputs(before, stdout);
	quote_for_terminal(stdout, json_string_value(text), json_string_length(text));
}

static void print_status(const json_t *status)
{
	const json_t *item;
	size_t i;

	print_member("state    ", status, "state");
	print_member("\nfilter   ", status, "filter");
	json_array_foreach(json_object_get(status, "subscriptions"), i, item) {
		printf("\ntoken %-2lld", number_in(item, "token"));
		print_member(" ", item, "filter");
	}
	fputs("\ntargets ", stdout);
	json_array_foreach(json_object_get(status, "pids"), i, item)
		printf(" %lld", json_integer_value(item));
	printf("\nsites    %lld\nevents   %lld\nlost     %lld", number_in(status, "sites"),
	       number_in(status, "events"), number_in(status, "lost"));
	json_array_foreach(json_object_get(status, "outputs"), i, item) {
		print_member("\noutput   ", item, "path");
		print_member(" (", item, "format");
		printf("): %lld events, %lld lost", number_in(item, "events"),
		       number_in(item, "lost"));
		if (json_is_string(json_object_get(item, "error")))
			print_member("; ", item, "error");
	}
	putchar('\n');
}

static int print_reply(const json_t *reply, bool as_json)
{
	const json_t *result = json_object_get(reply, "result"), *message;
	size_t i;

	json_array_foreach(json_object_get(reply, "messages"), i, message)
		message_print("%s", json_string_value(message) ?: "");
	if (json_is_object(result) && !as_json) {
		print_status(result);
	} else if (result && !json_is_null(result)) {
		json_dumpf(result, stdout, JSON_COMPACT | JSON_ENCODE_ANY);
		putchar('\n');
	}
	return (int)number_in(reply, "status") ?: message_finish_stdout();
}

static int ask(const char *name, const char *action, const char *argument, bool as_json)
{
	struct control_address address;
	int fd, status = EXIT_FAILURE;

	if (!control_address_of(name, &address))
		return EXIT_USAGE;
	fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (fd < 0) {
		message_print("cannot make a socket: %m");
		return EXIT_FAILURE;
	}
	if (connect_to(fd, name, &address)) {
		json_t *reply = exchange(fd, name, action, argument);

		if (reply)
			status = print_reply(reply, as_json);
		else
			message_print("the session \"%s\" ended before it answered", name);
		json_decref(reply);
	}
	close(fd);
	return status;
}

static bool asks_for_help(int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		if (!strcmp(argv[i], "--help") || (i < 3 && !strcmp(argv[i], "-h")))
			return true;
	return false;
}

/* No getopt here: a filter such as "-http.tls" is not an option. */
int ctl_main(int argc, char **argv)
{
	const struct action *action = actions;
	char **rest = argv + 3;
	bool as_json;

	if (asks_for_help(argc, argv))
		return option_show_help(help);
	if (argc < 3)
		return message_usage("ctl", "give a session's name and an action");
	while (action->name && strcmp(action->name, argv[2]) != 0)
		action++;
	if (!action->name)
		return message_usage("ctl", "unknown action \"%s\"", argv[2]);
	as_json = *rest && !strcmp(*rest, "--json") && !strcmp(action->name, "status");
	if (as_json || (*rest && !strcmp(*rest, "--")))
		rest++;
	if (action->argument && (!rest[0] || rest[1]))
		return message_usage("ctl", "%s takes one %s", action->name, action->argument);
	if (!action->argument && *rest)
		return message_usage("ctl", "%s does not take \"%s\"", action->name, *rest);
	return ask(argv[1], action->name, *rest ?: "", as_json);
}
