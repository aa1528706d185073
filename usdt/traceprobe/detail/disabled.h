/* SPDX-License-Identifier: MIT */
/* No lane: values are checked, as far as the compiler lets us, and never evaluated. */
#ifndef TRACEPROBE_DETAIL_DISABLED_H
#define TRACEPROBE_DETAIL_DISABLED_H

#ifdef __GNUC__
#define TRACEPROBE_UNUSED_(kind, flags, name, ...) \
	TRACEPROBE_WITH_VALUES_(kind, flags, name, ((void)0), __VA_ARGS__)
#else
#define TRACEPROBE_MENTION_(i, key, value) (void)("" key), (void)(value),
#define TRACEPROBE_UNUSED_(kind, flags, name, ...) \
	TRACEPROBE_EACH_(TRACEPROBE_MENTION_, __VA_ARGS__)(void)(name)
#endif

#define TRACEPROBE_ENABLED_(cat) (sizeof("" cat) == 0)
#define TRACEPROBE_SITE_(kind, cat, flags, name, ...) \
	do { \
		if (TRACEPROBE_ENABLED_(cat)) \
			TRACEPROBE_UNUSED_(kind, flags, name, __VA_ARGS__); \
	} while (0)
#define TRACEPROBE_SCOPE_ TRACEPROBE_SITE_

#endif
