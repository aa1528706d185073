#include <criterion/criterion.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "random.h"
#include "write/number.h"

Test(number, integers_match_printf)
{
	struct random random = { 1 };
	char ours[NUMBER_BOUND], expected[NUMBER_BOUND];

	for (int i = 0; i < 50000; i++) {
		uint64_t value = random_next(&random) >> random_below(&random, 64);

		*number_put_signed(ours, (int64_t)value) = '\0';
		snprintf(expected, sizeof(expected), "%" PRId64, (int64_t)value);
		cr_assert_str_eq(ours, expected);
		*number_put_thousandths(ours, value) = '\0';
		snprintf(expected, sizeof(expected), "%" PRIu64 ".%03" PRIu64, value / 1000,
			 value % 1000);
		cr_assert_str_eq(ours, expected);
		*number_put_hex(ours, value) = '\0';
		snprintf(expected, sizeof(expected), "0x%" PRIx64, value);
		cr_assert_str_eq(ours, expected);
	}
}

static int significant_digits(const char *text)
{
	int count = 0, to_last_nonzero = 0;

	for (text += strspn(text, "-0."); *text && *text != 'e'; text++) {
		count += *text != '.';
		if (*text > '0')
			to_last_nonzero = count;
	}
	return to_last_nonzero;
}

static double read_real(const char *text, bool single)
{
	return single ? strtof(text, NULL) : strtod(text, NULL);
}

Test(number, reals_read_back_and_one_digit_fewer_would_not)
{
	struct random random = { 2 };
	char ours[NUMBER_BOUND], shorter[48];

	for (int i = 0; i < 100000; i++) {
		bool single = i % 2;
		int range = i % 10 ? 60 : 900;
		double value =
			ldexp((double)(random_next(&random) >> random_below(&random, 64) | 1),
			      (int)random_below(&random, 2 * (uint64_t)range) - range - 30);

		value = single ? (float)value : value;
		*number_put_real(ours, value, single) = '\0';
		cr_assert(read_real(ours, single) == value, "%a gave %s", value, ours);
		if (!isfinite(value) || significant_digits(ours) < 2)
			continue;
		snprintf(shorter, sizeof(shorter), "%.*e", significant_digits(ours) - 2, value);
		cr_assert(read_real(shorter, single) != value, "%s is longer than %s", ours,
			  shorter);
	}
}

Test(number, reals_keep_a_point_or_an_exponent)
{
	static const struct {
		double value;
		const char *text;
	} cases[] = { { 3, "3.0" },
		      { -0.0, "-0.0" },
		      { 0.1, "0.1" },
		      { 1e15, "1000000000000000.0" },
		      { 1e300, "1e300" },
		      { 5e-324, "5e-324" },
		      { 1.5e-7, "1.5e-7" },
		      { NAN, "NaN" },
		      { -INFINITY, "-Infinity" } };
	char ours[NUMBER_BOUND];

	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		*number_put_real(ours, cases[i].value, false) = '\0';
		cr_assert_str_eq(ours, cases[i].text);
	}
}
