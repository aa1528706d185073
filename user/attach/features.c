/* Finds what the kernel can do by trying it, and why it refuses. */
#include <bpf/bpf.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/syscall.h>

#include "attach/links.h"
#include "support/cleanup.h"

#define X86_UPROBE_SYSCALL 336

static bool file_has(const char *path, const char *text)
{
	AUTO_FCLOSE FILE *file = fopen(path, "re");
	char line[128];

	return file && fgets(line, sizeof(line), file) && strstr(line, text);
}

/*
 * The fix for a pid filter that missed other threads also made a negative pid invalid, and that is
 * checked before the path is.
 */
static bool multi_works(void)
{
	const struct bpf_insn nothing[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
					    { .code = BPF_JMP | BPF_EXIT } };
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = LINK_UPROBE_MULTI);
	AUTO_CLOSE int program =
		bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL", nothing, 2, &options);
	struct probe probe = { 0 };

	return program >= 0 && link_create_multi(program, "/", 0, &probe, 1, 0) == -EBADF &&
	       link_create_multi(program, "/", -1, &probe, 1, 0) == -EINVAL;
}

void features_probe(struct features *features)
{
	const char *source = "/sys/devices/system/clocksource/clocksource0/current_clocksource";
	const char *avoid = getenv("TRACEPROBE_AVOID");

	avoid = avoid ? avoid : "";
	features->has_multi = !strstr(avoid, "multi") && multi_works();
#ifdef __x86_64__
	/* Kernels that patch the 5-byte nop, which we never emit, answer ENXIO. */
	features->has_long_nop =
		!strstr(avoid, "nop10") && syscall(X86_UPROBE_SYSCALL) < 0 && errno == EPROTO;
#else
	features->has_long_nop = false;
#endif
	features->trusts_cycles =
		!strstr(avoid, "cycles") &&
		(file_has(source, "tsc\n") || file_has(source, "arch_sys_counter"));
}

static bool is_capable(unsigned capability)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct sets[2];

	return syscall(SYS_capget, &header, sets) == 0 &&
	       sets[capability / 32].effective >> capability % 32 & 1;
}

static const char *refusal_cause(void)
{
	bool is_admin = is_capable(CAP_SYS_ADMIN);

	if (!is_admin && !(is_capable(CAP_BPF) && is_capable(CAP_PERFMON)))
		return "tracing needs privileges: run with sudo, or with CAP_BPF, CAP_PERFMON and "
		       "CAP_SYS_PTRACE";
	if (!file_has("/proc/self/uid_map", "4294967295"))
		return "privileges in a user namespace do not count: run traceprobe on the host";
	if (file_has("/sys/kernel/security/lockdown", "[confidentiality]"))
		return "the kernel is locked down: boot it with lockdown=integrity or none";
	if (!is_admin)
		return "this kernel wants CAP_SYS_ADMIN for uprobes: add it, or run with sudo";
	return "a seccomp filter or security module forbids it: allow bpf and perf_event_open, as a "
	       "privileged container does";
}

int features_explain(const char *action, int errnum, struct traceprobe_error *error)
{
	const char *cause =
		"traceprobe needs Linux 6.1 or later with uprobes; \"traceprobe doctor\" checks that";

	if (errnum == EPERM || errnum == EACCES)
		cause = refusal_cause();
	else if (errnum == EMFILE || errnum == ENFILE)
		cause = "select fewer categories, or raise the limit with ulimit -n";
	else if (errnum == ENOMEM)
		cause = "use a smaller --buffer-size";
	else if (access("/sys/kernel/btf/vmlinux", R_OK) < 0)
		cause = "/sys/kernel/btf/vmlinux is missing: mount /sys, or use a kernel with "
			"CONFIG_DEBUG_INFO_BTF";
	return error_system(error, errnum, "cannot %s (%s): %s", action, strerror(errnum), cause);
}
