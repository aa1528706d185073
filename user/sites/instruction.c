#include "sites/instruction.h"

#include <capstone.h>
#include <elf.h>
#include <string.h>

#include "sites/operand.h"
#include "support/array.h"

#if CS_API_MAJOR < 5
#define X86_INS_UD1 X86_INS_UD2B
#endif

#define ARM64_SP 31

bool instruction_decoder_open(struct instruction_decoder *decoder, uint16_t machine)
{
	*decoder = (struct instruction_decoder){ 0 };
	if (machine != EM_X86_64)
		return true;
	if (cs_open(CS_ARCH_X86, CS_MODE_64, &decoder->capstone) != CS_ERR_OK)
		return false;
	cs_option(decoder->capstone, CS_OPT_DETAIL, CS_OPT_ON);
	decoder->scratch = cs_malloc(decoder->capstone);
	return decoder->scratch;
}

void instruction_decoder_close(struct instruction_decoder *decoder)
{
	if (decoder->scratch)
		cs_free(decoder->scratch, 1);
	if (decoder->capstone)
		cs_close(&decoder->capstone);
}

static size_t x86_prefix_size(const cs_insn *insn)
{
	static const uint8_t prefixes[] = { 0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65,
					    0x66, 0x67, 0xf0, 0xf2, 0xf3 };
	size_t size = 0;

	while (size < insn->size && memchr(prefixes, insn->bytes[size], sizeof(prefixes)))
		size++;
	return size;
}

/*
 * Uprobes reject a lock, most segment prefixes and some opcodes, and have taken AVX instructions
 * for the jumps and nops whose opcodes they share. So only what functions commonly begin with is
 * probed.
 */
static bool x86_is_probeable(const cs_insn *insn, enum flow flow)
{
	static const unsigned common[] = {
		X86_INS_PUSH,	 X86_INS_MOV,	 X86_INS_MOVABS,  X86_INS_MOVZX,   X86_INS_MOVSX,
		X86_INS_MOVSXD,	 X86_INS_LEA,	 X86_INS_ADD,	  X86_INS_SUB,	   X86_INS_AND,
		X86_INS_OR,	 X86_INS_XOR,	 X86_INS_CMP,	  X86_INS_TEST,	   X86_INS_NOT,
		X86_INS_NEG,	 X86_INS_INC,	 X86_INS_DEC,	  X86_INS_SHL,	   X86_INS_SHR,
		X86_INS_SAR,	 X86_INS_IMUL,	 X86_INS_MOVAPS,  X86_INS_MOVAPD,  X86_INS_MOVQ,
		X86_INS_MOVD,	 X86_INS_PXOR,	 X86_INS_XORPS,	  X86_INS_UCOMISD, X86_INS_COMISD,
		X86_INS_UCOMISS, X86_INS_COMISS, X86_INS_ENDBR64, X86_INS_RET,	   X86_INS_JMP,
		X86_INS_CALL,
	};
	const uint8_t move_to_segment = 0x8e;

	for (size_t i = 0; i < x86_prefix_size(insn); i++)
		if (insn->bytes[i] < 0x40 || insn->bytes[i] == 0xf0 ||
		    (insn->bytes[i] == 0x66 && flow != FLOW_NEXT))
			return false;
	for (size_t i = 0; i < COUNT_OF(common); i++)
		if (insn->id == common[i])
			return insn->detail->x86.opcode[0] != move_to_segment;
	return false;
}

/* Capstone 4 gets the sizes of these wrong: ud0, ud1, and AVX-512 with a rounding mode. */
static bool x86_size_is_doubtful(const cs_insn *insn)
{
	size_t prefix = x86_prefix_size(insn);
	const uint8_t *bytes = insn->bytes + prefix;

	return insn->id == X86_INS_UD0 || insn->id == X86_INS_UD1 ||
	       (prefix + 6 <= insn->size && bytes[0] == 0x62 && bytes[3] & 0x10 &&
		bytes[5] >= 0xc0);
}

static enum flow x86_flow(csh capstone, const cs_insn *insn)
{
	bool is_direct =
		insn->detail->x86.op_count && insn->detail->x86.operands[0].type == X86_OP_IMM;

	switch (insn->id) {
	case X86_INS_RET:
		return FLOW_RETURN;
	case X86_INS_CALL:
		return FLOW_CALL;
	case X86_INS_JMP:
		return is_direct ? FLOW_JUMP : FLOW_INDIRECT;
	case X86_INS_UD2:
	case X86_INS_INT3:
	case X86_INS_HLT:
		return FLOW_TRAP;
	default:
		return is_direct && cs_insn_group(capstone, insn, CS_GRP_BRANCH_RELATIVE)
			       ? FLOW_BRANCH
			       : FLOW_NEXT;
	}
}

static void x86_operands_read(const cs_insn *insn, struct instruction *instruction)
{
	const cs_x86 *x86 = &insn->detail->x86;
	const cs_x86_op *first = &x86->operands[0];

	for (const cs_x86_op *operand = first; operand < first + x86->op_count; operand++) {
		if (operand->type == X86_OP_MEM && operand->mem.base == X86_REG_RIP)
			instruction->reference =
				insn->address + insn->size + (uint64_t)operand->mem.disp;
		instruction->moves_stack |=
			operand->type == X86_OP_REG && operand->reg == X86_REG_RSP;
	}
	for (size_t i = 0; i < insn->detail->regs_write_count; i++)
		instruction->moves_stack |= insn->detail->regs_write[i] == X86_REG_RSP;
	instruction->moves_stack |=
		insn->id == X86_INS_ENTER || insn->id == X86_INS_PUSH || insn->id == X86_INS_POP;
	if (instruction->flow == FLOW_BRANCH || instruction->flow == FLOW_JUMP)
		instruction->target = (uint64_t)first->imm;
	else if (instruction->flow == FLOW_INDIRECT && first->type == X86_OP_REG)
		instruction->jump_register = (uint16_t)first->reg;
	else if (instruction->flow == FLOW_INDIRECT && !first->mem.base && first->mem.index)
		instruction->table = (uint64_t)first->mem.disp;
	else if (insn->id == X86_INS_ADD && first[0].type == X86_OP_REG &&
		 first[1].type == X86_OP_REG)
		instruction->sum_register = (uint16_t)first->reg;
}

static uint32_t x86_registers_set(csh capstone, const cs_insn *insn)
{
	uint8_t read_count, written_count;
	cs_regs read, written;
	uint32_t set = 0;

	if (cs_regs_access(capstone, insn, read, &read_count, written, &written_count) != CS_ERR_OK)
		return UINT32_MAX;
	for (size_t i = 0; i < written_count; i++) {
		unsigned number = operand_x86_register(cs_reg_name(capstone, written[i]) ?: "");

		set |= number == OPERAND_NO_REGISTER ? 0 : 1U << number;
	}
	return set;
}

static bool x86_decode(struct instruction_decoder *decoder, const uint8_t *code, size_t size,
		       struct instruction *instruction)
{
	uint64_t address = instruction->address;
	const cs_insn *insn = decoder->scratch;

	if (!cs_disasm_iter(decoder->capstone, &code, &size, &address, decoder->scratch) ||
	    x86_size_is_doubtful(insn))
		return false;
	instruction->size = (uint8_t)insn->size;
	instruction->flow = x86_flow(decoder->capstone, insn);
	instruction->is_probeable = x86_is_probeable(insn, instruction->flow);
	instruction->is_nop = insn->id == X86_INS_NOP;
	instruction->is_locked = insn->bytes[0] == 0xf0;
	instruction->is_unsigned_at_most = insn->id == X86_INS_JBE;
	x86_operands_read(insn, instruction);
	if (!instruction->is_probeable && instruction->flow == FLOW_NEXT)
		instruction->registers_set = x86_registers_set(decoder->capstone, insn);
	return true;
}

static uint64_t arm64_relative(uint64_t address, uint32_t word, int low_bit, int bits)
{
	return address +
	       (uint64_t)(((int64_t)((uint64_t)word << (64 - low_bit - bits)) >> (64 - bits)) * 4);
}

static void arm64_flow_read(uint32_t word, struct instruction *instruction)
{
	if ((word & 0xfc000000) == 0x14000000) { /* b */
		instruction->flow = FLOW_JUMP;
		instruction->target = arm64_relative(instruction->address, word, 0, 26);
	} else if ((word & 0xff000000) == 0x54000000 || (word & 0x7c000000) == 0x34000000) {
		/* b.cond, cbz and cbnz; tbz and tbnz reach less far. */
		instruction->flow = FLOW_BRANCH;
		instruction->target = arm64_relative(instruction->address, word, 5,
						     (word & 0x7e000000) == 0x36000000 ? 14 : 19);
		instruction->is_unsigned_at_most = (word & 0xff00001f) == 0x54000009;
	} else if ((word & 0xfc000000) == 0x94000000 ||
		   (word & 0xfeff0000) == 0xd63f0000) { /* bl, blr */
		instruction->flow = FLOW_CALL;
	} else if ((word & 0xfeff0000) == 0xd61f0000) { /* br */
		instruction->flow = FLOW_INDIRECT;
		instruction->jump_register = 1 + (word >> 5 & 31);
	} else if ((word & 0xffff0000) == 0xd65f0000) {
		instruction->flow = FLOW_RETURN;
	} else if ((word & 0xffe0001f) == 0xd4200000 || word >> 16 == 0) { /* brk, udf */
		instruction->flow = FLOW_TRAP;
	}
}

/* Every instruction is one word, so unlike Capstone 4 we need not know the newer ones. */
static bool arm64_decode(const uint8_t *code, size_t size, struct instruction *instruction)
{
	uint32_t word;
	bool is_system, is_exclusive, is_literal, is_memory;

	if (size < sizeof(word) || instruction->address % sizeof(word))
		return false;
	memcpy(&word, code, sizeof(word));
	is_system = (word & 0x1c000000) == 0x14000000; /* branches are in this class too */
	is_exclusive = (word & 0x3f000000) == 0x08000000;
	is_literal = (word & 0x3b000000) == 0x18000000;
	is_memory = (word & 0x0a000000) == 0x08000000;
	instruction->size = sizeof(word);
	arm64_flow_read(word, instruction);
	instruction->is_nop = word == 0xd503201f;
	instruction->is_exclusive = is_exclusive;
	instruction->registers_set = (1U << (word & 31)) & ~(1U << ARM64_SP);
	instruction->moves_stack = !is_system && (word >> (is_memory ? 5 : 0) & 31) == ARM64_SP;
	/* The kernel cannot emulate the jumps and returns that authenticate a pointer. */
	if (instruction->flow == FLOW_INDIRECT || instruction->flow == FLOW_RETURN)
		instruction->is_probeable = !(word & 0x0100fc1f);
	else
		instruction->is_probeable =
			(instruction->flow == FLOW_JUMP || instruction->flow == FLOW_BRANCH)
				? (word & 0xff000010) != 0x54000010
				: word & 0x18000000 && !is_system && !is_exclusive && !is_literal;
	if (is_literal)
		instruction->reference = arm64_relative(instruction->address, word, 5, 19);
	if ((word & 0xff000000) == 0x8b000000) /* add */
		instruction->sum_register = 1 + (word & 31);
	return true;
}

bool instruction_decode(struct instruction_decoder *decoder, const uint8_t *code, size_t size,
			uint64_t address, struct instruction *instruction)
{
	*instruction = (struct instruction){ .address = address };
	return decoder->scratch ? x86_decode(decoder, code, size, instruction)
				: arm64_decode(code, size, instruction);
}
