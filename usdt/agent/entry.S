/* SPDX-License-Identifier: MIT */
/* The few things that C cannot say. */

.macro function name
	.globl \name
	.hidden \name
	.type \name, %function
	.balign 16
\name:
#ifdef __x86_64__
	endbr64
#else
	hint 34
#endif
.endm

	.text
#ifdef __x86_64__

/* The stub has stepped over the red zone, and saved %rax, %rsi and %rdx, which has the site. */
function agent_entry
	.irp register, rcx, rdi, r8, r9, r10, r11
	push %\register
	.endr
	push %rbp
	mov %rsp, %rbp
	and $-16, %rsp
	mov %rdx, %rdi
	call agent_hit
	leave
	.irp register, r11, r10, r9, r8, rdi, rcx
	pop %\register
	.endr
	ret

function agent_raw_syscall
	mov %rdi, %rax
	mov %rsi, %rdi
	mov %rdx, %rsi
	mov %rcx, %rdx
	mov %r8, %r10
	mov %r9, %r8
	mov 8(%rsp), %r9
	syscall
	ret

function agent_call_libc
	push %rbp
	mov %rsp, %rbp
	and $-16, %rsp
	sub $256, %rsp
	.irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
	movaps %xmm\n, 16 * \n(%rsp)
	.endr
	mov %rdi, %rax
	mov %rsi, %rdi
	mov %rdx, %rsi
	call *%rax
	.irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
	movaps 16 * \n(%rsp), %xmm\n
	.endr
	leave
	ret

#else

.macro pairs instruction
	\instruction x2, x3, [sp, 0]
	\instruction x4, x5, [sp, 16]
	\instruction x6, x7, [sp, 32]
	\instruction x8, x9, [sp, 48]
	\instruction x10, x11, [sp, 64]
	\instruction x12, x13, [sp, 80]
	\instruction x14, x15, [sp, 96]
	\instruction x17, x18, [sp, 112]
.endm

.macro vectors instruction
	.irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
	\instruction q\n, [sp, 16 + 16 * \n]
	.endr
.endm

/* The stub has saved x0, x1, x16 and x30. */
function agent_entry
	sub sp, sp, 144
	pairs stp
	mrs x2, nzcv
	stp x2, x30, [sp, 128]
	bl agent_hit
	ldp x2, x30, [sp, 128]
	msr nzcv, x2
	pairs ldp
	add sp, sp, 144
	ret

function agent_raw_syscall
	mov x8, x0
	mov x0, x1
	mov x1, x2
	mov x2, x3
	mov x3, x4
	mov x4, x5
	mov x5, x6
	svc 0
	ret

function agent_call_libc
	sub sp, sp, 528
	stp x29, x30, [sp]
	vectors str
	mov x16, x0
	mov x0, x1
	mov x1, x2
	blr x16
	vectors ldr
	ldp x29, x30, [sp]
	add sp, sp, 528
	ret

#endif

	.section .note.GNU-stack, "", %progbits
