#include "sites/operand.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

#include "support/array.h"
#include "support/text.h"

#define X86_INSTRUCTION_POINTER 16
#define ARM64_STACK_POINTER 31
#define SYMBOL_CHARS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.$"
#define LONGEST_OPERAND 512

/* In the order of the kernel's pt_regs. */
static const char *const x86_registers[][5] = {
	{ "r15", "r15d", "r15w", "r15b" },    { "r14", "r14d", "r14w", "r14b" },
	{ "r13", "r13d", "r13w", "r13b" },    { "r12", "r12d", "r12w", "r12b" },
	{ "rbp", "ebp", "bp", "bpl" },	      { "rbx", "ebx", "bx", "bl", "bh" },
	{ "r11", "r11d", "r11w", "r11b" },    { "r10", "r10d", "r10w", "r10b" },
	{ "r9", "r9d", "r9w", "r9b" },	      { "r8", "r8d", "r8w", "r8b" },
	{ "rax", "eax", "ax", "al", "ah" },   { "rcx", "ecx", "cx", "cl", "ch" },
	{ "rdx", "edx", "dx", "dl", "dh" },   { "rsi", "esi", "si", "sil" },
	{ "rdi", "edi", "di", "dil" },	      [X86_INSTRUCTION_POINTER] = { "rip" },
	[19] = { "rsp", "esp", "sp", "spl" },
};

static bool take(const char **at, const char *literal)
{
	size_t size = strlen(literal);

	*at += strspn(*at, " ");
	if (strncmp(*at, literal, size) != 0)
		return false;
	*at += size;
	return true;
}

/* Compilers print a 64-bit constant with either sign. */
static bool take_number(const char **at, __s64 *number)
{
	char *end;

	*at += strspn(*at, " ");
	if (!isdigit((unsigned char)(*at)[**at == '-']))
		return false;
	errno = 0;
	*number = (__s64)strtoull(*at, &end, 0);
	*at = end;
	return !errno;
}

static struct traceprobe_text take_word(const char **at)
{
	struct traceprobe_text word = { *at, strspn(*at, SYMBOL_CHARS) };

	*at += word.size;
	return word;
}

/* `column` says which name it has: 0 for all 64 bits, 4 for the second byte. */
static bool x86_register_find(struct traceprobe_text name, __u8 *number, size_t *column)
{
	for (*number = 0; *number < COUNT_OF(x86_registers); ++*number)
		for (*column = 0; *column < COUNT_OF(x86_registers[0]); ++*column) {
			const char *known = x86_registers[*number][*column];

			if (known && text_equal(name, text_of(known)))
				return true;
		}
	return false;
}

static bool take_x86_register(const char **at, __u8 *number, size_t *column)
{
	return take(at, "%") && x86_register_find(take_word(at), number, column);
}

uint8_t operand_x86_register(const char *name)
{
	size_t column;
	__u8 number;

	return x86_register_find(text_of(name), &number, &column) ? number : OPERAND_NO_REGISTER;
}

static bool take_x86_address_register(const char **at, __u8 *number)
{
	size_t column;

	return take_x86_register(at, number, &column) && column == 0;
}

/* A sum of numbers and at most one symbol. */
static bool take_displacement(const char **at, const struct operand_scope *scope, __s64 *sum,
			      bool *has_symbol)
{
	do {
		uint64_t address;
		__s64 term;

		if (!take_number(at, &term)) {
			struct traceprobe_text symbol = take_word(at);

			if (!symbol.size || *has_symbol || !scope->resolve ||
			    !scope->resolve(scope->context, symbol, &address))
				return false;
			*has_symbol = true;
			term = (__s64)address;
		}
		__builtin_add_overflow(*sum, term, sum);
	} while (take(at, "+") || **at == '-');
	return true;
}

/* What follows the opening parenthesis: base, index and scale. */
static bool take_x86_address(const char **at, struct operand *operand)
{
	__s64 scale = 1;

	if (**at != ',' && !take_x86_address_register(at, &operand->base))
		return false;
	if (take(at, ",") && (!take_x86_address_register(at, &operand->index) ||
			      (take(at, ",") && !take_number(at, &scale))))
		return false;
	operand->shift = (scale > 1) + (scale > 2) + (scale > 4);
	return scale == 1 << operand->shift && take(at, ")");
}

static enum operand_mode parse_x86(const char **at, const struct operand_scope *scope,
				   struct operand *operand)
{
	bool has_symbol = false;
	size_t column;

	if (take(at, "$"))
		return take_number(at, &operand->number) ? OPERAND_CONSTANT : OPERAND_UNREADABLE;
	if (**at == '%') {
		if (!take_x86_register(at, &operand->base, &column))
			return OPERAND_UNREADABLE;
		operand->shift = column == 4 ? 8 : 0;
		return OPERAND_REGISTER;
	}
	if ((**at != '(' && !take_displacement(at, scope, &operand->number, &has_symbol)) ||
	    (take(at, "(") && !take_x86_address(at, operand)))
		return OPERAND_UNREADABLE;
	if (operand->base != X86_INSTRUCTION_POINTER)
		return OPERAND_MEMORY;
	/* In a probe the instruction pointer is the probe's own address. */
	operand->number = (__s64)((uint64_t)operand->number - scope->address);
	return has_symbol ? OPERAND_MEMORY : OPERAND_UNREADABLE;
}

static bool take_arm64_register(const char **at, const char *width, __u8 *number)
{
	const char *start = *at;
	__s64 index;

	if (take(at, "sp")) {
		*number = ARM64_STACK_POINTER;
		return true;
	}
	if (take(at, width) && take_number(at, &index) && index >= 0 &&
	    index < ARM64_STACK_POINTER) {
		*number = (__u8)index;
		return true;
	}
	*at = start;
	return false;
}

static bool take_arm64_number(const char **at, __s64 *number)
{
	take(at, "#");
	return take_number(at, number);
}

/* What follows the opening bracket: a base, and an offset or a shifted index. */
static bool take_arm64_address(const char **at, struct operand *operand)
{
	__s64 shift = 0;

	if (!take_arm64_register(at, "x", &operand->base))
		return false;
	if (!take(at, ","))
		return take(at, "]");
	if (!take_arm64_register(at, "x", &operand->index))
		return take_arm64_number(at, &operand->number) && take(at, "]");
	if (take(at, ",") && !(take(at, "lsl") && take_arm64_number(at, &shift)))
		return false;
	operand->shift = (__u8)shift;
	return shift >= 0 && shift <= 3 && take(at, "]");
}

static enum operand_mode parse_arm64(const char **at, struct operand *operand)
{
	if (take(at, "["))
		return take_arm64_address(at, operand) ? OPERAND_MEMORY : OPERAND_UNREADABLE;
	if (take(at, "xzr") || take(at, "wzr"))
		return OPERAND_CONSTANT;
	if (take_arm64_register(at, "x", &operand->base) ||
	    take_arm64_register(at, "w", &operand->base))
		return OPERAND_REGISTER;
	return take_arm64_number(at, &operand->number) ? OPERAND_CONSTANT : OPERAND_UNREADABLE;
}

/* "8@", "-4@" or "8f@". The oldest notes have none, and mean a signed word. 0 if it is wrong. */
static __u8 parse_type(const char **at)
{
	bool is_float;
	__s64 size;

	if (!strchr(*at, '@'))
		return TRACEPROBE_VALUE_SIGNED + 3;
	if (!take_number(at, &size))
		return 0;
	is_float = take(at, "f");
	if (!take(at, "@"))
		return 0;
	for (__u8 log = 0; log < 4; log++) {
		if (size != 1 << log && size != -(1 << log))
			continue;
		if (is_float)
			return log == 2	  ? TRACEPROBE_VALUE_FLOAT
			       : log == 3 ? TRACEPROBE_VALUE_DOUBLE
					  : 0;
		return log + (size < 0 ? TRACEPROBE_VALUE_SIGNED : TRACEPROBE_VALUE_UNSIGNED);
	}
	return 0;
}

/* An operand ends at a space that is not inside brackets. */
static size_t operand_length(const char *text)
{
	size_t length = 0;

	for (bool inside = false; text[length] && (inside || text[length] != ' '); length++)
		if (strchr("[(])", text[length]))
			inside = text[length] == '[' || text[length] == '(';
	return length;
}

size_t operands_count(const char *text)
{
	size_t count = 0;

	for (; *(text += strspn(text, " ")); text += operand_length(text))
		count++;
	return count;
}

bool operand_parse(const char **text, const struct operand_scope *scope, struct operand *operand)
{
	const struct operand blank = { .base = OPERAND_NO_REGISTER, .index = OPERAND_NO_REGISTER };
	char one[LONGEST_OPERAND] = "";
	const char *at = one;
	size_t length;
	__u8 type;

	*text += strspn(*text, " ");
	length = operand_length(*text);
	if (length < sizeof(one))
		memcpy(one, *text, length);
	*text += length;

	*operand = blank;
	type = parse_type(&at);
	if (type && *at)
		operand->mode = scope->machine == EM_X86_64 ? parse_x86(&at, scope, operand)
							    : parse_arm64(&at, operand);
	if (*at || operand->mode == OPERAND_UNREADABLE)
		*operand = blank;
	operand->type = type ? type : TRACEPROBE_VALUE_SIGNED + 3;
	return length > 0;
}

struct operand operand_of_register(uint16_t machine, uint64_t number, int64_t offset)
{
	static const __u8 x86[] = { 10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0 };

	if (number >= (machine == EM_X86_64 ? COUNT_OF(x86) : ARM64_STACK_POINTER + 1))
		return (struct operand){ .type = TRACEPROBE_VALUE_POINTER };
	return (struct operand){ offset, OPERAND_REGISTER, TRACEPROBE_VALUE_POINTER,
				 machine == EM_X86_64 ? x86[number] : (__u8)number,
				 .index = OPERAND_NO_REGISTER };
}
