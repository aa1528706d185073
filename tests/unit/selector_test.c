/* The automaton that BPF runs on a process's name agrees with fnmatch. */
#include <criterion/criterion.h>
#include <fnmatch.h>
#include <stdio.h>

#include "engine/bpf/selectors.h"
#include "random.h"

static bool matches(const char *text, const char *name)
{
	struct selector_glob glob;

	cr_assert(selector_glob_compile(text, &glob));
	return selector_glob_matches(&glob, (const unsigned char *)name);
}

Test(selector, agrees_with_fnmatch)
{
	static const char *const atoms[] = { "a",   "b",	   "-",	   "*",	    "*",
					     "?",   "[ab]",	   "[!a]", "[a-c]", "[]b]",
					     "\\*", "[[:alpha:]]", "]" };
	struct random random = { 19 };
	int matched = 0;

	for (int round = 0; round < 5000; round++) {
		char text[128] = "", name[16] = "";

		for (size_t i = 1 + random_below(&random, 5); i--;)
			snprintf(text + strlen(text), 16, "%s",
				 atoms[random_below(&random, COUNT_OF(atoms))]);
		for (size_t i = random_below(&random, 6); i--;)
			name[i] = "aabbc*]-"[random_below(&random, 8)];
		cr_assert_eq(matches(text, name), !fnmatch(text, name, 0), "%s on %s", text, name);
		matched += matches(text, name);
	}
	cr_assert_gt(matched, 250);
}

Test(selector, a_long_name_counts_as_far_as_the_kernel_keeps_it)
{
	cr_assert(matches("systemd-journald", "systemd-journal"));
	cr_assert(matches("systemd-journal*", "systemd-journal"));
	cr_assert_not(matches("systemd-journald", "systemd-journa"));
	cr_assert(matches("a[", "a["));
}
