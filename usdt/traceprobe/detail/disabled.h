/* SPDX-License-Identifier: MIT */
/* No lane: values are checked, as far as the compiler lets us, and never evaluated. */
#ifndef TRACEPROBE_DETAIL_DISABLED_H
#define TRACEPROBE_DETAIL_DISABLED_H

#ifdef __GNUC__
#define TRACEPROBE_UNUSED_(count, ...) \
	__extension__({ TRACEPROBE_VALUES_(count, __VA_ARGS__)(void) TRACEPROBE_SHAPE_(types); })
#else
#define TRACEPROBE_NAMING_(name) 1
#define TRACEPROBE_MENTION_(i, key, value) (void)("" key), (void)(value),
#define TRACEPROBE_UNUSED_(count, kind, naming, name, ...) \
	TRACEPROBE_JOIN_(TRACEPROBE_EACH_, count)(TRACEPROBE_MENTION_, __VA_ARGS__)(void)(name)
#endif

#define TRACEPROBE_ENABLED_(cat) (sizeof("" cat) == 0)
#define TRACEPROBE_SITE_(kind, cat, flags, naming, name, ...) \
	do { \
		if (TRACEPROBE_ENABLED_(cat)) \
			TRACEPROBE_UNUSED_(TRACEPROBE_PAIRS_(__VA_ARGS__), kind, naming, name, \
					   __VA_ARGS__); \
	} while (0)
#define TRACEPROBE_SCOPE_ TRACEPROBE_SITE_

#endif
