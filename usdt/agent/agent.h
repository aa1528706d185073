/* SPDX-License-Identifier: MIT */
/*
 * The inside of the agent. Whatever a site reaches may run in a signal handler, with any register
 * live. So it is built without vector registers, takes no lock, leaves errno alone, makes its own
 * system calls, and calls libc only through agent_call_libc.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/syscall.h>

#include "protocol.h"

#define EXPORTED __attribute__((visibility("default")))
#define INLINE static inline __attribute__((always_inline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)
#define ADD(place, value) __atomic_add_fetch(&(place), value, __ATOMIC_SEQ_CST)
#define SWAP(place, value) __atomic_exchange_n(&(place), value, __ATOMIC_SEQ_CST)
#define REPLACE(place, old, value) __sync_bool_compare_and_swap(&(place), old, value)
#define EACH_SLOT(slot) for (unsigned slot = 0; (slot) < AGENT_SLOTS; (slot)++)
#define SMALLEST_PAGE 4096U
#ifdef __x86_64__
#define OWN_MACHINE EM_X86_64
#else
#define OWN_MACHINE EM_AARCH64
#endif

#pragma GCC visibility push(hidden)

struct agent {
	struct agent_state state;
	struct agent_arena *arena; /* NULL if the agent has not started */
	struct agent_module *modules;
	uint32_t *image;    /* the state's, in a page that any kind of fork wipes */
	uint64_t forbidden; /* a bit for each of our system calls that seccomp would punish */
	bool lacks_cycles;  /* reading the counter is fatal */
	uintptr_t stack_top;
};

extern struct agent agent;

/* A signal handler that interrupts an event has streams of its own. */
#define THREAD_DEPTHS 2

struct thread {
	uint32_t depth;
	uint32_t image;
	int32_t pid, tid;
	uintptr_t outer_stack; /* where the latest event on the long path was */
	uintptr_t heap;	       /* the latest of glibc's thread heaps that held a text */
	bool is_vforking, is_ending, has_batches;
	struct agent_stream streams[THREAD_DEPTHS][AGENT_SLOTS];
};

/* Any other model calls into the loader, which may call malloc. */
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

extern THREAD_LOCAL struct thread agent_thread;

/* start.c */

void agent_start(void);
/* Tells the collectors of files that are new, and waits for them. `has_run`: too late. */
void agent_load(bool has_run);
/* Makes a forked child a process of its own. */
void agent_adopt_child(void);
/* Whether the program calls our versions of libc's functions. */
bool agent_is_in_front(void);
int agent_at_fork(void (*child)(void));

/* entry.S */

void agent_entry(void);
long agent_raw_syscall(long number, long a, long b, long c, long d, long e, long f);
/* Keeps the vector registers. */
long agent_call_libc(void (*function)(void), long a, long b);
#define CALL_LIBC(function, a, b) agent_call_libc((void (*)(void))(function), (long)(a), (long)(b))

/* seccomp.c */

/* Returns a negative errno, and EPERM without trying if the call is forbidden. */
long agent_syscall(long number, const long arguments[6]);
#define SYSCALL(name, ...) agent_syscall(SYS_##name, (const long[6]){ __VA_ARGS__ })

struct sock_fprog;
/* Before a filter is installed. NULL is strict mode. */
void agent_heed_filter(const struct sock_fprog *filter);
#define AGENT_FORBIDDEN_VARIABLE "TRACEPROBE_AGENT_FORBIDDEN"

/* modules.c */

/* Returns whether any is new. */
bool agent_modules_scan(void);
void agent_module_close(const void *inside);
/* Of one that has a block. */
bool agent_module_is_current(const struct agent_module *module);
void agent_modules_lower(unsigned slot);
INLINE bool module_has(const struct agent_module *module, uintptr_t address)
{
	return module->serial && address >= module->readable[0].start &&
	       address < (module->readable[1].end ?: module->readable[0].end);
}

/* While it is held, no module begins to close. It is not for a site. */
void agent_modules_lock(void);
void agent_modules_unlock(void);

/* gate.c */

/* Whether the slot records this process. One whose collector has died is given up here. */
bool agent_session_check(unsigned slot);
void agent_session_abandon(unsigned slot, uint32_t stamp);
void agent_news_post(unsigned slot, enum agent_news_kind kind, int pid, const char *path);
/* Asks a session that does not know the process yet to look at it, and waits. */
void agent_hello(const char *invitation);
/* Waits until each collector has looked at the process again. */
void agent_gate(void);
/* One step of a wait. False once it has taken too long. */
bool agent_pause(unsigned *steps);

/* stream.c */

/* Sets the thread's streams aside for one event. NULL if too many are under way. */
struct agent_stream *agent_thread_enter(void);
void agent_thread_leave(const struct agent_stream *streams);
/* A tid of 0 is the caller's, as is a thread of 0. */
void agent_thread_rename(int tid, const char *name);
void agent_thread_close_entries(void);
void agent_threads_start(void);
int agent_thread_id(unsigned long thread);

/* The time on that clock, or on the next that the process may read. */
uint64_t agent_clock_read(uint32_t *clock);
/* Readies the stream for its session. False if there is none. */
bool agent_stream_check(struct agent_stream *stream, unsigned slot);
/* Starts an entry that has room for `size` bytes after it, or returns NULL. */
struct agent_entry *agent_entry_begin(struct agent_stream *stream, unsigned slot, size_t size);
/* Shows it to the collector, with what the cursor covers. */
void agent_entry_publish(struct agent_stream *stream, struct agent_entry *entry, uint64_t cursor);

/* The stream may be NULL. */
void agent_stream_lose(struct agent_stream *stream, unsigned slot, uint32_t events);
/* What it has lost since it was last asked. */
uint32_t agent_stream_take_loss(struct agent_stream *stream, unsigned slot);

/* text.c */

/*
 * Writes a text's size word and bytes, and returns where they end; or NULL if they do not fit
 * before `end`. It may store AGENT_MARGIN bytes more.
 */
char *agent_text_write(char *at, const char *end, const struct agent_site *site, size_t index,
		       uintptr_t address, unsigned slot);
/* 1, 0, or -1 if there is no way to tell. */
int agent_probe(uintptr_t address);
/* Before the program takes the right to read from a range. */
void agent_distrust(uintptr_t start, size_t size);

/* pool.c */

void agent_pool_share(struct agent_module *module);
void agent_pools_stop_clock(void);
/* Whether the code at that address has asked for its thread's id in order to begin an event. */
bool agent_pool_intercept(uintptr_t caller);
/* Frees the batches of a thread that is ending. */
void agent_pools_leave(struct agent_stream *streams);
void agent_hand_over(const struct agent_site *site, struct agent_stream *streams,
		     const struct traceprobe_batch *batch, uint64_t why);

/* hit.c */

void agent_hit(const struct agent_site *site, uint64_t *values);

#pragma GCC visibility pop

/* It differs after a fork, and when the slot passes to another session. */
INLINE uint32_t stream_stamp(unsigned slot)
{
	return *agent.image + LOAD(agent.state.sessions[slot].stamp);
}

INLINE uint64_t cycles_read(void)
{
#ifdef __x86_64__
	return __builtin_ia32_rdtsc();
#else
	uint64_t cycles;

	__asm__ volatile("mrs %0,cntvct_el0" : "=r"(cycles));
	return cycles;
#endif
}

#define COPY_FIXED(to, from, size) __builtin_memcpy(to, from, size)

/* libc's memcpy uses vector registers. This reads and writes no byte outside the two ranges. */
INLINE void bytes_copy(char *to, const char *from, size_t size)
{
#ifdef __x86_64__
	if (size >= 256) {
		__asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
		return;
	}
#endif
	if (size < 8) {
		while (size--)
			to[size] = from[size];
		return;
	}
	for (size_t at = 0; at < size - 8; at += 8)
		COPY_FIXED(to + at, from + at, 8);
	COPY_FIXED(to + size - 8, from + size - 8, 8);
}
