/* Picks the command. */
#include <locale.h>
#include <stdio.h>
#include <string.h>

#include "command.h"
#include "message.h"

static const struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *summary;
} commands[] = {
	{ "record", record_main, "trace a command or running processes" },
	{ "list", list_main, "show the probe sites of a file or a process" },
	{ "ctl", ctl_main, "change a session while it records" },
	{ "convert", convert_main, "convert, merge, cut or repair traces" },
	{ "report", report_main, "summarise a trace in the terminal" },
	{ "top", top_main, "watch the spans of a command or running processes, live" },
	{ "open", open_main, "show a trace in Perfetto's UI" },
	{ "agent", agent_main, "print the path of the agent, for LD_PRELOAD" },
	{ "doctor", doctor_main, "check that this machine can trace" },
	{ 0 },
};

static void print_help(void)
{
	puts("Usage: traceprobe COMMAND [options]\n\nCommands:");
	for (const struct command *command = commands; command->name; command++)
		printf("  %-9s %s\n", command->name, command->summary);
	puts("\nExamples:\n"
	     "  traceprobe list ./server\n"
	     "  traceprobe record -o trace.json -- ./server\n"
	     "  traceprobe record -c http -d 10s -p 1234\n"
	     "  traceprobe report trace.json\n"
	     "\n\"traceprobe COMMAND --help\" has the options; \"traceprobe --version\" the version.");
}

int main(int argc, char **argv)
{
	/* Traces are UTF-8 whatever the user's locale, and a message is one write. */
	setlocale(LC_CTYPE, "C.UTF-8");
	setvbuf(stderr, NULL, _IOLBF, 0);
	if (argc < 2)
		return message_usage("", "no command given");
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
		print_help();
		return message_finish_stdout();
	}
	if (!strcmp(argv[1], "--version")) {
		puts("traceprobe " TRACEPROBE_VERSION);
		return message_finish_stdout();
	}
	for (const struct command *command = commands; command->name; command++)
		if (!strcmp(argv[1], command->name))
			return command->run(argc - 1, argv + 1);
	return message_usage("", "unknown command \"%s\"", argv[1]);
}
