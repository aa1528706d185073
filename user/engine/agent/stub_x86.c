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
#define FS 0x64
#define SAVED_SIZE 24
#define RAX 0
#define RDX 2
#define RSP 4
#define RSI 6
/* See registry_patch. */
#define SLED_SIZE 320

#define PUT(at, ...) \
	((uint8_t *)mempcpy(at, (const uint8_t[]){ __VA_ARGS__ }, \
			    sizeof((const uint8_t[]){ __VA_ARGS__ })))

static uint8_t *word_put(uint8_t *at, uint64_t word)
{
	return mempcpy(at, &(uint32_t){ (uint32_t)word }, sizeof(uint32_t));
}

/* The distance to `target` from the end of this word, in code that is being written at `to`. */
static uint8_t *distance_put(uint8_t *at, const uint8_t *to, const struct stub *stub,
			     uint64_t target)
{
	return word_put(at, target - (stub->address + (uint64_t)(at + sizeof(uint32_t) - to)));
}

#define RELATIVE(at, target) distance_put(at, to, stub, target)
#define SITE_FIELD(member) (stub->descriptor + offsetof(struct agent_site, member))
#define BLOCK_FIELD(member) (stub->block + offsetof(struct agent_block, member))
#define STREAM(member) offsetof(struct agent_stream, member)

/* Into %rax, with SAVED_SIZE bytes and then `depth` more pushed since the site. */
static uint8_t *value_load(uint8_t *at, const struct operand *operand, size_t depth)
{
	/* By their number in pt_regs. */
	static const uint8_t encodings[] = { 15, 14, 13, 12, 5, 3, 11, 10,
					     9,	 8,  0,	 1,  2, 6, 7,  [STACK_POINTER] = RSP };
	const uint8_t base = encodings[operand->base % sizeof(encodings)];
	const int64_t number =
		operand->number + (base == RSP ? (int64_t)(RED_ZONE + SAVED_SIZE + depth) : 0);

	if (operand->mode != OPERAND_REGISTER)
		return mempcpy(PUT(at, 0x48, 0xb8), &operand->number, sizeof(operand->number));
	if (base == RAX || base == RDX || base == RSI)
		at = PUT(at, 0x48, 0x8b, 0x44, 0x24,
			 depth + (base == RAX	? 16
				  : base == RDX ? 8
						: 0));
	else
		at = PUT(at, 0x48 | base >> 3 << 2, 0x89, 0xc0 | (base & 7) << 3);
	if (operand->shift)
		at = PUT(at, 0x48, 0xc1, 0xe8, operand->shift);
	return number ? word_put(PUT(at, 0x48, 0x05), (uint64_t)number) : at;
}

static uint8_t *depth_set(uint8_t *at, const struct stub *stub, uint32_t depth)
{
	return word_put(
		word_put(PUT(at, FS, 0xc7, 0x04, 0x25), (uint32_t)stub->state->depth_offset),
		depth);
}

static uint8_t *return_write(uint8_t *at, const uint8_t *to, const struct stub *stub)
{
	at = word_put(PUT(at, 0x5e, 0x5a, 0x58, 0x48, 0x8d, 0xa4, 0x24), RED_ZONE); /* pop; lea */
	return stub->role == AGENT_ROLE_REGISTRY ? PUT(at, RETURN)
						 : RELATIVE(PUT(at, JUMP), stub->site + SITE_SIZE);
}

/* Aims the jump that ends just before `after` at `target`. */
static void jump_aim(uint8_t *after, const uint8_t *target)
{
	word_put(after - sizeof(uint32_t), (uint64_t)(target - after));
}

/* The agent's event_try, for this site. If the stream is not ready, it falls out at its end. */
static uint8_t *short_path_write(uint8_t *at, const uint8_t *to, const struct stub *stub)
{
	uint8_t *is_stale, *is_old, *is_full;
	size_t size = TRACEPROBE_EVENT_HEADER_SIZE, left;

	for (size_t i = 0; i < stub->value_count; i++)
		size += TRACEPROBE_VALUE_SIZE(stub->types[i]);
	at = RELATIVE(PUT(at, 0x48, 0x63, 0x35), SITE_FIELD(quick_stream));	 /* %rsi = stream */
	at = mempcpy(PUT(at, 0xa1), &stub->state->image_word, sizeof(uint64_t)); /* %eax = image */
	at = RELATIVE(PUT(at, 0x03, 0x05), SITE_FIELD(quick_stamp));		 /* add */
	at = PUT(at, FS, 0x2b, 0x46, STREAM(quick_stamp), FS, 0x0b, 0x04, 0x25); /* sub; or depth */
	at = word_put(at, (uint32_t)stub->state->depth_offset);
	is_stale = PUT(at, 0x0f, 0x85, 0, 0, 0, 0); /* jne */
	at = depth_set(is_stale, stub, 1);
	at = PUT(at, 0x0f, 0x31, 0x48, 0xc1, 0xe2, 32, 0x48, 0x09, 0xd0); /* %rax = cycles */
	at = PUT(at, FS, 0x48, 0x2b, 0x46, STREAM(base), FS, 0x48, 0x3b, 0x46, STREAM(window));
	is_old = PUT(at, 0x0f, 0x83, 0, 0, 0, 0); /* jae */
	at = PUT(is_old, FS, 0x48, 0x8b, 0x56, STREAM(at), 0x48, 0x83, 0xc2,
		 size); /* %rdx = its end */
	is_full = PUT(at, FS, 0x48, 0x3b, 0x56, STREAM(end), 0x0f, 0x87, 0, 0, 0, 0); /* cmp; ja */
	at = RELATIVE(PUT(is_full, 0x48, 0x0b, 0x05), SITE_FIELD(quick_key));	      /* or */
	at = PUT(at, 0x48, 0x89, 0x42, -size);					      /* store */
	left = size - TRACEPROBE_EVENT_HEADER_SIZE;
	for (size_t i = 0; i < stub->value_count; left -= TRACEPROBE_VALUE_SIZE(stub->types[i++])) {
		at = value_load(at, &stub->values[i].operand, 0);
		if (stub->types[i] == AGENT_VALUE_SCOPE_ID) {
			at = RELATIVE(PUT(at, 0x48, 0x0f, 0xaf, 0x05),
				      BLOCK_FIELD(scope_id_factor));
			at = PUT(at, 0x48, 0xc1, 0xe8, 32); /* imul; shr */
		}
		at = PUT(at, 0x48, 0x89, 0x42, -left);
	}
	at = PUT(at, FS, 0x48, 0x89, 0x56, STREAM(at), FS, 0x48, 0x8b, 0x56, STREAM(entry));
	at = mempcpy(PUT(at, 0x48, 0xb8), &(uint64_t){ AGENT_CURSOR(1, size) }, sizeof(uint64_t));
	at = PUT(at, 0x48, 0x01, 0x02); /* add to its cursor */
	at = return_write(depth_set(at, stub, 0), to, stub);
	jump_aim(is_old, at);
	jump_aim(is_full, at);
	at = depth_set(at, stub, 0);
	jump_aim(is_stale, at);
	return at;
}

static size_t stub_write(uint8_t to[static STUB_MAX_SIZE], const struct stub *stub)
{
	const size_t sled = stub->role == AGENT_ROLE_REGISTRY ? SLED_SIZE : 0;
	uint8_t *at = (uint8_t *)memset(to, NOP, sled) + sled;
	size_t depth = 0;

	at = PUT(at, 0x48, 0x8d, 0x64, 0x24, -RED_ZONE, 0x50, 0x52,
		 0x56); /* push %rax, %rdx, %rsi */
	if (stub->state)
		at = short_path_write(at, to, stub);
	for (size_t i = stub->value_count; i--; depth += sizeof(uint64_t)) {
		at = value_load(at, &stub->values[i].operand, depth);
		*at++ = 0x50;
	}
	at = PUT(at, 0x48, 0x89, 0xe6); /* %rsi = the values */
	at = RELATIVE(PUT(at, 0x48, 0x8d, 0x15), stub->descriptor);
	at = RELATIVE(PUT(at, 0xff, 0x15), BLOCK_FIELD(entry)); /* call, with the site in %rdx */
	at = PUT(at, 0x48, 0x83, 0xc4, depth);
	return (size_t)(return_write(at, to, stub) - to);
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
