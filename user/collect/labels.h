/* Tells the stream where a process runs: its cgroup and, if that names one, its container. */
#pragma once

#include <sys/types.h>

#include "collect/spool.h"

/* Nothing is said of a process that has gone, or that is in the root cgroup. */
void labels_send(struct spool *spool, pid_t pid);
