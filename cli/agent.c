/* traceprobe agent: prints the path of the agent's library. */
#include <getopt.h>
#include <limits.h>
#include <stdio.h>

#include <traceprobe/agent.h>

#include "command.h"
#include "message.h"
#include "option.h"

static const char help[] =
	"Usage: traceprobe agent\n"
	"\n"
	"Prints the path of the agent's library. A process that has it loaded can be recorded by its own\n"
	"user, with no privileges. A command that record launches gets it by itself.\n"
	"\n"
	"Options:\n"
	"  -h, --help  show this help\n"
	"\n"
	"Examples:\n"
	"  LD_PRELOAD=$(traceprobe agent) ./server\n";

int agent_main(int argc, char **argv)
{
	static const struct option options[] = { { "help", no_argument, NULL, 'h' }, { 0 } };
	const int option = getopt_long(argc, argv, ":h", options, NULL);
	struct traceprobe_error error;
	char path[PATH_MAX];

	if (option == 'h')
		return option_show_help(help);
	if (option != -1)
		return option_refuse(option, argv);
	if (optind < argc)
		return message_usage("agent", "agent takes no argument, and got \"%s\"",
				     argv[optind]);
	if (traceprobe_agent_path(path, sizeof(path), &error) < 0)
		return message_failure(&error);
	puts(path);
	return message_finish_stdout();
}
