#include <criterion/criterion.h>
#include <elf.h>
#include <inttypes.h>
#include <stdio.h>

#include "random.h"
#include "sites/operand.h"
#include "support/array.h"
#include "support/text.h"

#define PROBE 0x1000
#define GLOBAL 0x9000
#define NONE OPERAND_NO_REGISTER
#define RIP 16

/* In the order of pt_regs. */
static const char *const x86_names[] = { "r15", "r14", "r13", "r12", "rbp", "rbx", "r11", "r10",
					 "r9",	"r8",  "rax", "rcx", "rdx", "rsi", "rdi" };

static bool resolve(void *context, struct traceprobe_text symbol, uint64_t *address)
{
	(void)context;
	*address = GLOBAL;
	return text_equal(symbol, TEXT("total.0"));
}

/* A second operand follows, which must come out whole whatever the first is. */
static void expect(uint16_t machine, const char *written, struct operand wanted)
{
	struct operand_scope scope = { machine, PROBE, resolve, NULL };
	struct operand got, next;
	char list[256];
	const char *at = list;

	snprintf(list, sizeof(list), "%s 2@%s9", written, machine == EM_X86_64 ? "$" : "");
	cr_assert(operand_parse(&at, &scope, &got) && operand_parse(&at, &scope, &next));
	cr_assert(got.mode == wanted.mode && got.type == wanted.type &&
			  got.number == wanted.number && got.base == wanted.base &&
			  got.index == wanted.index && got.shift == wanted.shift,
		  "%s", written);
	cr_assert(next.mode == OPERAND_CONSTANT && next.number == 9, "after %s", written);
	cr_assert_not(operand_parse(&at, &scope, &next));
}

static struct operand made(enum operand_mode mode, uint8_t type, int64_t number, size_t base,
			   size_t index, size_t shift)
{
	return (struct operand){ .number = number,
				 .mode = mode,
				 .type = type,
				 .base = (uint8_t)base,
				 .index = (uint8_t)index,
				 .shift = (uint8_t)shift };
}

#define EXPECT(machine, wanted, ...) \
	do { \
		char written[128]; \
		snprintf(written, sizeof(written), __VA_ARGS__); \
		expect(machine, written, wanted); \
	} while (0)

Test(operand, what_a_compiler_writes_is_read_back)
{
	struct random random = { 6 };

	for (int round = 0; round < 2000; round++) {
		size_t log = random_below(&random, 4), shift = random_below(&random, 4);
		size_t a = random_below(&random, COUNT_OF(x86_names)),
		       b = random_below(&random, COUNT_OF(x86_names));
		bool is_signed = random_below(&random, 2);
		int size = (is_signed ? -1 : 1) * (1 << log);
		uint8_t type = (uint8_t)log +
			       (is_signed ? TRACEPROBE_VALUE_SIGNED : TRACEPROBE_VALUE_UNSIGNED);
		int64_t wide = (int64_t)random_next(&random) >> random_below(&random, 64),
			n = (int32_t)wide;

		EXPECT(EM_X86_64, made(OPERAND_CONSTANT, type, wide, NONE, NONE, 0), "%d@$%" PRId64,
		       size, wide);
		EXPECT(EM_X86_64, made(OPERAND_REGISTER, type, 0, a, NONE, 0), "%d@%%%s", size,
		       x86_names[a]);
		EXPECT(EM_X86_64, made(OPERAND_MEMORY, type, 0, a, NONE, 0), "%d@(%%%s)", size,
		       x86_names[a]);
		EXPECT(EM_X86_64, made(OPERAND_MEMORY, type, n, a, b, shift),
		       "%d@%" PRId64 "(%%%s,%%%s,%d)", size, n, x86_names[a], x86_names[b],
		       1 << shift);
		EXPECT(EM_X86_64, made(OPERAND_MEMORY, type, GLOBAL + n - PROBE, RIP, NONE, 0),
		       "%d@%" PRId64 "+total.0(%%rip)", size, n);
		EXPECT(EM_X86_64, made(OPERAND_MEMORY, type, GLOBAL + n, NONE, b, shift),
		       "%d@total.0%+" PRId64 "(,%%%s,%d)", size, n, x86_names[b], 1 << shift);
		EXPECT(EM_AARCH64, made(OPERAND_CONSTANT, type, wide, NONE, NONE, 0), "%d@%" PRId64,
		       size, wide);
		EXPECT(EM_AARCH64, made(OPERAND_REGISTER, type, 0, a + b, NONE, 0), "%d@x%zu", size,
		       a + b);
		EXPECT(EM_AARCH64, made(OPERAND_MEMORY, type, n, 31, NONE, 0),
		       "%d@[sp, %" PRId64 "]", size, n);
		EXPECT(EM_AARCH64, made(OPERAND_MEMORY, type, 0, a, b, shift),
		       "%d@[x%zu, x%zu, lsl %zu]", size, a, b, shift);
	}
}

Test(operand, what_cannot_be_read_costs_only_itself)
{
	static const char *const x86[] = { "8@%xmm0",  "8@other(%rip)",	  "8@16(%rip)",
					   "8@%fs:40", "8@(%rax,%rbx,3)", "8@(%eax)",
					   "8@" };
	static const char *const arm64[] = { "8@v0", "8@x31", "8@[x0, #:lo12:total]",
					     "8@[x0, x1, lsl 9]" };
	struct operand unreadable =
		made(OPERAND_UNREADABLE, TRACEPROBE_VALUE_UNSIGNED + 3, 0, NONE, NONE, 0);

	for (size_t i = 0; i < COUNT_OF(x86); i++)
		expect(EM_X86_64, x86[i], unreadable);
	for (size_t i = 0; i < COUNT_OF(arm64); i++)
		expect(EM_AARCH64, arm64[i], unreadable);
}

Test(operand, any_text_gives_registers_that_exist_and_comes_to_an_end)
{
	static const char *const pieces[] = { "8@",
					      "-4@",
					      "8f@",
					      "%rax",
					      "%ah",
					      "%rip",
					      "(",
					      ")",
					      "[",
					      "]",
					      ",",
					      " ",
					      "$",
					      "-",
					      "+",
					      "4",
					      "99999999999999999999",
					      "x",
					      "sp",
					      "lsl",
					      "total.0",
					      "\xff" };
	struct random random = { 7 };

	for (int round = 0; round < 50000; round++) {
		struct operand_scope scope = { round % 2 ? EM_X86_64 : EM_AARCH64, PROBE, resolve,
					       NULL };
		char text[256] = "", *end = text;
		struct operand operand;

		for (uint64_t count = random_below(&random, 10); count--;)
			end = stpcpy(end, pieces[random_below(&random, COUNT_OF(pieces))]);
		for (const char *at = text, *before = at; operand_parse(&at, &scope, &operand);
		     before = at)
			if (at <= before || at > end || operand.shift > 8 ||
			    (operand.base > 31 && operand.base != NONE) ||
			    (operand.index > 31 && operand.index != NONE))
				cr_assert_fail("%s", text);
	}
}
