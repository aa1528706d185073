/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Where a value is when its site is hit. */
#pragma once

#include "record.h"

enum operand_mode {
	OPERAND_UNREADABLE,
	OPERAND_CONSTANT, /* `number` */
	OPERAND_REGISTER, /* (base >> shift) + number */
	OPERAND_MEMORY,	  /* at number + base + (index << shift) */
	OPERAND_GO_FRAME, /* see RECORD_SITE_GOROUTINE: base is the stack pointer, and index g */
};

/* Registers are numbered by their word in the kernel's pt_regs. */
#define OPERAND_NO_REGISTER 0xff
#define OPERAND_MAX_LOADS 5
#define OPERAND_ENDLESS_ARRAY 0xffff

struct operand {
	__s64 number;
	__u8 mode;
	__u8 type; /* TRACEPROBE_VALUE_* */
	__u8 base;
	__u8 index;
	__u8 shift;
	__u8 length; /* for a string with no NUL: 1 + the index of the operand that has its size */
	/* What is then done to the value: each load takes it for a pointer, and adds an offset. */
	__u8 load_count;
	__u8 bit_size; /* not 0: only so many bits count, from `bit_offset` on */
	__u8 bit_offset;
	__u8 unused;
	__u16 array_size; /* not 0: the last offset leads to the text itself, which may fill it */
	__u32 offsets[OPERAND_MAX_LOADS];
};
