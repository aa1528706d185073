/* SPDX-License-Identifier: MIT */
/*
 * A seccomp filter may kill the process for a system call that only the agent would make. So each
 * filter is run on our calls before the program installs it, and those that it does not allow are
 * never made again. Every caller has a way to go on without.
 */
#include <elf.h>
#include <errno.h>

#include "agent.h"

/* The kernel's interface, spelt out because musl's compilers come without its headers. */
#define OWN_ARCHITECTURE (0xc0000000U | OWN_MACHINE)
#define ACTION_ALLOW 0x7fffU
#define ACTION_LOG 0x7ffcU

enum {
	LOAD_DATA = 0x20,
	AND = 0x54,
	JUMP = 0x05,
	JUMP_EQUAL = 0x15,
	JUMP_ABOVE = 0x25,
	JUMP_NOT_BELOW = 0x35,
	JUMP_ANY_BIT = 0x45,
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

/* A filter that looks at a call's arguments, or does anything unusual, is taken to refuse it. */
static bool filter_allows(const struct sock_fprog *filter, uint32_t number)
{
	uint32_t value = 0;

	for (size_t at = 0; at < filter->length; at++) {
		const struct instruction *step = &filter->instructions[at];
		const uint32_t constant = step->constant;

		if (step->code == LOAD_DATA && constant <= 4)
			value = constant ? OWN_ARCHITECTURE : number;
		else if (step->code == AND)
			value &= constant;
		else if (step->code == JUMP)
			at += constant;
		else if (step->code == JUMP_EQUAL)
			at += value == constant ? step->if_true : step->if_false;
		else if (step->code == JUMP_ABOVE)
			at += value > constant ? step->if_true : step->if_false;
		else if (step->code == JUMP_NOT_BELOW)
			at += value >= constant ? step->if_true : step->if_false;
		else if (step->code == JUMP_ANY_BIT)
			at += value & constant ? step->if_true : step->if_false;
		else
			return step->code == RETURN &&
			       (constant >> 16 == ACTION_ALLOW || constant >> 16 == ACTION_LOG);
	}
	return false;
}

void agent_heed_filter(const struct sock_fprog *filter)
{
	/* The kernel will refuse it, and the program may be asking just to learn that. */
	if (filter && (!agent_probe((uintptr_t)filter) || !filter->length ||
		       !agent_probe((uintptr_t)filter->instructions)))
		return;
	for (size_t i = 0; i < CALL_COUNT; i++)
		if (!filter || !filter_allows(filter, calls[i]))
			__atomic_fetch_or(&agent.forbidden, UINT64_C(1) << i, __ATOMIC_SEQ_CST);
}
