#include "named.h"

#include <unistd.h>

const char *session_name(void)
{
	return format("test-%d", getpid());
}

const char *output_of(struct process *process)
{
	return process_expect(process, 0)->out.text;
}
