/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * What a file descriptor refers to. It is looked up in the kernel's own table at each call, so it
 * does not matter when or by whom it was opened. The decoder makes text of what we copy.
 *
 * The functions that branch are global, so that the verifier checks each of them once. The barriers
 * keep the compiler from using a size before its check, which an older verifier would not follow.
 */
#pragma once

#include "context_kernel.h"
#include "ring.h"

#define S_IFMT 0170000
#define S_IFIFO 0010000
#define S_IFSOCK 0140000
#define AF_UNIX 1
#define AF_INET 2
#define AF_INET6 10
#define LONGEST_NAME 256
#define LONGEST_SOCKADDR 110
#define DEEPEST_PATH 64

/* Where the next field's bytes go, with room for CALL_MAX_TEXT + 8 of them. NULL if it is full. */
static __always_inline __u8 *field_space(struct call_fields *fields)
{
	__u64 size = fields ? READ_ONCE(fields->size) : CALL_FIELDS_ROOM;

	barrier_var(size);
	if (size >= CALL_FIELDS_ROOM)
		return 0;
	barrier_var(size);
	return fields->bytes + size + sizeof(struct record_field);
}

static __always_inline int field_end(struct call_fields *fields, __u8 *bytes, __u8 key, __u8 form,
				     __u32 size)
{
	((struct record_field *)bytes)[-1] = (struct record_field){ key, form, size };
	fields->size += sizeof(struct record_field) + size;
	return 0;
}

struct path_walk {
	struct dentry___context *dentry, *root;
	struct vfsmount___context *mount, *root_mount;
	struct dentry___context *mount_root;
	__u64 size;
};

/* Goes up by a name or a mount. Returns the path's form once it has ended, and else 0. */
__noinline int path_step(struct call_fields *fields, struct path_walk *walk)
{
	__u8 *bytes = field_space(fields);
	struct dentry___context *dentry;
	__u64 size;
	long copied;

	if (!bytes || !walk)
		return RECORD_FORM_CUT_PATH;
	dentry = walk->dentry;
	if (dentry == walk->root && walk->mount == walk->root_mount)
		return RECORD_FORM_PATH;
	if (dentry == walk->mount_root) {
		__u64 within = bpf_core_field_offset(struct mount___context, mnt);
		struct mount___context *mount = (void *)walk->mount - within;
		struct mount___context *parent = BPF_CORE_READ(mount, mnt_parent);

		walk->dentry = BPF_CORE_READ(mount, mnt_mountpoint);
		walk->mount = (void *)parent + within;
		walk->mount_root = BPF_CORE_READ(parent, mnt.mnt_root);
		return parent == mount ? RECORD_FORM_PATH : 0;
	}
	size = walk->size;
	barrier_var(size);
	if (size > CALL_MAX_TEXT - LONGEST_NAME)
		return RECORD_FORM_CUT_PATH;
	barrier_var(size);
	copied = bpf_probe_read_kernel_str(bytes + size, LONGEST_NAME,
					   BPF_CORE_READ(dentry, d_name.name));
	if (copied <= 0)
		return RECORD_FORM_CUT_PATH;
	walk->size = size + copied;
	walk->dentry = BPF_CORE_READ(dentry, d_parent);
	if (walk->dentry != dentry)
		return 0;
	/* A file in no folder, such as an eventfd, has just a name. */
	walk->size -= !size;
	return size ? RECORD_FORM_CUT_PATH : RECORD_FORM_TEXT;
}

/* The path as the task sees it, from its own root. */
__noinline int field_add_path(struct call_fields *fields, __u64 key, __u64 task, __u64 file_address)
{
	struct file___context *file = (void *)file_address;
	struct fs_struct___context *fs = TASK_READ(task, fs);
	struct vfsmount___context *mount = BPF_CORE_READ(file, f_path.mnt);
	struct path_walk walk = {
		.dentry = BPF_CORE_READ(file, f_path.dentry),
		.root = BPF_CORE_READ(fs, root.dentry),
		.mount = mount,
		.root_mount = BPF_CORE_READ(fs, root.mnt),
		.mount_root = BPF_CORE_READ(mount, mnt_root),
	};
	int form = 0;
	__u8 *bytes;

#pragma nounroll
	for (int i = 0; i < DEEPEST_PATH && !form; i++)
		form = path_step(fields, &walk);
	bytes = field_space(fields);
	return bytes ? field_end(fields, bytes, key, form ? form : RECORD_FORM_CUT_PATH, walk.size)
		     : 0;
}

/* These fill in a sockaddr after its family, and return its whole size. */
static __always_inline __u32 unix_address_copy(__u8 *to, struct unix_sock___context *socket)
{
	struct unix_address___context *address =
		BPF_CORE_READ(socket, addr) ?: BPF_CORE_READ(socket, peer, addr);
	__u64 size = address ? (__u32)BPF_CORE_READ(address, len) : 0;

	barrier_var(size);
	if (size < sizeof(__u16) || size > LONGEST_SOCKADDR)
		return sizeof(__u16);
	bpf_probe_read_kernel(to, size,
			      (void *)address + bpf_core_field_offset(address->len) + sizeof(int));
	return size;
}

static __always_inline __u32 inet_address_copy(__u8 *to, struct sock_common___context *socket,
					       __u16 family)
{
	__u16 peer_port = BPF_CORE_READ(socket, skc_dport);

	*(__u16 *)(to + 2) = peer_port ?: __builtin_bswap16(BPF_CORE_READ(socket, skc_num));
	if (family == AF_INET) {
		*(__u32 *)(to + 4) = peer_port ? BPF_CORE_READ(socket, skc_daddr)
					       : BPF_CORE_READ(socket, skc_rcv_saddr);
		return 8;
	}
	*(__u32 *)(to + 4) = 0;
	if (!bpf_core_field_exists(socket->skc_v6_daddr))
		return sizeof(__u16);
	if (peer_port)
		bpf_core_read(to + 8, 16, &socket->skc_v6_daddr);
	else
		bpf_core_read(to + 8, 16, &socket->skc_v6_rcv_saddr);
	return 24;
}

static __always_inline int field_add_socket(struct call_fields *fields, __u8 *bytes, __u8 key,
					    struct socket___context *socket)
{
	struct sock___context *sock = BPF_CORE_READ(socket, sk);
	__u16 family = BPF_CORE_READ(sock, __sk_common.skc_family);
	__u32 lead = key == RECORD_KEY_ADDRESS ? 0 : sizeof(__u16), size = sizeof(family);

	*(__u16 *)bytes = BPF_CORE_READ(sock, sk_protocol);
	*(__u16 *)(bytes + lead) = family;
	if (family == AF_UNIX)
		size = unix_address_copy(bytes + lead, (void *)sock);
	else if (family == AF_INET || family == AF_INET6)
		size = inet_address_copy(bytes + lead, (void *)sock, family);
	return field_end(fields, bytes, key, lead ? RECORD_FORM_SOCKET : RECORD_FORM_SOCKADDR,
			 lead + size);
}

/* Adds nothing if the descriptor is not open. */
__noinline int field_add_target(struct call_fields *fields, __u64 key, __u64 task, __u32 fd)
{
	struct fdtable___context *table = TASK_READ(task, files, fdt);
	struct file___context *file = 0;
	struct dentry___context *dentry;
	__u8 *bytes = field_space(fields);
	__u32 type;

	if (fd < BPF_CORE_READ(table, max_fds))
		bpf_probe_read_kernel(&file, sizeof(void *), BPF_CORE_READ(table, fd) + fd);
	if (!file || !bytes)
		return 0;
	type = BPF_CORE_READ(file, f_inode, i_mode) & S_IFMT;
	if (type == S_IFSOCK)
		return field_add_socket(fields, bytes, key, BPF_CORE_READ(file, private_data));
	dentry = type == S_IFIFO ? BPF_CORE_READ(file, f_path.dentry) : 0;
	if (!dentry || BPF_CORE_READ(dentry, d_parent) != dentry)
		return field_add_path(fields, key, task, (__u64)file);
	__builtin_memcpy(bytes, "pipe", 4);
	return field_end(fields, bytes, key, RECORD_FORM_TEXT, 4);
}
