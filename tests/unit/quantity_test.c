#include <criterion/criterion.h>
#include <inttypes.h>
#include <stdio.h>

#include <traceprobe/session.h>

#include "random.h"
#include "support/array.h"

typedef int parse_fn(const char *, uint64_t *, struct traceprobe_error *);

static uint64_t parsed(parse_fn *parse, const char *text)
{
	uint64_t value = 0;

	cr_assert_eq(parse(text, &value, NULL), 0, "\"%s\" was refused", text);
	return value;
}

Test(quantity, times_and_sizes_are_exact_however_they_are_typed)
{
	cr_expect_eq(parsed(traceprobe_parse_time, "250us"), 250000);
	cr_expect_eq(parsed(traceprobe_parse_time, " 1.1 S\r\n"), 1100000000);
	cr_expect_eq(parsed(traceprobe_parse_time, "2m"), 120000000000);
	cr_expect_eq(parsed(traceprobe_parse_time, ".5"), 500000000);
	cr_expect_eq(parsed(traceprobe_parse_size, "64k"), 65536);
	cr_expect_eq(parsed(traceprobe_parse_size, "1.5 GiB"), 1610612736);
	cr_expect_eq(parsed(traceprobe_parse_size, "100"), 100);
}

Test(quantity, anything_else_is_wrong_usage_with_an_example)
{
	const char *wrong[] = { "",
				".",
				"-1",
				"1,5",
				"1e3",
				"1.2.3",
				"1 2",
				"5x",
				"ms",
				"99999999999999999999",
				"9999999999999999999" };

	for (size_t i = 0; i < COUNT_OF(wrong); i++) {
		struct traceprobe_error error;
		uint64_t value;

		cr_expect_lt(traceprobe_parse_size(wrong[i], &value, NULL), 0, "%s", wrong[i]);
		cr_assert_lt(traceprobe_parse_time(wrong[i], &value, &error), 0, "%s", wrong[i]);
		cr_expect_eq(error.fault, TRACEPROBE_FAULT_USAGE);
		cr_expect(strstr(error.message, "like 250us"));
	}
}

Test(quantity, any_time_reads_back_from_its_decimals)
{
	struct random random = { 1 };

	for (int i = 0; i < 2000; i++) {
		uint64_t ns = random_next(&random) >> (2 + random_below(&random, 60));
		char text[64];

		snprintf(text, sizeof(text), "%" PRIu64 ".%06" PRIu64 "ms", ns / 1000000,
			 ns % 1000000);
		cr_assert_eq(parsed(traceprobe_parse_time, text), ns, "%s", text);
	}
}
