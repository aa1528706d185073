#include "record/advice.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "message.h"
#include "must.h"
#include "option.h"

static size_t children_count(pid_t pid)
{
	char *pattern = must_format("/proc/%d/task/*/children", pid);
	glob_t lists = { 0 };
	size_t count = 0;

	glob(pattern, GLOB_NOSORT, NULL, &lists);
	for (size_t i = 0; i < lists.gl_pathc; i++) {
		FILE *list = fopen(lists.gl_pathv[i], "re");

		for (int byte; list && (byte = getc(list)) != EOF;)
			count += byte == ' ';
		if (list)
			fclose(list);
	}
	globfree(&lists);
	free(pattern);
	return count;
}

void record_advise(const struct traceprobe_session_options *options,
		   const struct traceprobe_session_status *status)
{
	size_t children = 0;
	char *pids = NULL;

	for (size_t i = 0; i < options->pid_count; i++) {
		char pid[16];

		snprintf(pid, sizeof(pid), "%d", options->pids[i]);
		option_join(&pids, pid);
		children += options->follow ? 0 : children_count(options->pids[i]);
	}
	if (pids && !status->sites && !status->paused && !options->filter && !options->functions)
		message_print(
			"it has no probes that are on by default; to see where its time goes, "
			"run: traceprobe record -c kernel%s -p %s",
			children || options->follow == TRACEPROBE_FOLLOW_ON ? " --follow" : "",
			pids);
	if (children)
		message_print("it has %zu %s, which only --follow would record", children,
			      children == 1 ? "child" : "children");
	free(pids);
}
