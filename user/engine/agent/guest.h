/* The private memory of a process that has the agent. usdt/agent/protocol.h has what is in it. */
#pragma once

#include <agent/protocol.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "support/error.h"

struct guest {
	int fd; /* its memory: this very program's, whatever the process runs later */
	unsigned slot;
	uint64_t address;
	struct agent_state state; /* as last read */
};

/* Gives a negative errno, which is ENOENT if no agent's state is at the address. */
int guest_open(struct guest *guest, pid_t pid, uint64_t address);
/* The same for a process that has not said where its state is. */
int guest_find(struct guest *guest, pid_t pid);
void guest_close(struct guest *guest);

/* Whether the process has an agent's arena, which is quicker to tell. */
bool agent_is_in(pid_t pid);

bool guest_read(const struct guest *guest, uint64_t address, void *to, size_t size);
bool guest_write(const struct guest *guest, uint64_t address, const void *from, size_t size);

/* Reads the state again. False if the program has ended. */
bool guest_update(struct guest *guest);

/* Writes back a member of our copy of the state. */
#define GUEST_STORE(guest, member) \
	guest_write(guest, \
		    (guest)->address + \
			    (uint64_t)((char *)&(guest)->state.member - (char *)&(guest)->state), \
		    &(guest)->state.member, sizeof((guest)->state.member))

/*
 * Keeps other collectors out and the modules loaded, and gives the table of those, which the caller
 * frees. NULL if the program has ended. Either way, guest_leave must follow.
 */
struct agent_module *guest_enter(struct guest *guest);
void guest_leave(struct guest *guest);

static inline uint64_t guest_module_address(const struct guest *guest, size_t index)
{
	return guest->state.modules + index * sizeof(struct agent_module);
}

/* Writes back a member of our copy of that module. */
#define MODULE_STORE(guest, index, module, member) \
	guest_write(guest, \
		    guest_module_address(guest, index) + offsetof(struct agent_module, member), \
		    &(module)->member, sizeof((module)->member))
