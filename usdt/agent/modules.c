/* SPDX-License-Identifier: MIT */
/*
 * Keeps the table of loaded files that collectors read. Each file gets executable memory within a
 * jump's reach when it is loaded, so that a collector that comes later needs nothing of us.
 */
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "agent.h"

#ifdef __x86_64__
#define JUMP_REACH (UINT64_C(1) << 31)
#else
#define JUMP_REACH (UINT64_C(1) << 27)
#endif
#define PLACES_BELOW 3

struct scan {
	uint32_t next; /* the entry that is most likely to match */
	bool has_begun, is_needless, found_new;
};

static bool is_locked;
static uint32_t scans, serials;
static uint64_t loads_seen, unloads_seen;

void agent_modules_lock(void)
{
	for (unsigned steps = 0; SWAP(is_locked, true); steps = 0)
		agent_pause(&steps);
}

void agent_modules_unlock(void)
{
	STORE(is_locked, false);
}

static bool region_serves(uint64_t region, struct agent_range code)
{
	const uint64_t end = region + AGENT_REGION_SIZE;

	return region &&
	       (end > code.end ? end : code.end) - (region < code.start ? region : code.start) <
		       JUMP_REACH;
}

/* Where the kernel likes, then below the file, and last far above it, clear of a small heap. */
static uint64_t region_find(struct agent_range code)
{
	for (uint32_t i = agent.state.module_count; i--;)
		if (region_serves(agent.modules[i].region, code))
			return agent.modules[i].region;
	for (uint64_t attempt = 0; attempt <= PLACES_BELOW + 1; attempt++) {
		const uint64_t base = code.start & -(uint64_t)(1 << 20);
		const uint64_t hint = attempt > PLACES_BELOW ? base + JUMP_REACH * 3 / 4 - (1 << 20)
				      : attempt ? base - attempt * (AGENT_REGION_SIZE + (8 << 20))
						: 0;
		const long region =
			SYSCALL(mmap, (long)hint, AGENT_REGION_SIZE, PROT_READ | PROT_EXEC,
				MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);

		if (region > 0 && region_serves((uint64_t)region, code))
			return (uint64_t)region;
		if (region > 0)
			SYSCALL(munmap, region, AGENT_REGION_SIZE);
	}
	return 0;
}

/* The first run of segments with no hole between them, and the last. Returns the code's extent. */
static struct agent_range segments_note(struct agent_module *module,
					const struct dl_phdr_info *file)
{
	struct agent_range code = { 0 }, *run = module->readable;

	for (size_t i = 0; i < file->dlpi_phnum; i++) {
		const ElfW(Phdr) *header = &file->dlpi_phdr[i];
		const uint64_t start = file->dlpi_addr + header->p_vaddr;
		const uint64_t end = start + header->p_memsz;

		if (header->p_type == PT_LOAD && header->p_flags & PF_X)
			code = (struct agent_range){ code.start ?: start, end };
		if (header->p_type != PT_LOAD || !(header->p_flags & PF_R))
			continue;
		if (run->end && start / SMALLEST_PAGE > (run->end - 1) / SMALLEST_PAGE + 1) {
			run = &module->readable[1];
			run->end = 0;
		}
		*run = (struct agent_range){ run->end ? run->start : start, end };
	}
	return code;
}

static bool module_is(const struct agent_module *module, const struct dl_phdr_info *file)
{
	return module->serial && module->headers == (uintptr_t)file->dlpi_phdr &&
	       module->name == (uintptr_t)file->dlpi_name &&
	       (!module->is_closing || module->unloads == file->dlpi_subs);
}

static void module_add(const struct dl_phdr_info *file)
{
	struct agent_module *module = agent.modules;
	uint32_t index = 0;

	while (index < agent.state.module_count && module[index].serial)
		index++;
	if (index == AGENT_MAX_MODULES)
		return;
	module += index;
	*module = (struct agent_module){ .bias = file->dlpi_addr,
					 .name = (uintptr_t)file->dlpi_name,
					 .path = *file->dlpi_name ? (uintptr_t)file->dlpi_name
								  : getauxval(AT_EXECFN),
					 .headers = (uintptr_t)file->dlpi_phdr,
					 .header_count = file->dlpi_phnum,
					 .region = module->region,
					 .scan = scans };
	module->region = region_find(segments_note(module, file));
	STORE(module->serial, ++serials);
	if (index == agent.state.module_count)
		STORE(agent.state.module_count, index + 1);
}

static int file_visit(struct dl_phdr_info *file, size_t size, void *context)
{
	const uint32_t count = agent.state.module_count;
	struct scan *scan = context;

	(void)size;
	if (!scan->has_begun) {
		scan->is_needless = scans > 1 && file->dlpi_adds == loads_seen;
		scan->has_begun = true;
		loads_seen = file->dlpi_adds;
		unloads_seen = file->dlpi_subs;
	}
	if (scan->is_needless)
		return 1;
	for (uint32_t i = 0; i < count; i++) {
		struct agent_module *module = &agent.modules[(scan->next + i) % count];

		if (module_is(module, file)) {
			module->scan = scans;
			scan->next += i + 1;
			return 0;
		}
	}
	module_add(file);
	scan->found_new = true;
	return 0;
}

bool agent_modules_scan(void)
{
	struct scan scan = { 0 };

	agent_modules_lock();
	scans++;
	dl_iterate_phdr(file_visit, &scan);
	for (uint32_t i = 0; !scan.is_needless && i < agent.state.module_count; i++)
		if (agent.modules[i].scan != scans)
			STORE(agent.modules[i].serial, 0);
	agent_modules_unlock();
	return scan.found_new;
}

/* A collector says that it is writing before it reads the table, so one of us sees the other. */
void agent_module_close(const void *inside)
{
	for (uint32_t i = 0; agent.arena && i < LOAD(agent.state.module_count); i++) {
		struct agent_module *module = &agent.modules[i];
		unsigned steps = 0;

		if (module->is_closing || !module_has(module, (uintptr_t)inside))
			continue;
		module->unloads = unloads_seen;
		agent_modules_lock();
		SWAP(module->is_closing, 1);
		agent_modules_unlock();
		EACH_SLOT(slot)
		while (LOAD(agent.state.sessions[slot].is_writing) &&
		       AGENT_LEASE_IS_HELD(LOAD(agent.arena->leases[slot].owner)) &&
		       agent_pause(&steps))
			continue;
	}
}

/* Where __cxa_finalize is not ours, a file can go unnoticed. Its witness then differs. */
bool agent_module_is_current(const struct agent_module *module)
{
	const struct agent_block *block = (const void *)module->block;
	const int is_readable = agent_probe(block->witness_address);

	return is_readable < 0 ||
	       (is_readable && *(const uint64_t *)block->witness_address == block->witness);
}

void agent_modules_lower(unsigned slot)
{
	for (uint32_t i = 0; i < LOAD(agent.state.module_count); i++) {
		const struct agent_module *module = &agent.modules[i];
		const struct agent_block *block = (const void *)LOAD(module->block);
		const uint64_t *semaphores;

		if (!module->serial || module->is_closing || !block ||
		    !agent_module_is_current(module))
			continue;
		semaphores =
			(const void *)((const struct agent_site *)(block + 1) + block->site_count);
		for (uint32_t j = 0; j < block->semaphore_count; j++)
			__atomic_fetch_and((uint16_t *)semaphores[j], ~AGENT_SEMAPHORE_BIT(slot),
					   __ATOMIC_RELAXED);
	}
}
