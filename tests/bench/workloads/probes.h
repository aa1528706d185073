/* The same probes for each tracer. The build defines WITH_LTTNG, WITH_TRACY, WITH_XRAY or none. */
#pragma once

#if defined(WITH_LTTNG)

#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "probes_lttng.h"

#define EVENT(category, a, b) lttng_ust_tracepoint(bench, tick, a, b)
#define TEXT_EVENT(category, path, b) lttng_ust_tracepoint(bench, text, path, b)
#define SCOPE(category) ((void)0)

#elif defined(WITH_TRACY)

#include <errno.h>
#include <sys/socket.h>
#include <tracy/Tracy.hpp>

#define EVENT(category, a, b) ((void)(a), (void)(b))
#define TEXT_EVENT EVENT
#define SCOPE(category) ZoneScopedN("step")

/* The packaged client announces itself by broadcast, and has no switch for that. This one has. */
extern "C" ssize_t sendto(int, const void *, size_t, int, const struct sockaddr *, socklen_t)
{
	errno = ENETUNREACH;
	return -1;
}

#elif defined(WITH_XRAY)

static __attribute__((noinline, xray_always_instrument)) void xray_step(void)
{
	__asm__ __volatile__("");
}

#define EVENT(category, a, b) ((void)(a), (void)(b))
#define TEXT_EVENT EVENT
#define SCOPE(category) xray_step()

#else

#include <traceprobe.h>

#define EVENT(category, a, b) TP_INSTANT(category, "tick", "a", a, "b", b)
#define TEXT_EVENT(category, text, b) TP_INSTANT(category, "tick", "text", text, "b", b)
#define SCOPE(category) TP_SCOPE(category, "step")

#endif
