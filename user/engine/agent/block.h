/*
 * A module's block, which the first session to come builds and later ones share. It lists all that
 * a session can switch on, so a slot can be cleared by one who has never read the file.
 *
 * Its sites are the file's direct ones in their order, then the pool's probe, then the registry's.
 * Its semaphores are the anchors' in their order, then the pool's clock, then the registry's.
 */
#pragma once

#include <elf.h>

#include "engine/agent/guest.h"
#include "sites/site.h"

/* Our copy of a block's tables. The caller is inside guest_enter. */
struct block {
	uint64_t address;
	struct agent_block head;
	struct agent_site *sites;
	uint64_t *semaphores;
	uint64_t unpatched_handover; /* the address of the pool's site, if it has been left so */
};

/* A loaded file's address for each of its offsets. */
struct placement {
	uint64_t bias;
	size_t count;
	Elf64_Phdr *headers;
};

bool placement_read(struct placement *placement, const struct guest *guest,
		    const struct agent_module *module);
/* 0 if nothing with those PF_* flags is loaded from there. */
uint64_t placement_find(const struct placement *placement, uint64_t offset, uint32_t flags);

/* Only our own sites are open to every pattern. */
static inline bool site_is_patched(const struct site *site)
{
	return site->access == FILTER_OPEN && site->kind != TRACEPROBE_KIND_ANCHOR &&
	       !(site->flags & TRACEPROBE_SITE_BUFFERED);
}

/* How many of each the file's block has. */
struct agent_block block_measure(const struct object *object);

/*
 * Fails with ENOSPC if there is no room for it, EACCES if code cannot be written, or ESTALE. In the
 * first two cases the guest's spare region serves, where no stub can run.
 */
int block_build(const struct guest *guest, struct agent_module *modules, size_t index,
		const struct object *object, const struct placement *placement);

/* False if the module has none, or has gone. Either way it needs block_free. */
bool block_read(struct block *block, const struct guest *guest, const struct agent_module *module);
void block_free(struct block *block);

/*
 * Gives the guest's slot these keys, and patches each site that some session then records, or with
 * `patches_all` every one. Returns the first failure of a patch. A site that fails is left off, but
 * for the pool's, which keeps its key where code cannot be written.
 */
int block_switch_sites(struct block *block, const struct guest *guest, const uint32_t *keys,
		       bool patches_all);
/*
 * Looks at a few of the sites that are on, from `*next` on, and patches again those that have
 * become nops. False if there were such, or something else has taken one.
 */
bool block_audit(const struct block *block, const struct guest *guest, size_t *next);
void block_switch_semaphores(const struct block *block, const struct guest *guest,
			     const bool *raised);

/* Takes the batches away from a pool's threads, or gives them back. */
bool pool_block(const struct guest *guest, uint64_t pool, bool is_blocked);

/* Switches off all that the guest's slot has on, in every module. The caller is inside guest_enter.
 */
void blocks_clear(const struct guest *guest, struct agent_module *modules);

/* The whole of taking a session out of a process, unless another has its slot by now. */
void guest_release(struct guest *guest, uint32_t stamp);
