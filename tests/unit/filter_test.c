#include <criterion/criterion.h>
#include <fnmatch.h>
#include <jansson.h>
#include <stdio.h>
#include <string.h>

#include "random.h"
#include "select/filter.h"
#include "support/text.h"

#define MAX_PATTERNS 4
#define WORD_SIZE 16

static struct filter *parse(const char *text)
{
	struct traceprobe_error error;
	struct filter *filter = filter_parse(text, &error);

	cr_assert_not_null(filter, "\"%s\": %s", text, error.message);
	return filter;
}

static bool selects(const char *text, const char *group, enum filter_access access)
{
	struct filter *filter = parse(text);
	bool selected = filter_selects(filter, text_of(group), access);

	filter_free(filter);
	return selected;
}

/* The JavaScript package is held to the same table. */
static json_t *load_cases(const char *key)
{
	json_t *table = json_load_file(SOURCE_ROOT "/tests/filter_cases.json", 0, NULL);
	json_t *cases = json_incref(json_object_get(table, key));

	json_decref(table);
	cr_assert_gt(json_array_size(cases), 0);
	return cases;
}

static void expect_each(const json_t *row, const char *key, bool expected)
{
	const char *text = json_string_value(json_object_get(row, "filter"));
	const json_t *groups = json_object_get(row, key);

	for (size_t i = 0; i < json_array_size(groups); i++) {
		const char *group = json_string_value(json_array_get(groups, i));

		cr_expect_eq(selects(text, group, FILTER_OPEN), expected, "\"%s\" %s %s", text, key,
			     group);
	}
}

Test(filter, selects_what_the_shared_table_says)
{
	json_t *rows = load_cases("filters");

	for (size_t i = 0; i < json_array_size(rows); i++) {
		expect_each(json_array_get(rows, i), "selects", true);
		expect_each(json_array_get(rows, i), "rejects", false);
	}
	json_decref(rows);
}

Test(filter, refuses_what_the_shared_table_calls_malformed)
{
	json_t *texts = load_cases("malformed");
	struct traceprobe_error error;

	for (size_t i = 0; i < json_array_size(texts); i++) {
		const char *text = json_string_value(json_array_get(texts, i));

		cr_expect_null(filter_parse(text, &error), "\"%s\"", text);
	}
	json_decref(texts);
}

Test(filter, stock_probes_need_their_provider_or_their_name)
{
	cr_expect(selects("python", "python.gc", FILTER_BY_PROVIDER));
	cr_expect(selects("python*", "python.gc", FILTER_BY_PROVIDER));
	cr_expect_not(selects("*,py*", "python.gc", FILTER_BY_PROVIDER));
	cr_expect_not(selects("-http", "python.gc", FILTER_BY_PROVIDER));
	cr_expect(selects("python.line", "python.line", FILTER_BY_NAME));
	cr_expect_not(selects("python,python.*", "python.line", FILTER_BY_NAME));
}

Test(filter, nothing_is_off_by_default_once_it_is_recorded)
{
	cr_expect(selects("*", "kernel.sched", FILTER_RECORDED));
	cr_expect(selects("-http", "disabled-by-default-gc", FILTER_RECORDED));
}

Test(filter, the_longest_filter_of_stars_is_answered_and_a_longer_one_refused, .timeout = 60)
{
	static char text[FILTER_MAX_SIZE + 2], category[1001];
	struct traceprobe_error error;

	memset(category, 'a', sizeof(category) - 1);
	for (size_t i = 0; i < FILTER_MAX_SIZE; i++)
		text[i] = i % 2 ? 'a' : '*';
	cr_expect_not(selects(text, category, FILTER_OPEN));
	text[FILTER_MAX_SIZE] = 'a';
	cr_expect_null(filter_parse(text, &error));
}

static void make_word(struct random *random, const char *alphabet, char word[WORD_SIZE])
{
	size_t size = 1 + random_below(random, 6);

	for (size_t i = 0; i < size; i++)
		word[i] = alphabet[random_below(random, strlen(alphabet))];
	word[size] = '\0';
}

static bool reference_matches(const char *glob, const char *category)
{
	char below[WORD_SIZE + 2];

	snprintf(below, sizeof(below), "%.*s.*", WORD_SIZE - 1, glob);
	return !fnmatch(glob, category, 0) || !fnmatch(below, category, 0);
}

static int count_literals(const char *glob)
{
	int count = 0;

	for (; *glob; glob++)
		count += *glob != '*' && *glob != '?';
	return count;
}

Test(filter, agrees_with_a_matcher_built_on_fnmatch)
{
	struct random random = { 7 };
	int selected = 0, rounds = 50000;

	for (int round = 0; round < rounds; round++) {
		char text[MAX_PATTERNS * (WORD_SIZE + 2)], *end = text;
		char category[WORD_SIZE], glob[WORD_SIZE];
		int best[2] = { -1, -1 }; /* of the matching inclusions, and exclusions */
		bool has_inclusion = false;

		make_word(&random, "aab.", category);
		for (uint64_t left = 1 + random_below(&random, MAX_PATTERNS); left; left--) {
			bool excludes = random_below(&random, 3) == 0;

			make_word(&random, "aab.**?", glob);
			end += sprintf(end, "%s%s,", excludes ? "-" : "", glob);
			has_inclusion |= !excludes;
			if (reference_matches(glob, category) &&
			    count_literals(glob) > best[excludes])
				best[excludes] = count_literals(glob);
		}
		bool expected = (has_inclusion ? best[0] : 0) > best[1];

		if (selects(text, category, FILTER_OPEN) != expected)
			cr_assert_fail("\"%s\" on %s should give %d", text, category, expected);
		selected += expected;
	}
	cr_expect(selected > rounds / 5 && selected < rounds * 4 / 5, "one-sided: %d", selected);
}

Test(filter, arbitrary_text_is_refused_or_split_into_its_own_patterns)
{
	struct random random = { 8 };
	struct traceprobe_error error;
	int parsed = 0;

	for (int round = 0; round < 20000; round++) {
		char text[WORD_SIZE];

		make_word(&random, "a-,, *\t\xff", text);
		struct filter *filter = filter_parse(text, &error);

		for (size_t i = 0; filter && i < filter_pattern_count(filter); i++) {
			struct traceprobe_text pattern = filter_pattern(filter, i);

			if (!pattern.size || strspn(pattern.data, "a-*") != pattern.size ||
			    !memmem(text, strlen(text), pattern.data, pattern.size))
				cr_assert_fail("pattern %zu of \"%s\"", i, text);
		}
		parsed += filter != NULL;
		filter_free(filter);
	}
	cr_expect_gt(parsed, 1000);
}
