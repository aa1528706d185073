/* The commands. Each takes its own name as argv[0], and returns the exit status. */
#pragma once

enum {
	EXIT_USAGE = 2,
	EXIT_NOT_EXECUTABLE = 126,
	EXIT_NOT_FOUND = 127
};

int record_main(int argc, char **argv);
int list_main(int argc, char **argv);
int ctl_main(int argc, char **argv);
int convert_main(int argc, char **argv);
int report_main(int argc, char **argv);
int agent_main(int argc, char **argv);
int top_main(int argc, char **argv);
int open_main(int argc, char **argv);
int doctor_main(int argc, char **argv);
