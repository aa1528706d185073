/*
 * Steps from a frame to its caller's, in a copy of a stack of this machine's kind. The copy and the
 * rules that lead through it both come from the traced process, and neither is trusted.
 */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

/* Registers have their DWARF numbers. */
#ifdef __x86_64__
#define UNWIND_REGISTERS 17
#define UNWIND_FP 6
#define UNWIND_SP 7
#define UNWIND_RETURN 16
#define SIGRETURN_CODE "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"
#else
#define UNWIND_REGISTERS 32
#define UNWIND_FP 29
#define UNWIND_SP 31
#define UNWIND_RETURN 30
#define SIGRETURN_CODE "\x68\x11\x80\xd2\x01\x00\x00\xd4"
#endif

struct stack_memory {
	uint64_t start, size;
	const uint8_t *bytes;
};

struct unwinder {
	struct stack_memory memory;
	uint64_t registers[UNWIND_REGISTERS];
	uint64_t pc;
	bool is_interrupted; /* `pc` is the next instruction to run, and no return address */
	bool is_chained;     /* the last step was by the frame pointer, so on arm64 sp is a guess */
};

enum unwind_result {
	UNWIND_STEPPED,
	UNWIND_OUTERMOST,
	UNWIND_LOST,
};

/* At the innermost frame, from the kernel's pt_regs. */
void unwinder_begin(struct unwinder *unwinder, const uint64_t *saved, struct stack_memory memory);

/* By the call frame information for its pc. */
enum unwind_result unwind_by_cfi(struct unwinder *unwinder, Dwarf_Frame *rules);
enum unwind_result unwind_by_frame_pointer(struct unwinder *unwinder);
/* From a Go function that has moved the stack pointer by so much. */
enum unwind_result unwind_go(struct unwinder *unwinder, uint64_t frame_size);
/* From the vDSO that begins there. On arm64 it has no rules, and not always a frame. */
enum unwind_result unwind_vdso(struct unwinder *unwinder, uint64_t vdso);
/* From the code to which a signal handler returns. */
enum unwind_result unwind_signal(struct unwinder *unwinder);
/* From one of the stubs that Python makes for perf, which need not set the frame pointer. */
enum unwind_result unwind_python_stub(struct unwinder *unwinder);
