#include "engine/agent/target.h"

#include <limits.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include "collect/labels.h"
#include "engine/agent/module.h"
#include "sites/elf_file.h"
#include "sites/process.h"
#include "support/cleanup.h"
#include "support/clock.h"

/* Fields of /proc/PID/stat. */
#define STAT_START_TIME 22
#define STAT_HEAP_START 47
#define STAT_EXIT_CODE 52

/* Linux 6.15 tells through a pidfd how a process ended, even once it has been reaped. */
struct pidfd_report {
	uint64_t mask, cgroup;
	uint32_t ids[11];
	int32_t exit_code;
};
#define PIDFD_REPORT _IOWR(0xff, 11, struct pidfd_report)
#define PIDFD_REPORT_EXIT 8U

/* 0 if the process has gone. */
static uint64_t stat_field(pid_t pid, int number)
{
	AUTO_FCLOSE FILE *file = process_open(pid, "stat");
	char line[1024] = "";
	const char *at = file && fread(line, 1, sizeof(line) - 1, file) ? strrchr(line, ')') : NULL;

	for (int field = 2; at && field < number; field++)
		at = strchr(at + 1, ' ');
	return at ? strtoull(at, NULL, 10) : 0;
}

static int fatal_signal(const struct target *target)
{
	struct pidfd_report report = { .mask = PIDFD_REPORT_EXIT };
	int status = (int)stat_field(target->pid, STAT_EXIT_CODE);

	if (ioctl(target->pidfd, PIDFD_REPORT, &report) == 0 && report.mask & PIDFD_REPORT_EXIT)
		status = report.exit_code;
	return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

static int64_t clock_shift_of(pid_t pid)
{
	AUTO_FCLOSE FILE *file = process_open(pid, "timens_offsets");
	char line[80], *rest;
	int64_t seconds;

	if (!file || !fgets(line, sizeof(line), file))
		return 0;
	seconds = strtoll(line + strcspn(line, " "), &rest, 10);
	return seconds * (int64_t)NS_PER_S + strtoll(rest, NULL, 10);
}

struct target *agent_targets_find(const struct targets *targets, pid_t pid)
{
	struct target *target;

	HASH_FIND_INT(targets->table, &pid, target);
	return target;
}

struct target *agent_targets_add(struct targets *targets, pid_t pid)
{
	struct epoll_event exited = { EPOLLIN, { .u64 = (uint64_t)pid } };
	struct target *target = agent_targets_find(targets, pid);
	AUTO_CLOSE int pidfd = target ? -1 : (int)syscall(SYS_pidfd_open, pid, 0);

	if (pidfd < 0 || !(target = calloc(1, sizeof(*target))))
		return target;
	*target = (struct target){ pid, pidfd, .image = { pid, .guest.fd = -1 } };
	HASH_ADD_INT(targets->table, pid, target);
	if (!HASH_ADDED(target)) {
		free(target);
		return NULL;
	}
	epoll_ctl(targets->epoll_fd, EPOLL_CTL_ADD, TAKE(pidfd, -1), &exited);
	return target;
}

/* The family may be NULL. Without memory, a few chunks stay taken or some spans are cut later. */
static void end_tell(struct targets *targets, struct family *family, uint32_t image,
		     const struct program_end *end)
{
	LOCKED(&targets->switcher.families.lock);

	if (family)
		(void)ARRAY_PUSH(family->ended_images, (struct image_end){ image, end->time_ns });
	(void)ARRAY_PUSH(targets->drain.ends, *end);
}

static void family_leave(struct targets *targets, struct target *target)
{
	struct family *family = target->image.family;

	if (family && !--family->members)
		family->empty_ns = clock_now();
	image_close(&targets->switcher, &target->image);
}

static void family_enter(struct target *target, struct family *family, uint32_t image)
{
	target->image.family = family;
	target->image_number = image;
	target->has_program = true;
	family->members++;
}

void agent_targets_remove(struct targets *targets, struct target *target, bool has_exited)
{
	if (has_exited && *target->awaited)
		warnings_add(
			&targets->switcher.host->warnings,
			"process %d ran %s, and its agent never reached us, so its events are missing: it "
			"needs 200 MiB of address space, and Unix sockets and System V memory in our namespaces",
			target->pid, target->awaited);
	if (has_exited)
		end_tell(targets, target->image.family, target->image_number,
			 &(struct program_end){ target->pid, fatal_signal(target), clock_now() });
	else if (target->image.guest.fd >= 0)
		guest_release(&target->image.guest, targets->switcher.settings.stamp);
	family_leave(targets, target);
	HASH_DEL(targets->table, target);
	/* A child that has yet to run its program keeps the descriptor open. */
	epoll_ctl(targets->epoll_fd, EPOLL_CTL_DEL, target->pidfd, NULL);
	close(target->pidfd);
	free(target);
}

static int failure_explain(pid_t pid, int failure, struct traceprobe_error *error)
{
	if (failure == -ESRCH)
		return error_system(error, ESRCH, "process %d has exited: name one that is running",
				    pid);
	if (failure == -ENOENT)
		return error_system(
			error, ENOTSUP,
			"process %d has no agent: start it with LD_PRELOAD=$(traceprobe agent) or "
			"under traceprobe record, link it with traceprobe-agent, or use sudo and "
			"--engine bpf",
			pid);
	if (failure == -EUSERS)
		return error_system(
			error, EUSERS,
			"process %d and its forks are recorded by %d sessions, which is all that the "
			"agent serves: end one",
			pid, AGENT_SLOTS);
	if (failure == -EXDEV)
		return error_system(
			error, EXDEV,
			"the agent of process %d is in another IPC namespace: run traceprobe in its "
			"container, or with sudo and --engine bpf",
			pid);
	return error_system(
		error, -failure,
		"cannot reach the agent of process %d (%s): only root and its own user can, and "
		"that user only while the process may be debugged",
		pid, strerror(-failure));
}

/* Takes the guest, which has begun a program that we did not know. */
static int program_begin(struct targets *targets, struct target *target, struct guest *guest,
			 struct traceprobe_error *error)
{
	struct family *family;
	int result =
		families_get(&targets->switcher.families, &guest->state, guest->address, &family);

	if (result < 0) {
		guest_close(guest);
		return failure_explain(target->pid, result, error);
	}
	if (!family->pid) {
		const int64_t shift = clock_shift_of(target->pid) - targets->own_clock_shift;
		LOCKED(&targets->switcher.families.lock);

		family->pid = target->pid;
		family->clock_shift = shift;
	}
	family_alias(&targets->switcher.families, family,
		     (struct pid_alias){ guest->state.pid, target->pid });
	if (target->has_program)
		end_tell(targets, target->image.family, target->image_number,
			 &(struct program_end){ target->pid, 0,
						guest->state.born_ns -
							(uint64_t)family->clock_shift - 1 });
	family_leave(targets, target);
	family_enter(target, family, guest->state.image);
	labels_send(targets->drain.spool, target->pid);
	target->awaited[0] = '\0';
	guest->state.heap_start = stat_field(target->pid, STAT_HEAP_START);
	GUEST_STORE(guest, heap_start);
	target->image.guest = *guest;
	image_begin(&targets->switcher, &target->image, false);
	image_check_name(&targets->switcher, &target->image);
	return 0;
}

int agent_target_attach(struct targets *targets, struct target *target,
			struct traceprobe_error *error)
{
	struct guest guest;
	int result = target->image.family ? 0 : guest_find(&guest, target->pid);

	if (result < 0)
		return failure_explain(target->pid, result, error);
	return target->image.family ? 0 : program_begin(targets, target, &guest, error);
}

/* The memory of a program that has been replaced lives on while anyone is reading it. */
static bool image_is_current(struct image *image)
{
	struct guest fresh = { .fd = -1 };
	const int result = image->guest.fd < 0
				   ? -ENOENT
				   : guest_open(&fresh, image->pid, image->guest.address);

	guest_close(&fresh);
	return result == 0 ? fresh.state.token == image->guest.state.token
			   : result != -ENOENT && guest_update(&image->guest);
}

int agent_target_greet(struct targets *targets, struct target *target, uint64_t address,
		       struct traceprobe_error *error)
{
	struct image *image = &target->image;
	struct guest guest;
	int result;

	if (image_is_current(image))
		return image_refresh(&targets->switcher, image, true, error);
	result = guest_open(&guest, target->pid, address);
	if (result < 0)
		return result == -ESRCH || result == -ENOENT
			       ? 0
			       : failure_explain(target->pid, result, error);
	result = program_begin(targets, target, &guest, error);
	/* It did not wait for us to come. */
	image->late_loads = 0;
	return result < 0 ? result : image_refresh(&targets->switcher, image, true, error);
}

int agent_target_seek(struct targets *targets, struct target *target,
		      struct traceprobe_error *error)
{
	struct guest guest;

	if (!*target->awaited ||
	    (target->image.guest.fd >= 0 && guest_update(&target->image.guest)) ||
	    guest_find(&guest, target->pid) < 0)
		return 0;
	guest_close(&guest);
	/* One that has not given up is about to call. */
	return guest.state.late_loads ? agent_target_greet(targets, target, guest.address, error)
				      : 0;
}

/* A child in another pid namespace gives a number that here is nobody's, or an old process's. */
static struct target *descendant_add(struct targets *targets, pid_t pid)
{
	return agent_targets_find(targets, pid)
		       ?: stat_field(pid, STAT_START_TIME) >= targets->start_ticks
			  ? agent_targets_add(targets, pid)
			  : NULL;
}

static int child_open(struct guest *guest, pid_t pid, const struct family *family, uint32_t image)
{
	const int result = guest_open(guest, pid, family->state_address);

	if (result < 0 || (guest->state.token == family->token && guest->state.image == image))
		return result;
	guest_close(guest);
	return -ENOENT;
}

/* In another pid namespace, it must be looked for. `*pid` is then 0 if it is not found. */
static int child_find(struct targets *targets, struct guest *guest, struct family *family,
		      uint32_t image, pid_t *pid)
{
	const pid_t own = *pid;
	process_tree tree = { 0 };
	int result = child_open(guest, own, family, image);

	if (result == 0 || (own != 1 && !family->aliases.count))
		return result;
	process_tree_read(&tree);
	*pid = 0;
	for (size_t i = tree.count; !*pid && i--;)
		if (stat_field(tree.items[i].pid, STAT_START_TIME) >= targets->start_ticks &&
		    child_open(guest, tree.items[i].pid, family, image) == 0)
			*pid = tree.items[i].pid;
	free(tree.items);
	if (*pid)
		family_alias(&targets->switcher.families, family, (struct pid_alias){ own, *pid });
	return *pid ? 0 : -ESRCH;
}

/* For a child that we cannot look into: its run-time categories are likely to be its family's. */
static void runtime_inherit(struct targets *targets, const struct family *family, pid_t pid)
{
	for (const struct target *target = targets->table; target; target = target->hh.next)
		if (target->image.family == family && target->image.guest.fd >= 0) {
			ARRAY_EACH(module, target->image.modules)
				module_define_runtime(&targets->switcher, module, pid);
			return;
		}
}

static int fork_hear(struct targets *targets, struct family *family, const struct agent_news *news,
		     struct traceprobe_error *error)
{
	struct guest guest;
	pid_t pid = news->pid;
	const int result = child_find(targets, &guest, family, news->image, &pid);
	struct target *target;

	guest.slot = family->slot;
	if (!targets->switcher.settings.follows) {
		if (result == 0)
			guest_release(&guest, 0);
		guest_close(&guest);
		return 0;
	}
	if (result < 0)
		runtime_inherit(targets, family, news->pid);
	target = result == 0 ? agent_targets_add(targets, pid) : descendant_add(targets, pid);
	if (!target || target->image.family) {
		guest_close(&guest);
		if (!pid || (!target && kill(pid, 0) < 0 && errno == ESRCH))
			end_tell(targets, family, news->image,
				 &(struct program_end){ news->pid, 0, clock_now() });
		return 0;
	}
	family_enter(target, family, news->image);
	target->is_closed_to_us = result == -EACCES;
	if (result < 0)
		return 0;
	labels_send(targets->drain.spool, target->pid);
	target->image.guest = guest;
	image_begin(&targets->switcher, &target->image, true);
	return image_refresh(&targets->switcher, &target->image, false, error);
}

int agent_targets_hear(struct targets *targets, struct family *family,
		       const struct agent_news *news, struct traceprobe_error *error)
{
	const pid_t pid = family_translate(family, news->pid);
	struct target *target = agent_targets_find(targets, pid);

	if (pid <= 0)
		return 0;
	if (news->kind == AGENT_NEWS_FORK)
		return fork_hear(targets, family, news, error);
	if (news->kind == AGENT_NEWS_CALL)
		return target ? agent_target_greet(targets, target, family->state_address, error)
			      : 0;
	if (!target && !targets->switcher.settings.follows)
		return 0;
	descendant_add(targets, pid);
	return agent_targets_check_program(targets, pid, news->path, error);
}

static bool raises_privileges(int fd, const char *path)
{
	struct stat status;

	return fstat(fd, &status) == 0 &&
	       ((status.st_mode & S_ISUID && status.st_uid != getuid()) ||
		(status.st_mode & S_ISGID && status.st_gid != getgid()) ||
		(getuid() && getxattr(path, "security.capability", NULL, 0) > 0));
}

static bool has_agent(int path_fd, const char *path)
{
	AUTO_CLOSE int fd = path_fd_reopen(path_fd);
	struct elf_file file;
	GElf_Shdr header;
	bool is_there;

	if (elf_file_open(&file, fd, path, &(struct traceprobe_error){ 0 }) < 0)
		return false;
	is_there = elf_file_section(&file, AGENT_NOTE_SECTION, &header);
	elf_file_close(&file);
	return is_there;
}

int agent_targets_check_program(struct targets *targets, pid_t pid, const char *path,
				struct traceprobe_error *error)
{
	AUTO_CLOSE int fd = strchr(path, '/') ? path_fd_open_as(pid, path) : -ENOEXEC;
	struct target *target = agent_targets_find(targets, pid);
	const struct file *file = NULL;
	char shown[PATH_MAX];

	if (fd < 0 && fd != -ENOEXEC)
		fd = path_fd_open(path);
	if (fd >= 0) {
		path_fd_name(fd, shown, sizeof(shown));
		file = files_get(&targets->switcher.files, fd, shown, error);
	}
	if (!file || !file_has_own_sites(file))
		return file ? file_check_selection(file, error) : 0;
	if (raises_privileges(fd, shown))
		return error_system(
			error, ENOTSUP,
			"%s gains privileges when it runs, and such a program takes no agent: record "
			"it with sudo and --engine bpf, or a copy that is not setuid",
			shown);
	if (!file->object->interpreter && !has_agent(fd, shown))
		return error_system(
			error, ENOTSUP,
			"%s is a static program, which cannot be given the agent: link it with "
			"$(pkg-config --libs traceprobe-agent), or use sudo and --engine bpf",
			shown);
	/* News of a spawn may come after the child's hello. */
	if (target && !image_has_file(&target->image, file))
		snprintf(target->awaited, sizeof(target->awaited), "%.*s",
			 (int)sizeof(target->awaited) - 1, shown);
	return file_check_selection(file, error);
}

void agent_targets_init(struct targets *targets)
{
	targets->start_ticks =
		clock_read(CLOCK_BOOTTIME) / (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK));
	targets->own_clock_shift = clock_shift_of(getpid());
}
