/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Where a value is when its site is hit. */
#pragma once

#include "record.h"

enum operand_mode {
	OPERAND_UNREADABLE,
	OPERAND_CONSTANT, /* `number` */
	OPERAND_REGISTER, /* (base >> shift) + number */
	OPERAND_MEMORY,	  /* at number + base + (index << shift) */
};

/* Registers are numbered by their word in the kernel's pt_regs. */
#define OPERAND_NO_REGISTER 0xff

struct operand {
	__s64 number;
	__u8 mode;
	__u8 type; /* TRACEPROBE_VALUE_* */
	__u8 base;
	__u8 index;
	__u8 shift;
	__u8 length; /* for a string with no NUL: 1 + the index of the operand that has its size */
	__u8 unused[2];
};
