/*
 * A site is 90, and then the nop 66 2e 0f 1f 84 and five bytes that can be anything. Those become a
 * jump to the stub. From then on one byte switches it: with a9 in place of 66, the first five are a
 * `test`, which falls into the jump. That changes only the flags, as any asm statement may. The
 * jump stays when the site goes off, since a thread may be about to take it.
 */
#include <string.h>

#include "engine/agent/stub.h"

#define RED_ZONE 128
#define SITE_SIZE 11
#define JUMP_SIZE 5
#define NOP 0x90
#define RETURN 0xc3
#define JUMP 0xe9
#define SWITCH_OFF 0x66
#define SWITCH_ON 0xa9
#define STACK_POINTER 19
/* See registry_patch. */
#define SLED_SIZE 320

#define PUT(at, ...) \
	((uint8_t *)mempcpy(at, (const uint8_t[]){ __VA_ARGS__ }, \
			    sizeof((const uint8_t[]){ __VA_ARGS__ })))

static uint8_t *word_put(uint8_t *at, uint64_t word)
{
	return mempcpy(at, &(uint32_t){ (uint32_t)word }, sizeof(uint32_t));
}

/* `depth` is how far the stack pointer has moved since the site. */
static uint8_t *value_push(uint8_t *at, const struct operand *operand, size_t depth)
{
	static const uint8_t encodings[] = { 15, 14, 13, 12, 5, 3, 11, 10, 9, 8, 0, 1, 2, 6, 7 };
	const bool is_stack = operand->base == STACK_POINTER;
	int64_t number = operand->number;

	if (operand->mode != OPERAND_REGISTER ||
	    (!is_stack && operand->base >= sizeof(encodings))) {
		at = word_put(PUT(at, 0x68), (uint64_t)number);
		return number == (int32_t)number
			       ? at
			       : word_put(PUT(at, 0xc7, 0x44, 0x24, 4), /* movl 4(%rsp) */
					  (uint64_t)number >> 32);
	}
	if (!is_stack && encodings[operand->base] >= 8)
		*at++ = 0x41;
	*at++ = 0x50 | (is_stack ? 4 : encodings[operand->base] & 7);
	if (operand->shift)
		at = PUT(at, 0x48, 0xc1, 0x2c, 0x24, operand->shift); /* shr (%rsp) */
	number += is_stack ? (int64_t)depth : 0;
	return number ? word_put(PUT(at, 0x48, 0x81, 0x04, 0x24), (uint64_t)number) : at; /* add */
}

static size_t stub_write(uint8_t to[static STUB_MAX_SIZE], const struct stub *stub)
{
	const size_t sled = stub->role == AGENT_ROLE_REGISTRY ? SLED_SIZE : 0;
	uint8_t *at = (uint8_t *)memset(to, NOP, sled) + sled;
	size_t depth = RED_ZONE;

#define RELATIVE(at, target) word_put(at, (target) - (stub->address + (uint64_t)((at) + 4 - to)))
	at = PUT(at, 0x48, 0x8d, 0x64, 0x24, 0x80); /* lea -128(%rsp),%rsp */
	for (size_t i = stub->value_count; i--; depth += sizeof(uint64_t))
		at = value_push(at, &stub->values[i].operand, depth);
	at = PUT(at, 0x57, 0x56, 0x48, 0x8d, 0x74, 0x24, 16); /* push both; lea 16(%rsp),%rsi */
	at = PUT(at, 0x48, 0x8d, 0x3d);			      /* lea ...,%rdi */
	at = RELATIVE(at, stub->descriptor);
	at = PUT(at, 0xff, 0x15); /* call *... */
	at = RELATIVE(at, stub->entry);
	at = word_put(PUT(at, 0x5e, 0x5f, 0x48, 0x8d, 0xa4, 0x24), depth); /* pop both; lea */
	*at++ = sled ? RETURN : JUMP;
	return (size_t)((sled ? at : RELATIVE(at, stub->site + SITE_SIZE)) - to);
#undef RELATIVE
}

/*
 * The registry's probe is only `nop; ret`, two spare bytes, and the first anchor, which is a byte
 * that BPF may replace and three spare ones. The jump takes that byte as the lowest of its
 * distance, and with either value lands among the nops at the stub's start. The `ret` is the
 * switch.
 */
static int registry_patch(const struct guest *guest, const struct stub *stub, bool is_on)
{
	const uint32_t distance = (uint32_t)(stub->address - (stub->site + 8));
	const uint32_t landing = distance + ((NOP - distance) & 0xff);
	uint8_t code[2];

	if (!guest_read(guest, stub->site, code, sizeof(code)) ||
	    (code[1] != RETURN && code[1] != NOP))
		return -EBUSY;
	if (code[1] == (is_on ? NOP : RETURN))
		return 0;
	if (is_on && !(guest_write(guest, stub->site + 2, (const uint8_t[]){ NOP, JUMP }, 2) &&
		       guest_write(guest, stub->site + 5, (const uint8_t *)&landing + 1, 3)))
		return -EACCES;
	return guest_write(guest, stub->site + 1, &(uint8_t){ is_on ? NOP : RETURN }, 1) ? 1
											 : -EACCES;
}

/* The first byte is other tools' to probe, which does not get in our way. */
static int site_patch(const struct guest *guest, const struct stub *stub, bool is_on)
{
	static const uint8_t middle[] = { 0x2e, 0x0f, 0x1f, 0x84 };
	const uint64_t tail = stub->site + SITE_SIZE - JUMP_SIZE;
	uint8_t code[SITE_SIZE], jump[JUMP_SIZE] = { JUMP };

	if (stub->role == AGENT_ROLE_REGISTRY)
		return registry_patch(guest, stub, is_on);
	if (!guest_read(guest, stub->site, code, sizeof(code)) ||
	    (code[1] != SWITCH_OFF && code[1] != SWITCH_ON) ||
	    memcmp(code + 2, middle, sizeof(middle)) != 0)
		return -EBUSY;
	word_put(jump + 1, stub->address - (stub->site + SITE_SIZE));
	/* It has a jump already if it was on before, or if the linker folded two sites into one. */
	if (is_on && code[SITE_SIZE - JUMP_SIZE] != JUMP &&
	    !guest_write(guest, tail, jump, JUMP_SIZE))
		return -EACCES;
	code[0] = is_on ? SWITCH_ON : SWITCH_OFF;
	return code[0] == code[1] ? 0 : guest_write(guest, stub->site + 1, code, 1) ? 1 : -EACCES;
}

const struct instruction_set x86_instructions = { { 14, 13 }, stub_write, site_patch };
