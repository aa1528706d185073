#include "engine/bpf/features.h"

#include <bpf/bpf.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/syscall.h>

#include "engine/bpf/uprobe.h"
#include "engine/collector.h"
#include "support/array.h"
#include "support/cleanup.h"

#define X86_UPROBE_SYSCALL 336
/* clang-format off */
#define RETURN_ZERO { .code = BPF_ALU64 | BPF_MOV | BPF_K }, { .code = BPF_JMP | BPF_EXIT }
/* clang-format on */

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
	const struct bpf_insn nothing[] = { RETURN_ZERO };
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = LINK_UPROBE_MULTI);
	AUTO_CLOSE int program =
		bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL", nothing, 2, &options);
	struct probe probe = { 0 };

	return program >= 0 && link_create_multi(program, "/", 0, &probe, 1, 0) == -EBADF &&
	       link_create_multi(program, "/", -1, &probe, 1, 0) == -EINVAL;
}

static bool tracepoints_may_sleep(void)
{
	const struct bpf_insn nothing[] = { RETURN_ZERO };
	LIBBPF_OPTS(bpf_prog_load_opts, options, .prog_flags = BPF_F_SLEEPABLE);
	AUTO_CLOSE int program =
		bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "GPL", nothing, 2, &options);

	return program >= 0;
}

void features_probe(struct features *features)
{
	const char *avoid = getenv("TRACEPROBE_AVOID");

	avoid = avoid ? avoid : "";
	features->has_multi = !strstr(avoid, "multi") && multi_works();
	features->can_hold =
		features->has_multi && !strstr(avoid, "holds") && tracepoints_may_sleep();
#ifdef __x86_64__
	/* Kernels that patch the 5-byte nop, which we never emit, answer ENXIO. */
	features->has_long_nop =
		!strstr(avoid, "nop10") && syscall(X86_UPROBE_SYSCALL) < 0 && errno == EPROTO;
#else
	features->has_long_nop = false;
#endif
	features->trusts_cycles = collector_trusts_cycles();
}

/* The change that moved the tracepoint also gave it a second argument, which this tries to read. */
bool features_exit_has_memory(void)
{
	const struct bpf_insn read_it[] = {
		{ .code = BPF_LDX | BPF_MEM | BPF_DW,
		  .src_reg = BPF_REG_1,
		  .off = sizeof(uint64_t) },
		RETURN_ZERO,
	};
	AUTO_CLOSE int program = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "GPL", read_it,
					       COUNT_OF(read_it), NULL);
	AUTO_CLOSE int hook = bpf_raw_tracepoint_open("sched_process_exit", program);

	return hook >= 0;
}

static bool is_capable(unsigned capability)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct sets[2];

	return syscall(SYS_capget, &header, sets) == 0 &&
	       sets[capability / 32].effective >> capability % 32 & 1;
}

static bool may_load_programs(void)
{
	return is_capable(CAP_SYS_ADMIN) || (is_capable(CAP_BPF) && is_capable(CAP_PERFMON));
}

static bool may_read_processes(void)
{
	return is_capable(CAP_SYS_PTRACE);
}

static bool is_in_first_user_namespace(void)
{
	return access("/proc/self/uid_map", F_OK) < 0 ||
	       file_has("/proc/self/uid_map", "4294967295");
}

static bool is_unlocked(void)
{
	return !file_has("/sys/kernel/security/lockdown", "[confidentiality]");
}

static bool has_btf(void)
{
	return access("/sys/kernel/btf/vmlinux", R_OK) == 0;
}

static bool has_uprobes(void)
{
	return access("/sys/bus/event_source/devices/uprobe", F_OK) == 0;
}

static bool has_own_proc(void)
{
	char link[16] = "";

	return readlink("/proc/self", link, sizeof(link) - 1) > 0 &&
	       strtol(link, NULL, 10) == getpid();
}

/* BPF stamps events with the kernel's own clock. The file's first line is the monotonic offset. */
static bool has_kernel_clock(void)
{
	AUTO_FCLOSE FILE *file = fopen("/proc/self/timens_offsets", "re");
	char line[128];

	return !file || !fgets(line, sizeof(line), file) || !strpbrk(line, "123456789");
}

const struct requirement requirements[] = {
	{ "privileges", may_load_programs, true, "may load BPF programs",
	  "BPF needs privileges: run with sudo, or with CAP_BPF, CAP_PERFMON and CAP_SYS_PTRACE" },
	{ "user namespace", is_in_first_user_namespace, true, "the host's",
	  "privileges in a user namespace do not count: run traceprobe on the host" },
	{ "lockdown", is_unlocked, true, "does not forbid tracing",
	  "the kernel is locked down: boot it with lockdown=integrity or none" },
	{ "BTF", has_btf, true, "/sys/kernel/btf/vmlinux",
	  "/sys/kernel/btf/vmlinux is missing: mount /sys, or use a kernel with CONFIG_DEBUG_INFO_BTF" },
	{ "uprobes", has_uprobes, true, "present",
	  "the kernel has no uprobes: use one with CONFIG_UPROBE_EVENTS" },
	{ "/proc", has_own_proc, true, "of this pid namespace",
	  "/proc is missing or of another pid namespace: mount a new one, as unshare --mount-proc does" },
	{ "time namespace", has_kernel_clock, true, "has the kernel's clock",
	  "this time namespace shifts the clock: run traceprobe outside it" },
	{ "other users", may_read_processes, false, "their processes can be traced",
	  "only your own processes can be traced: add CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH" },
	{ 0 },
};

const struct requirement *requirement_unmet(void)
{
	for (const struct requirement *need = requirements; need->subject; need++)
		if (need->is_vital && !need->holds())
			return need;
	return NULL;
}

static const char *cause_of(int errnum)
{
	const struct requirement *unmet = requirement_unmet();

	if (errnum == EMFILE || errnum == ENFILE)
		return "select fewer categories, or raise the limit with ulimit -n";
	if (errnum == EMLINK)
		return "a session has room for 16384 links: trace fewer processes or categories";
	if (errnum == ENOMEM)
		return "use a smaller --buffer-size";
	if (unmet)
		return unmet->otherwise;
	if (errnum != EPERM && errnum != EACCES)
		return "traceprobe needs Linux 6.1 or later; TRACEPROBE_DEBUG=1 shows what the kernel said";
	if (!is_capable(CAP_SYS_ADMIN))
		return "this kernel wants CAP_SYS_ADMIN for uprobes: add it, or run with sudo";
	return "a seccomp filter or security module forbids it: allow bpf and perf_event_open, as a privileged container does";
}

int features_explain(const char *action, int errnum, struct traceprobe_error *error)
{
	return error_system(error, errnum, "cannot %s (%s): %s", action, strerror(errnum),
			    cause_of(errnum));
}
