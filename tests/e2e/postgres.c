#include "postgres.h"

#include <glob.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define NOBODY 65534
/* The server refuses to run as root. */
#define AS_NOBODY "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"

const char *postgres_tool(const char *name)
{
	const char *path = format("/usr/lib/postgresql/*/bin/%s", name);
	glob_t found;

	if (glob(path, 0, NULL, &found) == 0)
		path = format("%s", found.gl_pathv[found.gl_pathc - 1]);
	globfree(&found);
	require_program(path);
	return path;
}

/* It runs a copy of the program, so that no other server meets our probes. */
struct process *postgres_start(void)
{
	const char *folder = scratch_path("data"), *initdb = postgres_tool("initdb");
	struct process *server;

	require_privileges();
	cr_assert(!mkdir(folder, 0700) && !chown(folder, NOBODY, NOBODY));
	process_expect(RUN(AS_NOBODY, initdb, "--no-sync", "--no-locale", "--auth=trust",
			   "--username=postgres", folder),
		       0);
	file_copy(postgres_tool("postgres"), "postgres");
	server = START(AS_NOBODY, "./postgres", "-D", folder, "-k", folder, "-p", "5432", "-c",
		       "listen_addresses=", "-c", "fsync=off", "-c", "autovacuum=off", "-c",
		       "jit=off");
	process_await_error(server, "ready to accept connections");
	setenv("PGHOST", folder, 1);
	setenv("PGPORT", "5432", 1);
	setenv("PGUSER", "postgres", 1);
	setenv("PGDATABASE", "postgres", 1);
	return server;
}

/* Its children have sessions of their own, and it has shared memory to remove. */
void postgres_stop(struct process *server)
{
	process_signal(server, SIGINT);
	process_expect(server, 0);
}
