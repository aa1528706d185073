#include "engine/agent/guest.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>

#include "sites/mappings.h"
#include "support/cleanup.h"
#include "support/clock.h"
#include "support/thread.h"

/* Another collector may have been stopped with the lock. */
#define LOCK_TRIES 1000

bool guest_read(const struct guest *guest, uint64_t address, void *to, size_t size)
{
	return pread(guest->fd, to, size, (off_t)address) == (ssize_t)size;
}

bool guest_write(const struct guest *guest, uint64_t address, const void *from, size_t size)
{
	return pwrite(guest->fd, from, size, (off_t)address) == (ssize_t)size;
}

bool guest_update(struct guest *guest)
{
	struct agent_state state;

	if (!guest_read(guest, guest->address, &state, sizeof(state)) ||
	    state.magic != AGENT_MAGIC || state.module_count > AGENT_MAX_MODULES)
		return false;
	guest->state = state;
	return true;
}

/* A main thread that has exited has no memory, so then it takes another thread's. */
static int memory_open(pid_t pid, pid_t *tid)
{
	struct mappings mappings;
	char path[PROC_PATH_SIZE], byte;
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/exe", *tid = pid);
	if (readlink(path, &byte, 1) < 0 && mappings_read(&mappings, pid, NULL) == 0) {
		*tid = mappings.tid;
		mappings_free(&mappings);
	}
	snprintf(path, sizeof(path), "/proc/%d/mem", *tid);
	fd = open(path, O_RDWR | O_CLOEXEC);
	return fd >= 0 ? fd : errno == ENOENT ? -ESRCH : -errno;
}

int guest_open(struct guest *guest, pid_t pid, uint64_t address)
{
	pid_t tid;

	*guest = (struct guest){ .fd = memory_open(pid, &tid), .address = address };
	if (guest->fd < 0)
		return guest->fd;
	if (guest_update(guest))
		return 0;
	guest_close(guest);
	return -ENOENT;
}

/* The address of the next mapping that may be an arena, or 0. */
static uint64_t arena_next(FILE *maps)
{
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;

	while (maps && getline(&line, &capacity, maps) > 0) {
		char *rest;
		uint64_t start = strtoull(line, &rest, 16);

		if (strstr(rest, " /SYSV") &&
		    strtoull(rest + 1, NULL, 16) - start == AGENT_ARENA_SIZE)
			return start;
	}
	return 0;
}

bool agent_is_in(pid_t pid)
{
	AUTO_FCLOSE FILE *maps = process_open(pid, "maps");

	return arena_next(maps);
}

/* A process that records others has their arenas too. */
int guest_find(struct guest *guest, pid_t pid)
{
	AUTO_FCLOSE FILE *maps = NULL;
	pid_t tid;

	*guest = (struct guest){ .fd = memory_open(pid, &tid) };
	if (guest->fd < 0)
		return guest->fd;
	maps = process_open(tid, "maps");
	for (uint64_t arena; (arena = arena_next(maps));) {
		uint64_t token;

		if (guest_read(guest, arena + offsetof(struct agent_arena, state), &guest->address,
			       sizeof(guest->address)) &&
		    guest_read(guest, arena + offsetof(struct agent_arena, token), &token,
			       sizeof(token)) &&
		    guest_update(guest) && guest->state.token == token)
			return 0;
	}
	guest_close(guest);
	return -ENOENT;
}

void guest_close(struct guest *guest)
{
	cleanup_fd(&guest->fd);
	guest->fd = -1;
}

static void writing_set(struct guest *guest, bool is_writing)
{
	guest->state.sessions[guest->slot].is_writing = is_writing;
	GUEST_STORE(guest, sessions[guest->slot].is_writing);
}

struct agent_module *guest_enter(struct guest *guest)
{
	AUTO_FREE struct agent_module *modules = NULL;

	for (int i = 0; i < LOCK_TRIES && flock(guest->fd, LOCK_EX | LOCK_NB) < 0; i++)
		thread_sleep(NS_PER_MS);
	writing_set(guest, true);
	if (!guest_update(guest))
		return NULL;
	modules = malloc((guest->state.module_count + 1) * sizeof(*modules));
	return modules && guest_read(guest, guest->state.modules, modules,
				     guest->state.module_count * sizeof(*modules))
		       ? TAKE(modules, NULL)
		       : NULL;
}

void guest_leave(struct guest *guest)
{
	writing_set(guest, false);
	flock(guest->fd, LOCK_UN);
}
