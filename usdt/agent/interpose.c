/* SPDX-License-Identifier: MIT */
/*
 * How the shared library hears of loads, unloads, renames and restrictions. It is linked against no
 * libc and names no symbol version, so that one file serves every glibc, and musl.
 */
#include "interpose.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

/* The same request as prctl and as the system call make it. */
#define PRCTL_SECCOMP_STRICT 1
#define PRCTL_SECCOMP_FILTER 2
#define SYSCALL_SECCOMP_FILTER 1
#define CLOCK_OF_NO_THREAD (-2)

/* NOLINTBEGIN(bugprone-reserved-identifier) */
extern int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
			     void *file) __attribute__((weak));
EXPORTED void __cxa_finalize(void *file);
EXPORTED void __gmon_start__(void);
EXPORTED const char *__asan_default_options(void);

void *agent_next(enum interposed function)
{
#define INTERPOSED_NAME(name) #name,
	static const char *const names[] = { INTERPOSED(INTERPOSED_NAME) };
	static void *found[INTERPOSED_COUNT];

	if (!LOAD(found[function]))
		STORE(found[function], dlsym(RTLD_NEXT, names[function]));
	return found[function];
}

/* dlsym is not safe after a fork, or in a signal handler. */
__attribute__((constructor)) static void next_find_all(void)
{
	for (enum interposed function = 0; function < INTERPOSED_COUNT; function++)
		agent_next(function);
}

/* glibc keeps pthread_atfork in an archive. */
int agent_at_fork(void (*child)(void))
{
	int (*musl)(void (*)(void), void (*)(void), void (*)(void));

	if (__register_atfork)
		return __register_atfork(NULL, NULL, child, NULL);
	musl = (__typeof__(musl))dlsym(RTLD_DEFAULT, "pthread_atfork");
	return musl(NULL, NULL, child);
}

/* With glibc, each file calls this before its constructors, so that gprof can start. */
void __gmon_start__(void)
{
	agent_load(false);
}

/* And this before it is unloaded. */
void __cxa_finalize(void *file)
{
	agent_module_close(file);
	NEXT(__cxa_finalize)(file);
}

const char *__asan_default_options(void)
{
	return AGENT_ASAN_OPTION;
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* musl tells of no load, so there a library is found only after its constructors. */
static void *musl_dlopen(const char *path, int flags)
{
	void *handle = NEXT(dlopen)(path, flags);

	if (handle)
		agent_load(true);
	return handle;
}

/* The loader's lock may never be free in a forked child, unless that has used it itself. */
static uint32_t loading_image;

/* A file with no start-up code does not tell of its load, and the trace must admit that. */
__attribute__((destructor)) static void unheard_loads_find(void)
{
	if (loading_image && loading_image == *agent.image)
		agent_load(true);
}

__attribute__((used)) static void *dlopen_choose(void)
{
	STORE(loading_image, agent.state.image);
	return __register_atfork ? agent_next(NEXT_dlopen) : (void *)musl_dlopen;
}

__attribute__((used)) static void *vfork_choose(void)
{
	agent_thread.is_vforking = true;
	agent_thread_close_entries();
	return agent_next(NEXT_vfork);
}

/* These two must leave no frame: glibc's dlopen looks at its caller, and vfork returns twice. */
#ifdef __x86_64__
#define JUMP_TO_CHOICE(name) \
	__asm__(".pushsection .text\n.globl " #name "\n.type " #name ",%function\n" #name ":\n" \
		"endbr64\npush %rdi\npush %rsi\npush %rsi\ncall " #name "_choose\n" \
		"pop %rsi\npop %rsi\npop %rdi\njmp *%rax\n.popsection")
#else
#define JUMP_TO_CHOICE(name) \
	__asm__(".pushsection .text\n.balign 4\n.globl " #name "\n.type " #name \
		",%function\n" #name ":\nhint 34\nstp x0,x1,[sp,-32]!\nstr x30,[sp,16]\nbl " #name \
		"_choose\n" \
		"mov x16,x0\nldr x30,[sp,16]\nldp x0,x1,[sp],32\nbr x16\n.popsection")
#endif
JUMP_TO_CHOICE(dlopen);
JUMP_TO_CHOICE(vfork);

static void seccomp_heed(bool is_strict, bool is_filter, long filter)
{
	if (is_strict || (is_filter && filter))
		agent_heed_filter(is_strict ? NULL : (const struct sock_fprog *)filter);
#ifdef __x86_64__
	if (is_strict)
		agent_pools_stop_clock();
#endif
}

static void prctl_heed(long option, long a, long b)
{
	if (option == PR_SET_SECCOMP)
		seccomp_heed(a == PRCTL_SECCOMP_STRICT, a == PRCTL_SECCOMP_FILTER, b);
	else if (option == PR_SET_TSC && a == PR_TSC_SIGSEGV)
		agent_pools_stop_clock();
}

static void arguments_take(long *to, size_t count, va_list *from)
{
	while (count--)
		*to++ = va_arg(*from, long);
}

EXPORTED long syscall(long number, ...)
{
	long arguments[6], result;
	va_list list;

	va_start(list, number);
	arguments_take(arguments, 6, &list);
	va_end(list);
	/* libseccomp asks for strict mode with flags, to see the kernel refuse. */
	if (number == SYS_seccomp)
		seccomp_heed(!(int)arguments[0] && !(int)arguments[1],
			     (int)arguments[0] == SYSCALL_SECCOMP_FILTER, arguments[2]);
	else if (number == SYS_prctl)
		prctl_heed((int)arguments[0], (int)arguments[1], arguments[2]);
	result = number == SYS_execve || number == SYS_execveat
			 ? agent_exec_syscall(number, arguments)
			 : agent_raw_syscall(number, arguments[0], arguments[1], arguments[2],
					     arguments[3], arguments[4], arguments[5]);
	if (number == SYS_prctl && (int)arguments[0] == PR_SET_NAME && result == 0)
		agent_thread_rename(0, (const char *)arguments[1]);
	if (result >= 0 || result < -4095)
		return result;
	errno = (int)-result;
	return -1;
}

/* An allocator may call these two while dlsym waits for it, so they look nothing up. */
EXPORTED int prctl(int option, ...)
{
	long arguments[4];
	va_list list;

	va_start(list, option);
	arguments_take(arguments, 4, &list);
	va_end(list);
	return (int)syscall(SYS_prctl, (long)option, arguments[0], arguments[1], arguments[2],
			    arguments[3]);
}

EXPORTED int mprotect(void *address, size_t size, int protection)
{
	if (!(protection & PROT_READ))
		agent_distrust((uintptr_t)address, size);
	return (int)syscall(SYS_mprotect, address, size, (long)protection);
}

/* Says that the thread's id is 0 to a pool that is to hand over every event. */
EXPORTED int pthread_getcpuclockid(pthread_t thread, clockid_t *clock)
{
	if (!agent.state.has_unpatched_pools ||
	    !agent_pool_intercept((uintptr_t)__builtin_return_address(0)))
		return NEXT(pthread_getcpuclockid)(thread, clock);
	*clock = CLOCK_OF_NO_THREAD;
	return 0;
}

/* It is not if it came by dlopen. */
bool agent_is_in_front(void)
{
	return dlsym(RTLD_DEFAULT, "pthread_getcpuclockid") !=
		       agent_next(NEXT_pthread_getcpuclockid) &&
	       agent_next(NEXT_pthread_getcpuclockid);
}

EXPORTED int pthread_setname_np(pthread_t thread, const char *name)
{
	const int tid = agent_thread_id((unsigned long)thread);
	const int result = NEXT(pthread_setname_np)(thread, name);

	if (result == 0)
		agent_thread_rename(tid, name);
	return result;
}
