/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* --comm, --cgroup and --unit, in the form in which BPF matches a task. None of it is stored. */
#pragma once

#include <linux/types.h>

#define SELECTORS_MAX 16 /* of names, and of cgroups and units together */
#define SELECTOR_MAX_DEPTH 32
#define SELECTOR_ANY_DEPTH 0
#define SELECTOR_NAME_SIZE 256

/* A glob as an automaton. Bit i of its state says that the first i characters of it have matched.
 */
struct selector_glob {
	__u16 advances[256]; /* by byte: the states that it leads to */
	__u16 stars;	     /* the states that any byte stays in */
	__u16 accepting;
};

static inline int selector_glob_matches(const struct selector_glob *glob, const unsigned char *name)
{
	__u32 state = 1;

	for (int i = 0; i < 16 && name[i]; i++)
		state = (state << 1 & glob->advances[name[i]]) | (state & glob->stars);
	return (state & glob->accepting) != 0;
}

/* Maps to the bits of the selectors that want this name for the cgroup at that depth. */
struct selector_cgroup {
	__u32 depth;
	char name[SELECTOR_NAME_SIZE];
};

struct control_selectors {
	__u64 root; /* the cgroup from which the collector's paths begin */
	__u32 root_level;
	__u32 glob_count;
	struct selector_glob globs[SELECTORS_MAX];
	__u16 paths, units;
	__u16 reaching[SELECTOR_MAX_DEPTH + 2]; /* the paths that have a name at each depth */
};
