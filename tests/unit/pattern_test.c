#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>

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
