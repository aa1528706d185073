#include <criterion/criterion.h>
#include <elf.h>

#include "random.h"
#include "sites/instruction.h"
#include "support/array.h"

#define ADDRESS 0x10000000

static bool decode(uint16_t machine, const void *code, size_t size, struct instruction *instruction)
{
	struct instruction_decoder decoder;
	bool is_decoded;

	cr_assert(instruction_decoder_open(&decoder, machine));
	is_decoded = instruction_decode(&decoder, code, size, ADDRESS, instruction);
	instruction_decoder_close(&decoder);
	return is_decoded;
}

Test(instruction, x86_probes_go_only_where_the_kernel_runs_them_faithfully)
{
	static const struct {
		const char *text;
		uint8_t code[12], size;
		enum flow flow;
		bool is_probeable;
	} cases[] = {
		{ "push %rbp", { 0x55 }, 1, FLOW_NEXT, true },
		{ "endbr64", { 0xf3, 0x0f, 0x1e, 0xfa }, 4, FLOW_NEXT, true },
		{ "rep ret", { 0xf3, 0xc3 }, 2, FLOW_RETURN, true },
		{ "bnd jmp", { 0xf2, 0xe9, 1, 0, 0, 0 }, 6, FLOW_JUMP, true },
		{ "jmp *%rax", { 0xff, 0xe0 }, 2, FLOW_INDIRECT, true },
		{ "notrack jmp *%rax", { 0x3e, 0xff, 0xe0 }, 3, FLOW_INDIRECT, false },
		{ "lock incl (%rdi)", { 0xf0, 0xff, 0x07 }, 3, FLOW_NEXT, false },
		{ "mov %eax,%ss", { 0x8e, 0xd0 }, 2, FLOW_NEXT, false },
		{ "vpor", { 0xc5, 0xf9, 0xeb, 0xc1 }, 4, FLOW_NEXT, false },
		{ "jrcxz", { 0xe3, 4 }, 2, FLOW_BRANCH, false },
		{ "loop", { 0xe2, 4 }, 2, FLOW_BRANCH, false },
		{ "int3", { 0xcc }, 1, FLOW_TRAP, false },
		{ "ud1 2(%eax),%eax", { 0x67, 0x0f, 0xb9, 0x40, 0x02 }, 0, FLOW_NEXT, false },
		{ "vaddps {rn-sae}", { 0x62, 0xf1, 0x7c, 0x18, 0x58, 0xc1 }, 0, FLOW_NEXT, false },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct instruction got;

		cr_assert_eq(decode(EM_X86_64, cases[i].code, sizeof(cases[i].code), &got),
			     cases[i].size > 0, "%s", cases[i].text);
		cr_assert(got.size == cases[i].size && got.flow == cases[i].flow &&
				  got.is_probeable == cases[i].is_probeable,
			  "%s", cases[i].text);
	}
}

Test(instruction, arm64_branches_lead_where_they_were_encoded_to)
{
	static const struct {
		uint32_t word;
		int low_bit, bits;
		enum flow flow;
	} forms[] = {
		{ 0x14000000, 0, 26, FLOW_JUMP },   /* b */
		{ 0x54000001, 5, 19, FLOW_BRANCH }, /* b.ne */
		{ 0xb4000003, 5, 19, FLOW_BRANCH }, /* cbz x3 */
		{ 0x37f80002, 5, 14, FLOW_BRANCH }, /* tbnz w2, 31 */
	};
	struct random random = { 3 };

	for (size_t round = 0; round < 4000; round++) {
		__auto_type form = forms[round % COUNT_OF(forms)];
		int64_t words =
			(int64_t)random_below(&random, 1U << form.bits) - (1 << (form.bits - 1));
		uint32_t word = form.word | ((uint32_t)words & ((1U << form.bits) - 1))
						    << form.low_bit;
		struct instruction got;

		cr_assert(decode(EM_AARCH64, &word, sizeof(word), &got) && got.flow == form.flow &&
				  got.target == (uint64_t)(ADDRESS + 4 * words),
			  "%08x", word);
	}
}

Test(instruction, arm64_probes_avoid_hints_exclusives_and_authentication)
{
	/* ret, br x16, stp x29, x30, [sp, -16]!; and then retaa, paciasp, ldaxr, svc. */
	static const uint32_t words[] = { 0xd65f03c0, 0xd61f0200, 0xa9bf7bfd, 0xd65f0bff,
					  0xd503233f, 0xc85ffc01, 0xd4000001 };

	for (size_t i = 0; i < COUNT_OF(words); i++) {
		struct instruction got;

		cr_assert(decode(EM_AARCH64, &words[i], sizeof(words[i]), &got));
		cr_assert_eq(got.is_probeable, i < 3, "%08x", words[i]);
	}
}
