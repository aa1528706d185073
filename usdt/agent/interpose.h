/* SPDX-License-Identifier: MIT */
/* The functions of libc that the shared library stands in front of. */
#pragma once

#include "agent.h"

/* clang-format off */
#define INTERPOSED(F) \
	F(__cxa_finalize) F(dlopen) F(execve) F(execvpe) F(fexecve) F(popen) F(posix_spawn) \
	F(posix_spawnp) F(pthread_getcpuclockid) F(pthread_setname_np) F(system) F(vfork)
/* clang-format on */

enum interposed {
#define INTERPOSED_NUMBER(name) NEXT_##name,
	INTERPOSED(INTERPOSED_NUMBER) INTERPOSED_COUNT
};

#pragma GCC visibility push(hidden)

void *agent_next(enum interposed function);
/* The definition that the program would have called. */
#define NEXT(name) ((__typeof__(name) *)agent_next(NEXT_##name))

/* execve or execveat, by its system call. */
long agent_exec_syscall(long number, const long arguments[6]);

#pragma GCC visibility pop
