/*
 * The floor of the direct lane: `empty_probe FILE OFFSET PID` attaches a BPF program that only
 * returns, by uprobe_multi, until its input ends. It prints "attached" or "unsupported".
 */
#include <errno.h>
#include <linux/bpf.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Debian 12's headers are older than uprobe_multi. */
#define ATTACH_UPROBE_MULTI 48

struct link_request {
	uint32_t program, target, attach_type, link_flags;
	uint64_t path, offsets, semaphores, cookies;
	uint32_t count, flags, pid, padding;
};

static int program_load(void)
{
	static const struct bpf_insn code[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0 },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	static union bpf_attr request;

	request.prog_type = BPF_PROG_TYPE_KPROBE;
	request.expected_attach_type = ATTACH_UPROBE_MULTI;
	request.insns = (uintptr_t)code;
	request.insn_cnt = sizeof(code) / sizeof(*code);
	request.license = (uintptr_t) "Dual MIT/GPL";
	return (int)syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof(request));
}

int main(int argc, char **argv)
{
	if (argc != 4)
		return 2;
	const uint64_t offset = strtoull(argv[2], NULL, 10);
	const int program = program_load();
	const struct link_request request = {
		.program = program,
		.attach_type = ATTACH_UPROBE_MULTI,
		.path = (uintptr_t)argv[1],
		.offsets = (uintptr_t)&offset,
		.count = 1,
		.pid = strtoul(argv[3], NULL, 10),
	};

	if (program < 0 || syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof(request)) < 0) {
		if (errno == EINVAL || errno == EOPNOTSUPP)
			return puts("unsupported") < 0;
		perror("empty_probe");
		return 1;
	}
	puts("attached");
	fflush(stdout);
	while (getchar() != EOF)
		;
	return 0;
}
