/* SPDX-License-Identifier: MIT */
/*
 * While the process is recorded, each program that it runs gets the agent, whatever environment it
 * is given. libc's ways to run one do not call each other through us, so all are here.
 */
#include <errno.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "environment.h"
#include "interpose.h"

#define FORBIDDEN_DIGITS 32

struct needs {
	struct environment_item items[ENVIRONMENT_MOST_ITEMS];
	size_t count;
	char forbidden[FORBIDDEN_DIGITS];
};

static const char *own_path(void)
{
	for (uint32_t i = 0; i < agent.state.module_count; i++)
		if (module_has(&agent.modules[i], (uintptr_t)own_path))
			return (const char *)agent.modules[i].path;
	return "";
}

static void needs_find(struct needs *needs)
{
	needs->count = 0;
	EACH_SLOT(slot)
	if (agent_session_check(slot))
		needs->items[needs->count++] = environment_of_session(&agent.state.sessions[slot]);
	if (needs->count)
		needs->count += environment_of_library(needs->items + needs->count, own_path());
	/* A filter outlives exec, and the next agent cannot read it. */
	for (size_t bit = 0; bit < FORBIDDEN_DIGITS; bit++)
		needs->forbidden[bit] = agent.forbidden >> bit & 1 ? '1' : '0';
	if (agent.forbidden)
		needs->items[needs->count++] =
			(struct environment_item){ AGENT_FORBIDDEN_VARIABLE "=", needs->forbidden,
						   FORBIDDEN_DIGITS, 0 };
}

/* Declares `name`, on the stack because the caller may be a vfork child. */
#define ENVIRONMENT(name, given) \
	struct needs needs; \
	needs_find(&needs); \
	char *room[needs.count ? environment_size(given, needs.items, needs.count) : 1]; \
	char *const *name = \
		needs.count ? environment_extend(room, given, needs.items, needs.count) : (given)

/* So that the session waits for the program, and can tell if it has no agent. 0 is the caller. */
static void exec_announce(long pid, const char *path)
{
	EACH_SLOT(slot)
	if (agent_session_check(slot))
		agent_news_post(slot, AGENT_NEWS_EXEC, (int)(pid ?: SYSCALL(getpid, 0)),
				agent_probe((uintptr_t)path) ? path : "");
}

EXPORTED int execve(const char *path, char *const arguments[], char *const given[])
{
	ENVIRONMENT(environment, given);

	exec_announce(0, path);
	return NEXT(execve)(path, arguments, environment);
}

EXPORTED int execvpe(const char *file, char *const arguments[], char *const given[])
{
	ENVIRONMENT(environment, given);

	exec_announce(0, file);
	return NEXT(execvpe)(file, arguments, environment);
}

EXPORTED int fexecve(int fd, char *const arguments[], char *const given[])
{
	ENVIRONMENT(environment, given);

	exec_announce(0, "");
	return NEXT(fexecve)(fd, arguments, environment);
}

long agent_exec_syscall(long number, const long arguments[6])
{
	const bool is_at = number == SYS_execveat;
	char *const *given = (char *const *)arguments[2 + is_at];
	ENVIRONMENT(environment, given);

	exec_announce(0, (const char *)arguments[is_at]);
	return agent_raw_syscall(number, arguments[0], arguments[1],
				 is_at ? arguments[2] : (long)environment, (long)environment,
				 arguments[4], 0);
}

/* Not every libc declares it. */
EXPORTED int execveat(int folder, const char *path, char *const arguments[], char *const given[],
		      int flags);

int execveat(int folder, const char *path, char *const arguments[], char *const given[], int flags)
{
	return (int)syscall(SYS_execveat, folder, path, arguments, given, flags);
}

EXPORTED int execv(const char *path, char *const arguments[])
{
	return execve(path, arguments, environ);
}

EXPORTED int execvp(const char *file, char *const arguments[])
{
	return execvpe(file, arguments, environ);
}

static int exec_list(__typeof__(execve) *exec, const char *path, const char *first, va_list *list,
		     bool has_environment)
{
	size_t count = 1;
	va_list counting;

	va_copy(counting, *list);
	for (const char *next = first; next; next = va_arg(counting, const char *))
		count++;
	va_end(counting);

	char *arguments[count];

	arguments[0] = (char *)first;
	for (size_t i = 1; i < count; i++)
		arguments[i] = va_arg(*list, char *);
	return exec(path, arguments, has_environment ? va_arg(*list, char *const *) : environ);
}

#define EXEC_LIST(name, exec, has_environment) \
	EXPORTED int name(const char *path, const char *first, ...) \
	{ \
		va_list list; \
		int result; \
\
		va_start(list, first); \
		result = exec_list(exec, path, first, &list, has_environment); \
		va_end(list); \
		return result; \
	}

EXEC_LIST(execl, execve, false)
EXEC_LIST(execle, execve, true)
EXEC_LIST(execlp, execvpe, false)

#define SPAWN(name) \
	EXPORTED int name(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions, \
			  const posix_spawnattr_t *attributes, char *const arguments[], \
			  char *const given[]) \
	{ \
		ENVIRONMENT(environment, given); \
		pid_t child; \
		const int result = \
			NEXT(name)(&child, path, actions, attributes, arguments, environment); \
\
		if (result == 0) \
			exec_announce(child, path); \
		if (result == 0 && pid) \
			*pid = child; \
		return result; \
	}

SPAWN(posix_spawn)
SPAWN(posix_spawnp)

/*
 * system and popen take no environment, so if the process's own has lost what is needed, it gets
 * that back. The old table is left alone, as another thread may be reading it.
 */
static void environment_repair(void)
{
	struct needs needs;
	bool is_whole = true;
	char **room;

	needs_find(&needs);
	for (size_t i = 0; i < needs.count; i++)
		is_whole &= environment_has(environ, &needs.items[i]);
	room = is_whole ? NULL
			: malloc(environment_size(environ, needs.items, needs.count) *
				 sizeof(*room));
	if (room)
		environ = environment_extend(room, environ, needs.items, needs.count);
}

EXPORTED int system(const char *command)
{
	environment_repair();
	return NEXT(system)(command);
}

EXPORTED FILE *popen(const char *command, const char *mode)
{
	environment_repair();
	return NEXT(popen)(command, mode);
}
