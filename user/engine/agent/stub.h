/* Machine code: the stub that takes a site's values to the agent, and the patch that leads there.
 */
#pragma once

#include <elf.h>

#include "engine/agent/guest.h"
#include "sites/site.h"

#define STUB_MAX_SIZE 1024

/* Addresses in the guest. */
struct stub {
	uint64_t address;
	uint64_t site;	     /* its nop */
	uint64_t descriptor; /* its agent_site */
	uint64_t block;
	enum agent_role role;
	const struct site_value *values;
	size_t value_count;
	const uint8_t *types;
	/* If not NULL, the stub may be larger in order to be faster. */
	const struct agent_state *state;
};

struct instruction_set {
	/* The registers of a call's first two arguments, as operands number them. */
	uint8_t arguments[2];
	/* Returns the code's size. */
	size_t (*write)(uint8_t to[static STUB_MAX_SIZE], const struct stub *stub);
	/*
	 * Makes the site jump to its stub, or be a nop again, while threads may be running it.
	 * Returns whether that is a change. Fails with EBUSY if something else has changed the
	 * site, and EACCES if code cannot be written.
	 */
	int (*patch)(const struct guest *guest, const struct stub *stub, bool is_on);
};

extern const struct instruction_set x86_instructions, arm64_instructions;

static inline const struct instruction_set *instruction_set_of(const struct guest *guest)
{
	return guest->state.machine == EM_X86_64 ? &x86_instructions : &arm64_instructions;
}
