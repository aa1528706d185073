/* Lays a file's block out, and writes it to the region near the file's code. */
#include <string.h>

#include "engine/agent/block.h"
#include "engine/agent/stub.h"
#include "sites/elf_file.h"
#include "support/cleanup.h"

#define BLOCK_ALIGNMENT 64U
#define STUB_ALIGNMENT 16U
/* A stub with a short path is three times the size. */
#define MOST_QUICK_SITES 20000
#define NUMBERS_ROOM 256U
#define ALIGNED(size, to) (((size) + (to)-1) / (to) * (to))

struct builder {
	const struct guest *guest;
	const struct placement *placement;
	uint16_t module;
	uint64_t address;
	ARRAY(uint8_t) bytes; /* the whole block */
	struct agent_block head;
	size_t sites, semaphores; /* so far */
	int failure;
};

bool placement_read(struct placement *placement, const struct guest *guest,
		    const struct agent_module *module)
{
	*placement = (struct placement){ module->bias, module->header_count, NULL };
	return module->header_count <= ELF_MAX_SEGMENTS &&
	       (placement->headers = calloc(placement->count + 1, sizeof(Elf64_Phdr))) &&
	       guest_read(guest, module->headers, placement->headers,
			  placement->count * sizeof(Elf64_Phdr));
}

uint64_t placement_find(const struct placement *placement, uint64_t offset, uint32_t flags)
{
	for (size_t i = 0; i < placement->count; i++) {
		const Elf64_Phdr *header = &placement->headers[i];

		if (header->p_type == PT_LOAD && (header->p_flags & flags) == flags &&
		    offset - header->p_offset < header->p_filesz)
			return placement->bias + header->p_vaddr + offset - header->p_offset;
	}
	return 0;
}

struct agent_block block_measure(const struct object *object)
{
	struct agent_block head = { 0 };

	ARRAY_EACH(site, object->sites) {
		head.site_count += site_is_patched(site);
		head.semaphore_count += site->kind == TRACEPROBE_KIND_ANCHOR;
	}
	head.site_count += !!object->pool.handover + !!object->registry.semaphores;
	head.semaphore_count += !!object->pool.handover +
				(object->registry.semaphores ? TRACEPROBE_REGISTRY_CAPACITY : 0);
	return head;
}

static uint64_t address_of(struct builder *builder, uint64_t offset, uint32_t flags)
{
	uint64_t address = placement_find(builder->placement, offset, flags);

	if (!address)
		builder->failure = -ESTALE;
	return address;
}

/* Returns the number of its texts. */
static size_t types_fill(struct agent_site *to, const struct site *site)
{
	size_t texts = 0;

	to->value_count = site->value_count;
	for (size_t i = 0; i < site->value_count; i++) {
		to->types[i] = site->values[i].operand.type;
		texts += TRACEPROBE_VALUE_IS_STRING(to->types[i]);
	}
	if (site->flags & TRACEPROBE_SITE_SCOPE_ID)
		to->types[0] = AGENT_VALUE_SCOPE_ID;
	to->longest_text = (uint32_t)((AGENT_LARGEST_EVENT - NUMBERS_ROOM) / (texts ?: 1));
	return texts;
}

static void site_add(struct builder *builder, const struct site *site, enum agent_role role)
{
	const struct agent_state *state = &builder->guest->state;
	const size_t at = sizeof(builder->head) + builder->sites++ * sizeof(struct agent_site);
	const size_t stub_at = ALIGNED(builder->bytes.count, STUB_ALIGNMENT);
	struct agent_site made = { .address = address_of(builder, site->offset, PF_X),
				   .stub = (uint32_t)stub_at,
				   .module = builder->module,
				   .role = (uint8_t)role,
				   .quick_stream = state->streams_offset,
				   .quick_stamp = AGENT_NO_STAMP };
	const bool is_quick = !types_fill(&made, site) && role == AGENT_ROLE_EVENT &&
			      builder->head.site_count <= MOST_QUICK_SITES;
	const struct stub stub = { .address = builder->address + stub_at,
				   .site = made.address,
				   .descriptor = builder->address + at,
				   .block = builder->address,
				   .role = role,
				   .values = site->values,
				   .value_count = site->value_count,
				   .types = made.types,
				   .state = is_quick ? state : NULL };

	if (!ARRAY_RESERVE(builder->bytes, stub_at + STUB_MAX_SIZE)) {
		builder->failure = -ENOMEM;
		return;
	}
	memcpy(builder->bytes.items + at, &made, sizeof(made));
	builder->bytes.count =
		stub_at +
		instruction_set_of(builder->guest)->write(builder->bytes.items + stub_at, &stub);
}

static void semaphore_add(struct builder *builder, uint64_t offset)
{
	const uint64_t address = address_of(builder, offset, PF_W);

	memcpy(builder->bytes.items + sizeof(builder->head) +
		       builder->head.site_count * sizeof(struct agent_site) +
		       builder->semaphores++ * sizeof(address),
	       &address, sizeof(address));
}

static void block_fill(struct builder *builder, const struct object *object)
{
	const uint8_t *registers = instruction_set_of(builder->guest)->arguments;
	struct site_value handed[] = {
		{ "", { .mode = OPERAND_REGISTER, .base = registers[0] } },
		{ "", { .mode = OPERAND_REGISTER, .base = registers[1] } },
	};

	builder->sites = builder->semaphores = 0;
	builder->bytes.count = sizeof(builder->head) +
			       builder->head.site_count * sizeof(struct agent_site) +
			       builder->head.semaphore_count * sizeof(uint64_t);
	if (!ARRAY_RESERVE(builder->bytes, builder->bytes.count)) {
		builder->failure = -ENOMEM;
		return;
	}
	memcpy(builder->bytes.items, &builder->head, sizeof(builder->head));
	ARRAY_EACH(site, object->sites)
		if (site->kind == TRACEPROBE_KIND_ANCHOR)
			semaphore_add(builder, site->semaphore);
		else if (site_is_patched(site))
			site_add(builder, site, AGENT_ROLE_EVENT);
	if (object->pool.handover) {
		site_add(builder,
			 &(struct site){ .values = handed,
					 .offset = object->pool.handover,
					 .value_count = 2 },
			 AGENT_ROLE_HANDOVER);
		semaphore_add(builder, object->pool.clock_semaphore);
	}
	ARRAY_EACH(gate, object->gates)
		if (gate->type == GATE_REGISTRY && builder->sites < builder->head.site_count)
			site_add(builder, &(struct site){ .offset = gate->offset },
				 AGENT_ROLE_REGISTRY);
	for (size_t i = 0; object->registry.semaphores && i < TRACEPROBE_REGISTRY_CAPACITY; i++)
		semaphore_add(builder, object->registry.semaphores + i * sizeof(uint16_t));
}

/* The first gap from `at` on, or 0. */
static uint64_t gap_find(const struct guest *guest, const struct agent_module *modules,
			 uint64_t end, uint64_t at, size_t size)
{
	for (size_t i = 0; i < guest->state.module_count && at + size <= end;) {
		const struct agent_module *other = &modules[i++];

		if (other->serial && other->block < at + size &&
		    other->block_size < AGENT_REGION_SIZE &&
		    other->block + other->block_size > at) {
			at = ALIGNED(other->block + other->block_size, BLOCK_ALIGNMENT);
			i = 0;
		}
	}
	return at + size <= end ? at : 0;
}

static int block_place(struct builder *builder, struct agent_module *modules,
		       const struct object *object, uint64_t region, size_t region_size)
{
	const struct guest *guest = builder->guest;
	struct agent_module *module = &modules[builder->module];
	const uint64_t end = region + region_size;
	const size_t size = builder->bytes.count;
	uint64_t used;

	if (!region || !guest_read(guest, region, &used, sizeof(used)))
		return -ENOSPC;
	used = ALIGNED(used % region_size + 1, BLOCK_ALIGNMENT);
	builder->address = gap_find(guest, modules, end, region + used, size)
				   ?: gap_find(guest, modules, end, region + BLOCK_ALIGNMENT, size);
	if (!builder->address)
		return -ENOSPC;
	block_fill(builder, object);
	used = builder->address + size - region;
	if (!guest_write(guest, builder->address, builder->bytes.items, size) ||
	    !guest_write(guest, region, &used, sizeof(used)))
		return -EACCES;
	module->block = builder->address;
	module->block_size = builder->bytes.count;
	MODULE_STORE(guest, builder->module, module, block_size);
	MODULE_STORE(guest, builder->module, module, block);
	return 0;
}

/* The size of the last loaded segment, in its program header, tells most files apart. */
static uint64_t witness_find(const struct agent_module *module, const struct placement *placement)
{
	size_t last = 0;

	for (size_t i = 0; i < placement->count; i++)
		if (placement->headers[i].p_type == PT_LOAD)
			last = i;
	return module->headers + last * sizeof(Elf64_Phdr) + offsetof(Elf64_Phdr, p_memsz);
}

int block_build(const struct guest *guest, struct agent_module *modules, size_t index,
		const struct object *object, const struct placement *placement)
{
	struct builder builder = { guest, placement, (uint16_t)index,
				   .head = block_measure(object) };
	int result;

	builder.head.entry = guest->state.entry;
	builder.head.scope_id_factor = AGENT_SCOPE_ID_FACTOR;
	builder.head.witness_address = witness_find(&modules[index], placement);
	if (!guest_read(guest, builder.head.witness_address, &builder.head.witness,
			sizeof(builder.head.witness)))
		return -ESTALE;
	/* Its size does not depend on where it is. */
	block_fill(&builder, object);
	result = builder.failure
			 ?: block_place(&builder, modules, object, modules[index].region,
					AGENT_REGION_SIZE);
	if (!builder.failure && result < 0 &&
	    block_place(&builder, modules, object, guest->state.spare_region, AGENT_SPARE_SIZE) ==
		    0)
		result = 0;
	free(builder.bytes.items);
	return result;
}
