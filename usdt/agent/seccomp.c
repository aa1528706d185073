/* SPDX-License-Identifier: MIT */
/*
 * A seccomp filter may kill the process for a system call that only the agent would make. So each
 * filter is run on our calls before the program installs it, and those that it may punish are
 * never made again. Every caller has a way to go on without.
 */
#include <elf.h>
#include <errno.h>

#include "agent.h"

/* The kernel's interface, spelt out because musl's compilers come without its headers. */
#define OWN_ARCHITECTURE (0xc0000000U | OWN_MACHINE)
#define ACTION_ALLOW 0x7fffU
#define ACTION_LOG 0x7ffcU
#define ACTION_ERRNO 5U
#define LONGEST_FILTER 4096U
#define CLASS(code) ((code)&7)
#define FROM_REGISTER 8

enum {
	LOAD_DATA = 0x20,
	JUMP = 0x05,
	JUMP_EQUAL = 0x15,
	JUMP_ABOVE = 0x25,
	JUMP_NOT_BELOW = 0x35,
	RETURN = 0x06,
};

struct sock_fprog {
	uint16_t length;
	const struct instruction {
		uint16_t code;
		uint8_t if_true, if_false;
		uint32_t constant;
	} * instructions;
};

/* The order is the meaning of agent.forbidden, which passes to the programs that this one runs. */
static const uint16_t calls[] = {
	SYS_futex,  SYS_prctl,	 SYS_getpid, SYS_gettid, SYS_clock_gettime, SYS_mmap,
	SYS_munmap, SYS_madvise, SYS_shmget, SYS_shmat,	 SYS_shmdt,	    SYS_shmctl,
	SYS_socket, SYS_connect, SYS_sendto, SYS_ppoll,	 SYS_close,
};

#define CALL_COUNT (sizeof(calls) / sizeof(calls[0]))

long agent_syscall(long number, const long arguments[6])
{
	for (size_t i = 0; i < CALL_COUNT; i++)
		if (calls[i] == number && !(LOAD(agent.forbidden) >> i & 1))
			return agent_raw_syscall(number, arguments[0], arguments[1], arguments[2],
						 arguments[3], arguments[4], arguments[5]);
	return -EPERM;
}

/* What the accumulator may hold on the way to an instruction. */
enum {
	HOLDS_NUMBER = 1,
	HOLDS_ARCHITECTURE = 2,
	HOLDS_UNKNOWN = 4
};

static bool jump_is_taken(const struct instruction *step, uint32_t value)
{
	return step->code == JUMP_EQUAL	      ? value == step->constant
	       : step->code == JUMP_ABOVE     ? value > step->constant
	       : step->code == JUMP_NOT_BELOW ? value >= step->constant
					      : (value & step->constant) != 0;
}

/* A call that only fails is harmless. */
static bool action_is_harmless(uint32_t action)
{
	return action >> 16 == ACTION_ALLOW || action >> 16 == ACTION_LOG ||
	       (action >> 16 == ACTION_ERRNO && (uint16_t)action);
}

/* Whatever the call's arguments. Jumps only go forward, so one pass follows every way through. */
static bool filter_spares(const struct sock_fprog *filter, uint32_t number)
{
	uint8_t reached[LONGEST_FILTER + 2 * UINT8_MAX] = { HOLDS_UNKNOWN };

	for (size_t at = 0; at < filter->length && at < LONGEST_FILTER; at++) {
		const struct instruction *step = &filter->instructions[at];
		uint8_t *next = &reached[at + 1];

		if (!reached[at])
			continue;
		if (CLASS(step->code) == RETURN) {
			if (step->code != RETURN || !action_is_harmless(step->constant))
				return false;
		} else if (step->code == JUMP) {
			next[step->constant < LONGEST_FILTER - at ? step->constant : 0] |=
				reached[at];
		} else if (CLASS(step->code) != JUMP) {
			*next |= step->code != LOAD_DATA || step->constant > 4 ? HOLDS_UNKNOWN
				 : step->constant			       ? HOLDS_ARCHITECTURE
									       : HOLDS_NUMBER;
		}
		for (uint8_t held = 1;
		     CLASS(step->code) == JUMP && step->code != JUMP && held <= reached[at];
		     held *= 2) {
			const bool is_known =
				held != HOLDS_UNKNOWN && !(step->code & FROM_REGISTER);
			const bool is_taken = jump_is_taken(
				step, held == HOLDS_NUMBER ? number : OWN_ARCHITECTURE);

			next[step->if_true] |= !is_known || is_taken ? held & reached[at] : 0;
			next[step->if_false] |= !is_known || !is_taken ? held & reached[at] : 0;
		}
	}
	return true;
}

void agent_heed_filter(const struct sock_fprog *filter)
{
	/* The kernel will refuse it, and the program may be asking just to learn that. */
	if (filter && (!agent_probe((uintptr_t)filter) || !filter->length ||
		       !agent_probe((uintptr_t)filter->instructions)))
		return;
	for (size_t i = 0; i < CALL_COUNT; i++)
		if (!filter || !filter_spares(filter, calls[i]))
			__atomic_fetch_or(&agent.forbidden, UINT64_C(1) << i, __ATOMIC_SEQ_CST);
}
