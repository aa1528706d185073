#include "engine/bpf/context/calls.h"

#include <asm/unistd.h>
#include <string.h>

#include "support/array.h"

static const char *const names[CONTROL_MAX_CALLS] = {
#define CALL(name) [__NR_##name] = #name,
#include "engine/bpf/context/call_names.h"
};

static const struct call_argument letters['z' + 1] = {
	['f'] = { RECORD_KEY_FD, CALL_FD },
	['F'] = { RECORD_KEY_FROM_FD, CALL_FD },
	['d'] = { RECORD_KEY_FD, CALL_DIRECTORY_FD },
	['l'] = { RECORD_KEY_FD, CALL_POLL_FDS },
	['p'] = { RECORD_KEY_PATH, CALL_PATH },
	['P'] = { RECORD_KEY_NEW_PATH, CALL_PATH },
	['s'] = { RECORD_KEY_SIZE, CALL_LONG },
	['v'] = { RECORD_KEY_SIZE, CALL_IOVECS },
	['m'] = { RECORD_KEY_SIZE, CALL_MSGHDR },
	['M'] = { RECORD_KEY_ADDRESS, CALL_MSGHDR },
	['o'] = { RECORD_KEY_OFFSET, CALL_LONG },
	['g'] = { RECORD_KEY_FLAGS, CALL_INT },
	['a'] = { RECORD_KEY_ADDRESS, CALL_SOCKADDR },
	['A'] = { RECORD_KEY_ADDRESS, CALL_SOCKADDR_OUT },
	['C'] = { RECORD_KEY_ADDRESS, CALL_ACCEPTED },
	['x'] = { RECORD_KEY_ADDRESS, CALL_POINTER },
	['c'] = { RECORD_KEY_OP, CALL_INT },
	['u'] = { RECORD_KEY_OP, CALL_FUTEX_OP },
	['i'] = { RECORD_KEY_PID, CALL_INT },
	['k'] = { RECORD_KEY_SIGNAL, CALL_INT },
	['e'] = { RECORD_KEY_STATUS, CALL_INT },
	['t'] = { RECORD_KEY_TIMEOUT, CALL_MILLISECONDS },
	['T'] = { RECORD_KEY_TIMEOUT, CALL_TIMESPEC },
	['K'] = { RECORD_KEY_TIMEOUT, CALL_CLOCK_TIME },
};

/* A letter for each argument, or "-" to leave it out, and the calls that take those. */
static const struct {
	const char *arguments, *calls;
} signatures[] = {
	/* Files */
	{ "f", "close fstat fstatfs fsync fdatasync syncfs fchdir fchmod fchown dup dup2 dup3 "
	       "fgetxattr fsetxattr flistxattr fremovexattr io_uring_enter timerfd_settime" },
	{ "f-s", "read write getdents getdents64" },
	{ "f-so", "pread64 pwrite64" },
	{ "fv", "readv writev vmsplice" },
	{ "fv-o", "preadv pwritev preadv2 pwritev2" },
	{ "fo", "lseek" },
	{ "fs", "ftruncate" },
	{ "fos", "readahead fadvise64 sync_file_range" },
	{ "f-os", "fallocate" },
	{ "fc", "fcntl flock ioctl shutdown" },
	{ "fF-s", "sendfile" },
	{ "F-f-s", "splice copy_file_range" },
	{ "Ffs", "tee" },
	{ "fp", "inotify_add_watch" },
	{ "-s--f", "mmap" },
	{ "p",
	  "creat stat lstat statfs access chdir chroot mkdir rmdir unlink readlink chmod chown "
	  "lchown mknod utime utimes getxattr lgetxattr setxattr lsetxattr listxattr "
	  "llistxattr removexattr lremovexattr umount2 memfd_create execve" },
	{ "pg", "open" },
	{ "ps", "truncate" },
	{ "pP", "rename link symlink mount" },
	{ "dp",
	  "openat2 newfstatat statx faccessat faccessat2 mkdirat unlinkat readlinkat fchmodat "
	  "fchmodat2 fchownat mknodat utimensat execveat" },
	{ "dpg", "openat" },
	{ "dp-P", "renameat renameat2 linkat" },
	{ "pdP", "symlinkat" },
	/* Sockets */
	{ "f", "listen getsockname getpeername getsockopt setsockopt sendmmsg recvmmsg" },
	{ "fa", "connect bind" },
	{ "fC", "accept accept4" },
	{ "f-s-a", "sendto" },
	{ "f-s-A", "recvfrom" },
	{ "fM", "sendmsg" },
	{ "fm", "recvmsg" },
	/* Processes */
	{ "e", "exit exit_group" },
	{ "g", "clone unshare" },
	{ "i", "wait4 pidfd_open" },
	{ "-i", "waitid" },
	{ "ik", "kill tkill" },
	{ "i-k", "tgkill" },
	{ "fk", "pidfd_send_signal" },
	/* Waits */
	{ "xu", "futex" },
	{ "f--t", "epoll_wait epoll_pwait" },
	{ "f--T", "epoll_pwait2" },
	{ "-cf", "epoll_ctl" },
	{ "l-t", "poll" },
	{ "l-T", "ppoll" },
	{ "----T", "pselect6" },
	{ "T", "nanosleep" },
	{ "--T", "rt_sigtimedwait" },
	{ "--K", "clock_nanosleep" },
};

const char *call_name(size_t number)
{
	return number < CONTROL_MAX_CALLS ? names[number] : NULL;
}

static bool has_word(const char *words, const char *word)
{
	size_t size = strlen(word);

	for (const char *at = words; (at = strstr(at, word)); at++)
		if ((at == words || at[-1] == ' ') && (!at[size] || at[size] == ' '))
			return true;
	return false;
}

void calls_describe(struct control_call calls[static CONTROL_MAX_CALLS])
{
	for (size_t number = 0; number < CONTROL_MAX_CALLS; number++)
		for (size_t i = 0; names[number] && i < COUNT_OF(signatures); i++) {
			const char *arguments = signatures[i].arguments;

			if (!has_word(signatures[i].calls, names[number]))
				continue;
			for (size_t at = 0; arguments[at]; at++)
				calls[number].arguments[at] = letters[(size_t)arguments[at]];
			calls[number].has_arguments = true;
		}
}
