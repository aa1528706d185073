#include "engine/agent/block.h"

#include <string.h>

#include "engine/agent/stub.h"
#include "support/cleanup.h"

#define PAGE 4096U
#define AUDITED_SITES 64

static size_t tables_size(const struct agent_block *head)
{
	return head->site_count * sizeof(struct agent_site) +
	       head->semaphore_count * sizeof(uint64_t);
}

bool block_read(struct block *block, const struct guest *guest, const struct agent_module *module)
{
	uint64_t witness;

	*block = (struct block){ .address = module->block };
	if (!module->serial || module->is_closing || !module->block ||
	    !guest_read(guest, module->block, &block->head, sizeof(block->head)) ||
	    tables_size(&block->head) > AGENT_REGION_SIZE ||
	    !guest_read(guest, block->head.witness_address, &witness, sizeof(witness)) ||
	    witness != block->head.witness ||
	    !(block->sites = malloc(tables_size(&block->head) + 1)))
		return false;
	block->semaphores = (uint64_t *)(block->sites + block->head.site_count);
	return guest_read(guest, module->block + sizeof(block->head), block->sites,
			  tables_size(&block->head));
}

void block_free(struct block *block)
{
	free(block->sites);
}

static bool block_is_spare(const struct block *block, const struct guest *guest)
{
	return block->address - guest->state.spare_region < AGENT_SPARE_SIZE;
}

static struct stub stub_of(const struct block *block, const struct agent_site *site)
{
	return (struct stub){ block->address + site->stub, site->address, .role = site->role };
}

static void key_set(struct agent_site *site, const struct guest *guest, uint32_t key)
{
	site->keys[guest->slot] = key;
	site->slots = (site->slots & ~(1U << guest->slot)) | (uint32_t)(key != 0) << guest->slot;
	site->quick_stamp = AGENT_NO_STAMP;
	for (size_t slot = 0; slot < AGENT_SLOTS; slot++)
		if (site->slots == 1U << slot && guest->state.sessions[slot].stamp) {
			site->quick_key = (uint64_t)site->keys[slot] << TRACEPROBE_EVENT_TIME_BITS;
			site->quick_stream = guest->state.streams_offset +
					     (int32_t)(slot * sizeof(struct agent_stream));
			site->quick_stamp = guest->state.sessions[slot].stamp;
		}
}

int block_switch_sites(struct block *block, const struct guest *guest, const uint32_t *keys,
		       bool patches_all)
{
	size_t first = SIZE_MAX, last = 0;
	int failure = 0;

	for (size_t i = 0; i < block->head.site_count; i++) {
		struct agent_site *site = &block->sites[i];
		const struct stub stub = stub_of(block, site);
		const uint32_t key = keys ? keys[i] : 0;
		int result;

		/* A dead collector may have patched a site and not yet given it a key. */
		if (keys && site->keys[guest->slot] == key && !patches_all)
			continue;
		key_set(site, guest, key);
		result = block_is_spare(block, guest)
				 ? -EACCES
				 : instruction_set_of(guest)->patch(guest, &stub,
								    patches_all || site->slots);
		if (result == -EACCES && site->role == AGENT_ROLE_HANDOVER && key) {
			block->unpatched_handover =
				block->address + sizeof(block->head) + i * sizeof(*site);
		} else if (result < 0 && key) {
			key_set(site, guest, 0);
			failure = failure ?: result;
		}
		first = first < i ? first : i;
		last = i;
	}
	/* A hit that meets this halfway is of a category that is off in the stream. */
	if (first <= last &&
	    !guest_write(guest,
			 block->address + sizeof(block->head) + first * sizeof(*block->sites),
			 &block->sites[first], (last + 1 - first) * sizeof(*block->sites)))
		return -EACCES;
	return failure;
}

bool block_audit(const struct block *block, const struct guest *guest, size_t *next)
{
	bool is_intact = true;

	for (size_t seen = 0, tried = 0;
	     seen < block->head.site_count && (tried < AUDITED_SITES || !is_intact); seen++) {
		const struct agent_site *site = &block->sites[(*next)++ % block->head.site_count];
		const struct stub stub = stub_of(block, site);
		int result;

		if (!site->keys[guest->slot] || block_is_spare(block, guest))
			continue;
		result = instruction_set_of(guest)->patch(guest, &stub, true);
		is_intact &= result == 0 || result == -EACCES;
		tried++;
	}
	return is_intact;
}

void block_switch_semaphores(const struct block *block, const struct guest *guest,
			     const bool *raised)
{
	const bool is_high = AGENT_SEMAPHORE_BIT(guest->slot) > UINT8_MAX;
	const uint8_t bit = (uint8_t)(AGENT_SEMAPHORE_BIT(guest->slot) >> 8 * is_high);
	uint64_t page = 0;
	uint8_t bytes[PAGE];

	for (size_t i = 0; i < block->head.semaphore_count; i++) {
		const uint64_t address = block->semaphores[i] + is_high;
		uint8_t *byte = &bytes[address % PAGE];

		if (!page || address / PAGE != page)
			page = guest_read(guest, address / PAGE * PAGE, bytes, PAGE)
				       ? address / PAGE
				       : 0;
		if (!page || !(*byte & bit) == !(raised && raised[i]))
			continue;
		*byte ^= bit;
		guest_write(guest, address, byte, 1);
	}
}

/* A slot with an owner that is no thread can be neither found nor taken. */
bool pool_block(const struct guest *guest, uint64_t pool, bool is_blocked)
{
	const size_t size = AGENT_POOL_SHARED_AT + (is_blocked ? 0 : AGENT_POOL_ALL_BATCHES);
	AUTO_FREE uint8_t *head = calloc(1, size);

	for (size_t at = AGENT_POOL_SLOTS_AT; head && at < AGENT_POOL_SHARED_AT;
	     at += sizeof(struct agent_pool_slot))
		head[at] = is_blocked;
	return head && guest_write(guest, pool, head, size);
}

static bool pool_is_in_use(const struct block *block)
{
	for (size_t i = 0; i < block->head.site_count; i++)
		if (block->sites[i].role == AGENT_ROLE_HANDOVER && block->sites[i].slots)
			return true;
	return false;
}

void blocks_clear(const struct guest *guest, struct agent_module *modules)
{
	for (size_t i = 0; i < guest->state.module_count; i++) {
		struct agent_module *module = &modules[i];
		struct block block;

		if (block_read(&block, guest, module)) {
			block_switch_semaphores(&block, guest, NULL);
			block_switch_sites(&block, guest, NULL, false);
			if (!pool_is_in_use(&block) && (module->pool_state == AGENT_POOL_OFFERED ||
							module->pool_state == AGENT_POOL_SINGLE)) {
				module->pool_state = AGENT_POOL_UNTOUCHED;
				MODULE_STORE(guest, i, module, pool_state);
				pool_block(guest, module->pool, false);
			}
		}
		block_free(&block);
	}
}

void guest_release(struct guest *guest, uint32_t stamp)
{
	AUTO_FREE struct agent_module *modules = guest_enter(guest);
	struct agent_session *session = &guest->state.sessions[guest->slot];

	if (modules && (!session->stamp || session->stamp == stamp)) {
		blocks_clear(guest, modules);
		session->stamp = 0;
		GUEST_STORE(guest, sessions[guest->slot].stamp);
	}
	guest_leave(guest);
}
