/* SPDX-License-Identifier: MIT */
/* libc under names of ours, so that strict modes see it and the application sees no new header. */
#ifndef TRACEPROBE_DETAIL_LIBC_H
#define TRACEPROBE_DETAIL_LIBC_H

#ifdef __cplusplus
#define TRACEPROBE_EXTERN_ extern "C"
#else
#define TRACEPROBE_EXTERN_ extern
#endif

#define TRACEPROBE_LIBC_(type, name, parameters) \
	TRACEPROBE_EXTERN_ type traceprobe_libc_##name parameters __asm__(#name) \
		__attribute__((visibility("default"), nothrow))
struct traceprobe_timespec_ {
	long seconds, ns;
};
TRACEPROBE_LIBC_(int, clock_gettime, (int, struct traceprobe_timespec_ *));
TRACEPROBE_LIBC_(size_t, strnlen, (const char *, size_t));
TRACEPROBE_LIBC_(unsigned long, getauxval, (unsigned long));
TRACEPROBE_LIBC_(unsigned long, pthread_self, (void));
TRACEPROBE_LIBC_(int, pthread_getcpuclockid, (unsigned long, int *));

#define TRACEPROBE_REALTIME_ 0
#define TRACEPROBE_MONOTONIC_ 1

TRACEPROBE_INLINE_ uint64_t traceprobe_clock_ns_(int clock)
{
	struct traceprobe_timespec_ now;

	traceprobe_libc_clock_gettime(clock, &now);
	return (uint64_t)now.seconds * 1000000000U + (uint64_t)now.ns;
}

/* Linux builds a thread's CPU clock id from its tid, so libc tells us that with no system call. */
TRACEPROBE_INLINE_ int traceprobe_thread_id_(uintptr_t self)
{
	int clock = 0;

	traceprobe_libc_pthread_getcpuclockid(self, &clock);
	return ~(clock >> 3);
}

#endif
