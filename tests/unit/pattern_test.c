#include <criterion/criterion.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>

#include "random.h"
#include "route/pattern.h"
#include "support/array.h"

static const struct piece {
	const char *pattern, *path;
} pieces[] = {
	{ "{pid}", "41" }, { "${pid}", "41" }, { "{rotation}", "7" }, { "${rotation}", "7" },
	{ "a b", "a b" },  { "%s%n", "%s%n" }, { "{", "{" },	      { "}", "}" },
	{ "$x", "$x" },	   { "{pi}", "{pi}" }, { "$${pid}", "$41" },  { "é/", "é/" },
};

Test(pattern, fields_are_filled_in_and_all_else_is_kept_if_it_fits)
{
	struct random random = { 1 };

	for (int round = 0; round < 5000; round++) {
		char pattern[256] = "", expected[256] = "", path[64];
		char *pattern_end = pattern, *expected_end = expected;
		size_t size = 1 + random_below(&random, sizeof(path));

		for (uint64_t count = random_below(&random, 16); count; count--) {
			const struct piece *piece =
				&pieces[random_below(&random, COUNT_OF(pieces))];

			pattern_end = stpcpy(pattern_end, piece->pattern);
			expected_end = stpcpy(expected_end, piece->path);
		}
		bool fits = pattern_expand(pattern, 41, 7, path, size);

		cr_assert_eq(fits, strlen(expected) < size, "%s in %zu bytes", pattern, size);
		if (fits)
			cr_assert_str_eq(path, expected);
		cr_assert_eq(pattern_has_rotation(pattern), strchr(expected, '7') != NULL);
	}
}

Test(pattern, any_path_that_it_gives_is_matched_with_its_numbers)
{
	static const char *const pieces[] = { "a", "-",	 "7.",	   "*",
					      "[", "\\", "{pid}_", "${rotation}0." };
	struct random random = { 5 };

	for (int round = 0; round < 2000; round++) {
		uint64_t rotation = random_below(&random, 100000), found = 0;
		char pattern[128] = "{rotation}x", path[256], *glob;
		pid_t pid = 41;

		for (size_t i = 0, used = strlen(pattern); i < 5; i++)
			used += (size_t)snprintf(pattern + used, sizeof(pattern) - used, "%s",
						 pieces[random_below(&random, 8)]);
		cr_assert(pattern_expand(pattern, 905, rotation, path, sizeof(path)));
		cr_assert(pattern_match(pattern, path, &pid, &found), "%s", pattern);
		cr_assert(found == rotation && pid == (strstr(pattern, "pid") ? 905 : 41));
		glob = pattern_glob(pattern);
		cr_assert_eq(fnmatch(glob, path, 0), 0, "%s", pattern);
		free(glob);
		path[strlen(path) - 1] = '\0';
		cr_assert_not(pattern_match(pattern, path, &pid, &found), "%s", pattern);
	}
}
