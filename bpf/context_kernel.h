/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The kernel types that only the kernel.* categories read. CO-RE ignores what follows a "___". */
#pragma once

#include "kernel.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct qstr___context {
	const char *name;
};

struct dentry___context {
	struct dentry___context *d_parent;
	struct qstr___context d_name;
};

struct vfsmount___context {
	struct dentry___context *mnt_root;
};

struct mount___context {
	struct mount___context *mnt_parent;
	struct dentry___context *mnt_mountpoint;
	struct vfsmount___context mnt;
};

struct path___context {
	struct vfsmount___context *mnt;
	struct dentry___context *dentry;
};

struct inode___context {
	__u16 i_mode;
};

struct file___context {
	struct path___context f_path;
	struct inode___context *f_inode;
	void *private_data;
};

struct fdtable___context {
	unsigned int max_fds;
	struct file___context **fd;
};

struct files_struct___context {
	struct fdtable___context *fdt;
};

struct fs_struct___context {
	struct path___context root;
};

struct in6_addr___context {
	char unused;
};

struct sock_common___context {
	__u32 skc_daddr, skc_rcv_saddr;
	__u16 skc_dport, skc_num, skc_family;
	struct in6_addr___context skc_v6_daddr, skc_v6_rcv_saddr;
};

struct sock___context {
	struct sock_common___context __sk_common;
	__u16 sk_protocol;
};

struct socket___context {
	struct sock___context *sk;
};

/* Its sockaddr follows it. */
struct unix_address___context {
	int len;
};

struct unix_sock___context {
	struct unix_address___context *addr;
	struct unix_sock___context *peer;
};

struct linux_binprm___context {
	const char *filename;
};

struct mm_struct___context {
	unsigned long start_stack, arg_start, arg_end;
	struct file___context *exe_file;
};

struct thread_struct___context {
	unsigned long fsbase;
	struct {
		unsigned long tp_value;
	} uw;
};

struct task_struct___context {
	struct mm_struct___context *mm;
	struct files_struct___context *files;
	struct fs_struct___context *fs;
	unsigned long nvcsw, nivcsw;
	int exit_code;
	struct thread_struct___context thread;
};

#pragma clang attribute pop

#define TASK_READ(task, ...) BPF_CORE_READ((struct task_struct___context *)(task), __VA_ARGS__)

#define PF_IO_WORKER 0x10
#define PF_FORKNOEXEC 0x40
#define PF_KTHREAD 0x200000

/* By their words in pt_regs. */
#if defined(__TARGET_ARCH_x86)
#define SAVED_REGISTERS 21
#define SAVED_PC 16
#define SAVED_CALL 15
#define SAVED_ARGUMENTS(words) \
	{ \
		(words)[14], (words)[13], (words)[12], (words)[7], (words)[9], (words)[8] \
	}
#define SAVED_IS_32_BIT(words) ((__u16)(words)[17] == 0x23)
#define TASK_TLS(task) TASK_READ(task, thread.fsbase)
#elif defined(__TARGET_ARCH_arm64)
#define SAVED_REGISTERS 36
#define SAVED_PC 32
#define SAVED_CALL 35
#define SAVED_ARGUMENTS(words) \
	{ \
		(words)[34], (words)[1], (words)[2], (words)[3], (words)[4], (words)[5] \
	}
#define SAVED_IS_32_BIT(words) ((words)[33] & 0x10)
#define TASK_TLS(task) TASK_READ(task, thread.uw.tp_value)
#endif

/* The verifier lets a global function take a kernel pointer only as a number. */
static __always_inline __u64 pointer_number(const void *pointer)
{
	__u64 number;

	bpf_probe_read_kernel(&number, sizeof(number), &pointer);
	return number;
}

/* A word of the registers with which the task last left user space. */
static __always_inline __u64 task_register(struct task_struct *task, __u32 word)
{
	__u64 value;

	bpf_probe_read_kernel(&value, sizeof(value), (__u64 *)bpf_task_pt_regs(task) + word);
	return value;
}
