#include "symbolize/unwinder.h"

#include <dwarf.h>
#include <signal.h>
#include <string.h>
#include <sys/ucontext.h>

#define DEEPEST_EXPRESSION 16
#define LONGEST_EXPRESSION 64
#define LARGEST_VDSO (64U << 10)

#ifdef __x86_64__
#define IS_X86 true
#define CODE_ADDRESS_MASK UINT64_MAX
#define SAVED_PC 16
#define SIGNAL_REGISTERS offsetof(ucontext_t, uc_mcontext.gregs)
#define SIGNAL_PC REG_RIP
/* Where each register is in pt_regs, and in a signal's context. */
static const uint8_t saved_words[] = { 10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0, 16 };
static const uint8_t signal_words[] = { REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
					REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
					REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP };
#define WORD_IN(table, number) (table)[number]
#else
#define IS_X86 false
#define CODE_ADDRESS_MASK ((UINT64_C(1) << 48) - 1) /* the rest may sign a return address */
#define SAVED_PC 32
#define SIGNAL_REGISTERS (sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs))
#define SIGNAL_PC 32
#define WORD_IN(table, number) (number)
#endif

void unwinder_begin(struct unwinder *unwinder, const uint64_t *saved, struct stack_memory memory)
{
	*unwinder = (struct unwinder){ memory, .pc = saved[SAVED_PC], .is_interrupted = true };
	for (size_t i = 0; i < UNWIND_REGISTERS; i++)
		unwinder->registers[i] = saved[WORD_IN(saved_words, i)];
}

static bool word_read(const struct unwinder *unwinder, uint64_t address, uint64_t *word)
{
	uint64_t offset = address - unwinder->memory.start;

	if (offset >= unwinder->memory.size || unwinder->memory.size - offset < sizeof(*word))
		return false;
	memcpy(word, unwinder->memory.bytes + offset, sizeof(*word));
	return true;
}

/* The operations that push a value and take none. */
static bool operand_get(const struct unwinder *unwinder, const Dwarf_Op *op, uint64_t cfa,
			uint64_t *value)
{
	uint64_t number = op->number, offset = op->number2;

	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31) {
		*value = op->atom - DW_OP_lit0;
	} else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts) {
		*value = op->number;
	} else if (op->atom == DW_OP_call_frame_cfa) {
		*value = cfa;
	} else {
		if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31) {
			number = op->atom - DW_OP_breg0;
			offset = op->number;
		} else if (op->atom != DW_OP_bregx && op->atom != DW_OP_regx) {
			return false;
		}
		if (number >= UNWIND_REGISTERS)
			return false;
		*value = unwinder->registers[number] + (op->atom == DW_OP_regx ? 0 : offset);
	}
	return true;
}

static bool operator_apply(uint8_t atom, uint64_t *left, uint64_t right)
{
	if (atom == DW_OP_plus)
		*left += right;
	else if (atom == DW_OP_minus)
		*left -= right;
	else if (atom == DW_OP_mul)
		*left *= right;
	else if (atom == DW_OP_and)
		*left &= right;
	else if (atom == DW_OP_shl)
		*left <<= right & 63;
	else if (atom == DW_OP_ge)
		*left = (int64_t)*left >= (int64_t)right;
	else
		return false;
	return true;
}

/* Knows what compilers, linkers and hand-written assembly put in unwind tables. */
static bool evaluate(const struct unwinder *unwinder, const Dwarf_Op *ops, size_t count,
		     uint64_t cfa, uint64_t *result)
{
	uint64_t stack[DEEPEST_EXPRESSION + 1] = { 0 }, *top = stack;

	if (count > LONGEST_EXPRESSION)
		return false;
	for (const Dwarf_Op *op = ops; op < ops + count; op++) {
		if (op->atom == DW_OP_plus_uconst) {
			*top += op->number;
		} else if (op->atom == DW_OP_deref) {
			if (!word_read(unwinder, *top, top))
				return false;
		} else if (top > stack && operator_apply(op->atom, top - 1, *top)) {
			top--;
		} else if (op->atom != DW_OP_stack_value &&
			   (top == stack + DEEPEST_EXPRESSION ||
			    !operand_get(unwinder, op, cfa, ++top))) {
			return false;
		}
	}
	*result = *top;
	return top > stack;
}

/* Leaves `*value` alone if the register has no rule. */
static enum unwind_result register_restore(const struct unwinder *unwinder, Dwarf_Frame *rules,
					   int number, uint64_t cfa, uint64_t *value)
{
	Dwarf_Op own[3], *ops;
	size_t count;

	if (dwarf_frame_register(rules, number, own, &ops, &count) != 0)
		return UNWIND_LOST;
	if (!count)
		return ops ? UNWIND_OUTERMOST : UNWIND_STEPPED; /* undefined, or the same */
	if (!evaluate(unwinder, ops, count, cfa, value))
		return UNWIND_LOST;
	if (ops[count - 1].atom == DW_OP_stack_value || ops[count - 1].atom == DW_OP_regx)
		return UNWIND_STEPPED;
	return word_read(unwinder, *value, value) ? UNWIND_STEPPED : UNWIND_LOST;
}

static enum unwind_result caller_enter(struct unwinder *unwinder, uint64_t pc, uint64_t sp,
				       bool is_chained)
{
	/* Only a function that has called nothing can have left the stack as it found it. */
	if (sp < unwinder->registers[UNWIND_SP] + !unwinder->is_interrupted)
		return UNWIND_LOST;
	unwinder->pc = unwinder->registers[UNWIND_RETURN] = pc & CODE_ADDRESS_MASK;
	unwinder->registers[UNWIND_SP] = sp;
	unwinder->is_interrupted = false;
	unwinder->is_chained = is_chained;
	return unwinder->pc ? UNWIND_STEPPED : UNWIND_LOST;
}

/* The frame pointer leads to where it is saved, and the rules say how far that is from the CFA. */
static void cfa_from_frame_pointer(const struct unwinder *unwinder, Dwarf_Frame *rules,
				   uint64_t *cfa)
{
	Dwarf_Op own[3], *ops;
	uint64_t offset;
	size_t count;

	if (dwarf_frame_register(rules, UNWIND_FP, own, &ops, &count) == 0 &&
	    evaluate(unwinder, ops, count, 0, &offset))
		*cfa = unwinder->registers[UNWIND_FP] - offset;
}

enum unwind_result unwind_by_cfi(struct unwinder *unwinder, Dwarf_Frame *rules)
{
	int return_column = dwarf_frame_info(rules, NULL, NULL, NULL);
	uint64_t caller[UNWIND_REGISTERS], cfa, pc;
	enum unwind_result result;
	Dwarf_Op *ops;
	size_t count;

	if (return_column < 0 || return_column >= UNWIND_REGISTERS ||
	    dwarf_frame_cfa(rules, &ops, &count) != 0 || !evaluate(unwinder, ops, count, 0, &cfa))
		return UNWIND_LOST;
	if (!IS_X86 && unwinder->is_chained)
		cfa_from_frame_pointer(unwinder, rules, &cfa);
	pc = unwinder->registers[return_column];
	result = register_restore(unwinder, rules, return_column, cfa, &pc);
	if (result != UNWIND_STEPPED)
		return result;
	memcpy(caller, unwinder->registers, sizeof(caller));
	for (int i = 0; i < UNWIND_REGISTERS; i++)
		if (i != UNWIND_SP &&
		    register_restore(unwinder, rules, i, cfa, &caller[i]) == UNWIND_LOST)
			caller[i] = 0;
	memcpy(unwinder->registers, caller, sizeof(caller));
	return caller_enter(unwinder, pc, cfa, false);
}

enum unwind_result unwind_by_frame_pointer(struct unwinder *unwinder)
{
	uint64_t *fp = &unwinder->registers[UNWIND_FP], record = *fp, pc;

	/* In code that keeps no frame pointer, a zero there means nothing. */
	if (!record)
		return unwinder->is_chained ? UNWIND_OUTERMOST : UNWIND_LOST;
	if (record % 8 || !word_read(unwinder, record + 8, &pc) || !word_read(unwinder, record, fp))
		return UNWIND_LOST;
	return caller_enter(unwinder, pc, record + 16, true);
}

enum unwind_result unwind_go(struct unwinder *unwinder, uint64_t frame_size)
{
	uint64_t sp = unwinder->registers[UNWIND_SP], pc = unwinder->registers[UNWIND_RETURN];
	uint64_t *fp = &unwinder->registers[UNWIND_FP], return_at = IS_X86 ? sp + frame_size : sp;

	if (!IS_X86 && unwinder->is_chained && !unwinder->is_interrupted)
		sp = return_at = *fp + 8;
	if ((IS_X86 || frame_size) && !word_read(unwinder, return_at, &pc))
		return UNWIND_LOST;
	if (frame_size && *fp == return_at - 8)
		word_read(unwinder, *fp, fp);
	return caller_enter(unwinder, pc, sp + frame_size + (IS_X86 ? 8 : 0), false);
}

enum unwind_result unwind_vdso(struct unwinder *unwinder, uint64_t vdso)
{
	uint64_t link = unwinder->registers[UNWIND_RETURN] & CODE_ADDRESS_MASK, saved = 0;

	word_read(unwinder, unwinder->registers[UNWIND_FP] + 8, &saved);
	if (link - vdso < LARGEST_VDSO || link == (saved & CODE_ADDRESS_MASK) ||
	    !unwinder->is_interrupted || IS_X86)
		return unwind_by_frame_pointer(unwinder);
	return caller_enter(unwinder, link, unwinder->registers[UNWIND_SP], true);
}

enum unwind_result unwind_signal(struct unwinder *unwinder)
{
	uint64_t words = unwinder->registers[UNWIND_SP] + SIGNAL_REGISTERS;

	for (size_t i = 0; i < UNWIND_REGISTERS; i++)
		if (!word_read(unwinder, words + 8 * (uint64_t)WORD_IN(signal_words, i),
			       &unwinder->registers[i]))
			return UNWIND_LOST;
	unwinder->is_interrupted = true;
	unwinder->is_chained = false;
	return word_read(unwinder, words + 8 * (uint64_t)SIGNAL_PC, &unwinder->pc) ? UNWIND_STEPPED
										   : UNWIND_LOST;
}

enum unwind_result unwind_python_stub(struct unwinder *unwinder)
{
	uint64_t sp = unwinder->registers[UNWIND_SP], *fp = &unwinder->registers[UNWIND_FP], pc;

	if (!IS_X86 && unwinder->is_chained)
		return unwind_by_frame_pointer(unwinder);
	if (!word_read(unwinder, sp + 8, &pc) || (*fp == sp && !word_read(unwinder, sp, fp)))
		return UNWIND_LOST;
	return caller_enter(unwinder, pc, sp + 16, false);
}
