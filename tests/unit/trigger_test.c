#include <criterion/criterion.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "random.h"
#include "route/trigger.h"
#include "support/array.h"

static void assert_parses(const char *text, const char *name, uint64_t duration_ns)
{
	struct trigger trigger;

	cr_assert_eq(trigger_parse(text, &trigger, NULL), 0, "%s", text);
	cr_assert(text_equal(trigger.name, text_of(name)), "%s", text);
	cr_assert_eq(trigger.duration_ns, duration_ns, "%s", text);
	free(trigger.text);
}

Test(trigger, takes_a_name_and_perhaps_a_time)
{
	assert_parses("handle", "handle", 0);
	assert_parses("handle>50ms", "handle", 50000000);
	assert_parses(" GET /u/{id} > 1.5s\r\n", "GET /u/{id}", 1500000000);
	assert_parses("a->b>0", "a->b", 0);
	assert_parses("Queue<int>>2", "Queue<int>", 2000000000);
}

Test(trigger, a_malformed_one_is_refused_with_an_example)
{
	static const char *const texts[] = { "",
					     " ",
					     ">5ms",
					     "handle>",
					     "handle>soon",
					     "handle>-5ms",
					     "handle>>5ms",
					     "handle<5ms",
					     "handle>=5ms" };

	for (size_t i = 0; i < COUNT_OF(texts); i++) {
		struct traceprobe_error error;
		struct trigger trigger;

		cr_assert_lt(trigger_parse(texts[i], &trigger, &error), 0, "%s", texts[i]);
		cr_assert_eq(error.fault, TRACEPROBE_FAULT_USAGE);
		cr_assert(strstr(error.message, "'handle>50ms'"));
	}
}

Test(trigger, any_name_matches_itself_from_the_given_duration_on)
{
	static const char letters[] = "ab<>= :/*5ms\xc3";
	struct random random = { 2 };

	for (int round = 0; round < 5000; round++) {
		uint64_t us = 1 + random_below(&random, 1000000);
		char name[16] = "x", text[64];
		size_t size = 1 + random_below(&random, sizeof(name) - 2);
		struct trigger trigger;

		for (size_t i = 1; i < size; i++)
			name[i] = letters[random_below(&random, sizeof(letters) - 1)];
		name[size++] = 'y';
		snprintf(text, sizeof(text), "%s>%" PRIu64 "us", name, us);
		cr_assert_eq(trigger_parse(text, &trigger, NULL), 0, "%s", text);

		struct traceprobe_event event = { .name = { name, size },
						  .duration_ns = us * 1000 };

		cr_assert(trigger_matches(&trigger, &event), "%s", text);
		event.duration_ns--;
		cr_assert_not(trigger_matches(&trigger, &event), "%s", text);
		event.duration_ns++;
		event.name.size--;
		cr_assert_not(trigger_matches(&trigger, &event), "%s", text);
		free(trigger.text);
	}
}
