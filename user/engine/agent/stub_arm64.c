/* The architecture lets a `nop` and a `b` replace each other while they run. */
#include <string.h>

#include "engine/agent/stub.h"

#define NOP 0xd503201fU
#define BRANCH 0x14000000U
#define BRANCH_MASK 0xfc000000U
#define SP 31U
#define SCRATCH 16U
#define LINK 30U
/* x0, x1, x16 and x30 are saved below the values. */
#define SAVED_SIZE 32U

#define ADD(to, from, number) (0x91000000U | (number) << 10 | (from) << 5 | (to))
#define ADD_REGISTER(to, from, other) (0x8b206000U | (other) << 16 | (from) << 5 | (to))
#define SUBTRACT(to, from, number) (0xd1000000U | (number) << 10 | (from) << 5 | (to))
#define STORE(from, offset) (0xf9000000U | (offset) / 8 << 10 | SP << 5 | (from))
#define LOAD(to, base, offset) (0xf9400000U | (offset) / 8 << 10 | (base) << 5 | (to))
#define STORE_PAIR(a, b, offset) (0xa9000000U | (offset) / 8 << 15 | (b) << 10 | SP << 5 | (a))
#define LOAD_PAIR(a, b, offset) (0xa9400000U | (offset) / 8 << 15 | (b) << 10 | SP << 5 | (a))
#define MOVE_PART(to, part, bits) \
	(((part) ? 0xf2800000U : 0xd2800000U) | (part) << 21 | (bits) << 5 | (to))
#define CALL(target) (0xd63f0000U | (target) << 5)

static uint32_t branch(uint64_t from, uint64_t to)
{
	return BRANCH | ((uint32_t)((to - from) >> 2) & ~BRANCH_MASK);
}

static uint32_t page_address(uint32_t to, uint64_t from, uint64_t target)
{
	const uint32_t pages = (uint32_t)((target >> 12) - (from >> 12));

	return 0x90000000U | (pages & 3) << 29 | (pages >> 2 & 0x7ffff) << 5 | to;
}

/* Into the scratch register. It uses the link register too, and finds both where they were saved.
 */
static uint32_t *value_compute(uint32_t *at, const struct operand *operand, uint32_t frame)
{
	const uint32_t base = operand->base;
	const bool is_register = operand->mode == OPERAND_REGISTER && base <= SP;
	const uint64_t number = (uint64_t)operand->number + (is_register && base == SP ? frame : 0);

	for (uint32_t part = 0; part < 4; part++)
		if (!part || (uint16_t)(number >> 16 * part))
			*at++ = MOVE_PART(SCRATCH, part, (uint32_t)(uint16_t)(number >> 16 * part));
	if (is_register && (base == SCRATCH || base == LINK))
		*at++ = LOAD(LINK, SP, base == SCRATCH ? 16U : 24U);
	if (is_register)
		*at++ = ADD_REGISTER(SCRATCH, base == SCRATCH ? LINK : base, SCRATCH);
	return at;
}

static bool is_plain_register(const struct operand *operand)
{
	return operand->mode == OPERAND_REGISTER && operand->base < SP && !operand->number;
}

static size_t stub_write(uint8_t to[static STUB_MAX_SIZE], const struct stub *stub)
{
	const uint32_t frame = SAVED_SIZE + ((uint32_t)stub->value_count + 1) / 2 * 16;
	uint32_t code[STUB_MAX_SIZE / sizeof(uint32_t)], *at = code;

	*at++ = SUBTRACT(SP, SP, frame);
	*at++ = STORE_PAIR(0U, 1U, 0U);
	*at++ = STORE_PAIR(SCRATCH, LINK, 16U);
	for (uint32_t i = 0; i < stub->value_count; i++)
		if (is_plain_register(&stub->values[i].operand))
			*at++ = STORE(stub->values[i].operand.base, SAVED_SIZE + 8 * i);
	for (uint32_t i = 0; i < stub->value_count; i++)
		if (!is_plain_register(&stub->values[i].operand)) {
			at = value_compute(at, &stub->values[i].operand, frame);
			*at++ = STORE(SCRATCH, SAVED_SIZE + 8 * i);
		}

	const uint64_t entry = stub->block + offsetof(struct agent_block, entry);
	const uint64_t here = stub->address + (uint64_t)(at - code) * sizeof(*at);
	const uint32_t call[] = {
		page_address(0, here, stub->descriptor),
		page_address(SCRATCH, here + 4, entry),
		ADD(0U, 0U, (uint32_t)stub->descriptor & 0xfff),
		LOAD(SCRATCH, SCRATCH, (uint32_t)entry & 0xfff),
		ADD(1U, SP, SAVED_SIZE),
		CALL(SCRATCH),
		LOAD_PAIR(0U, 1U, 0U),
		LOAD_PAIR(SCRATCH, LINK, 16U),
		ADD(SP, SP, frame),
	};

	at = mempcpy(at, call, sizeof(call));
	*at++ = branch(here + sizeof(call), stub->site + 4);
	memcpy(to, code, (size_t)(at - code) * sizeof(*at));
	return (size_t)(at - code) * sizeof(*at);
}

static int site_patch(const struct guest *guest, const struct stub *stub, bool is_on)
{
	const uint32_t wanted = is_on ? branch(stub->site, stub->address) : NOP;
	uint32_t code;

	if (!guest_read(guest, stub->site, &code, sizeof(code)) ||
	    (code != NOP && (code & BRANCH_MASK) != BRANCH))
		return -EBUSY;
	return code == wanted						 ? 0
	       : guest_write(guest, stub->site, &wanted, sizeof(wanted)) ? 1
									 : -EACCES;
}

const struct instruction_set arm64_instructions = { { 0, 1 }, stub_write, site_patch };
