/* Structs of a program that is older or newer than the library. */
#include <criterion/criterion.h>
#include <errno.h>
#include <string.h>

#include "support/options.h"

struct ours {
	size_t size, first, second;
};

Test(options, an_older_program_gets_defaults_and_no_more_status_than_it_has_room_for)
{
	size_t older[] = { 2 * sizeof(size_t), 7, 99 };
	struct ours ours = { .second = 1 };

	cr_assert_eq(options_import(&ours, sizeof(ours), older, NULL), 0);
	cr_assert(ours.first == 7 && ours.second == 0);
	ours = (struct ours){ sizeof(ours), 8, 9 };
	cr_assert_eq(options_export(older, &ours, sizeof(ours)), 0);
	cr_assert(older[0] == 2 * sizeof(size_t) && older[1] == 8 && older[2] == 99);
}

Test(options, a_newer_program_is_refused_only_if_it_sets_what_we_lack)
{
	size_t newer[] = { sizeof(newer[0]) * 4, 7, 8, 0 };
	struct traceprobe_error error;
	struct ours ours;

	cr_assert_eq(options_import(&ours, sizeof(ours), newer, &error), 0);
	newer[3] = 1;
	cr_assert_eq(options_import(&ours, sizeof(ours), newer, &error), -EINVAL);
	cr_assert(strstr(error.message, "upgrade"));
	cr_assert_eq(options_export(newer, &ours, sizeof(ours)), 0);
	cr_assert(newer[2] == 8 && newer[3] == 0);
}

Test(options, a_struct_with_no_size_is_refused)
{
	struct ours unset = { 0 }, ours;

	cr_assert_eq(options_import(&ours, sizeof(ours), &unset, NULL), -EINVAL);
	cr_assert_eq(options_import(&ours, sizeof(ours), NULL, NULL), -EINVAL);
	cr_assert_eq(options_export(&unset, &unset, sizeof(unset)), -EINVAL);
}
