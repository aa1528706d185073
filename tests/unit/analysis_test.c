/* The analysis stage's parsers and containers, and its tally as a live view uses it. */
#include <criterion/criterion.h>
#include <inttypes.h>
#include <stdio.h>

#include "analysis/condition.h"
#include "analysis/gate.h"
#include "analysis/normalize.h"
#include "random.h"
#include "support/text.h"

static const struct traceprobe_thread thread = { .pid = 1, .tid = 2, .revision = 1 };

Test(analysis, normalize_leaves_the_shape)
{
	static const char *const cases[][2] = {
		{ "SELECT c1 FROM t2 WHERE a = 12 AND b = 'it''s 5' OR c > -1.5e-3",
		  "SELECT c1 FROM t2 WHERE a = ? AND b = ? OR c > ?" },
		{ "UPDATE \"users\" SET \"n\" = \"t\".\"n\" + -7, s = E'\\'' WHERE id = $1",
		  "UPDATE \"users\" SET \"n\" = \"t\".\"n\" + ?, s = ? WHERE id = $1" },
		{ "x IN (1, 2,'c') AND f(1, 2)", "x IN (?) AND f(?, ?)" },
		{ "name = \"bob\" AND \"a b\"", "name = ? AND ?" },
		{ "/v1/users/42/orders?page=3", "/v1/users/?/orders?page=?" },
		{ "/o/123e4567-e89b-12d3-a456-426614174000/9f86d081884c7d65/0x1F", "/o/?/?/?" },
		{ "cus_NffrFeUfNV2Hib37x user1234 sha256 10.0.0.1:80", "cus_? user? sha256 ?:?" },
		{ "it's été 'cut", "it's été ?" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		char shape[128] = "";

		shape[normalize(text_of(cases[i][0]), shape)] = 0;
		cr_assert_str_eq(shape, cases[i][1]);
	}
}

static size_t write_pieces(struct random *random, const char *const *pieces, size_t count, char *to)
{
	char *end = to;

	*end = 0;
	for (uint64_t left = random_below(random, 9); left; left--)
		end = stpcpy(end, pieces[random_below(random, count)]);
	return (size_t)(end - to);
}

Test(analysis, normalize_never_grows_a_text_and_ignores_which_number_it_has)
{
	static const char *const pieces[] = { "'", "\"", "\\", "in (", ",", "1", "-", ".",   "e",
					      "E", "0x", "$",  " ",    "a", "=", "?", "\xff" };
	struct random random = { 1 };

	for (int round = 0; round < 20000; round++) {
		char text[64], shapes[2][128];
		size_t size = write_pieces(&random, pieces, COUNT_OF(pieces), text), sizes[2];
		char *exact = malloc(size + 1);

		cr_assert_leq(normalize(text_of(text), exact), size, "%s", text);
		free(exact);
		for (int i = 0; i < 2; i++) {
			char whole[128];

			snprintf(whole, sizeof(whole), "id = %" PRIu64 " %s", random_next(&random),
				 text);
			sizes[i] = normalize(text_of(whole), shapes[i]);
		}
		cr_assert(sizes[0] == sizes[1] && !memcmp(shapes[0], shapes[1], sizes[0]), "%s",
			  text);
	}
}

static bool holds(const char *text, struct traceprobe_arg value)
{
	const struct traceprobe_event event = { .thread = &thread, .args = &value, .arg_count = 1 };
	struct condition condition;
	bool result;

	value.key = TEXT("k");
	cr_assert_eq(condition_parse(&condition, text, NULL), 0, "%s", text);
	result = condition_holds(&condition, &event);
	condition_free(&condition);
	return result;
}

#define VALUE(kind, ...) ((struct traceprobe_arg){ .type = TRACEPROBE_TYPE_##kind, __VA_ARGS__ })

Test(analysis, a_condition_compares_as_the_value_s_type_does)
{
	cr_assert(holds("k = 18446744073709551615", VALUE(UINT, .value.u = UINT64_MAX)));
	cr_assert(holds("k != 18446744073709551614", VALUE(UINT, .value.u = UINT64_MAX)));
	cr_assert(holds("k == 0.1", VALUE(FLOAT, .value.d = 0.1F)));
	cr_assert(holds("k = 0x10", VALUE(POINTER, .value.u = 16)));
	cr_assert(holds("k = true", VALUE(BOOL, .value.u = 1)));
	cr_assert(holds("k > 1ms", VALUE(INT, .value.i = 1000001)));
	cr_assert(holds("k ~ 5??", VALUE(INT, .value.i = 503)));
	cr_assert(holds("k > 9", VALUE(STRING, .value.text = TEXT("10"))));
	cr_assert(holds("args.k = ' a=b '", VALUE(STRING, .value.text = TEXT(" a=b "))));
	cr_assert(holds("k =", VALUE(STRING, .value.text = TEXT(""))));
	cr_assert_not(holds("k = 7", VALUE(STRING, .value.text = TEXT("007"))));
	cr_assert_not(holds("other != 7", VALUE(INT, .value.i = 1)));
}

Test(analysis, a_condition_on_integers_agrees_with_c)
{
	static const char *const signs[] = { "<", "<=", "=", "!=", ">=", ">" };
	struct random random = { 2 };

	for (int round = 0; round < 3000; round++) {
		int a = (int)random_below(&random, 7) - 3, b = (int)random_below(&random, 7) - 3;
		const bool truths[] = { (a < b), a <= b, a == b, a != b, a >= b, (a > b) };
		size_t sign = random_below(&random, COUNT_OF(signs));
		const char *space = random_below(&random, 2) ? " \t" : "";
		char text[64];

		snprintf(text, sizeof(text), "%sk%s%s%s%d%s", space, space, signs[sign], space, b,
			 space);
		cr_assert_eq(holds(text, VALUE(INT, .value.i = a)), truths[sign], "%d: %s", a,
			     text);
	}
}

Test(analysis, any_rule_is_parsed_or_refused_with_a_reason)
{
	static const char *const pieces[] = { "a:", "a: p99 >", ":", " ", "count",   "p",
					      "<",  "=",	"!", "~", "+",	     "1",
					      ".",  "ms",	"%", "'", "duration" };
	struct random random = { 3 };
	int accepted = 0;

	for (int round = 0; round < 20000; round++) {
		struct traceprobe_error error = { 0 };
		struct condition condition;
		struct gate gate;
		char text[128];

		write_pieces(&random, pieces, COUNT_OF(pieces), text);
		if (gate_parse(&gate, text, &error) < 0)
			cr_assert(strstr(error.message, "--fail-if"), "%s", text);
		else
			accepted += *gate.name && gate.comparison;
		if (condition_parse(&condition, text, &error) < 0)
			cr_assert(strstr(error.message, "--where"), "%s", text);
		else
			cr_assert(condition.comparison && condition.field.key.size, "%s", text);
		gate_free(&gate);
		condition_free(&condition);
	}
	cr_assert_gt(accepted, 0);
}

Test(analysis, a_tape_gives_back_its_bytes_in_any_order)
{
	const uint64_t count = 600000;
	struct random random = { 4 };
	struct tape tape = { 0 };

	for (uint64_t i = 0; i < count; i++) {
		*(uint64_t *)tape_reserve(&tape, i == 1000 ? 3 << 20 : sizeof(i)) = i;
		tape.used += sizeof(i);
	}
	cr_assert_eq(tape_size(&tape), count * sizeof(uint64_t));
	for (int round = 0; round < 300; round++) {
		uint64_t first = random_below(&random, count);
		uint64_t last = first + random_below(&random, round % 9 ? 1 : count - first);
		const uint64_t *run = tape_read(&tape, first * 8, (last - first + 1) * 8);

		cr_assert(run[0] == first && run[last - first] == last);
	}
	cr_assert_eq(tape_check(&tape, NULL), 0);
	tape_close(&tape);
}

static void assert_same_spans(struct tally *merged, struct tally *whole)
{
	cr_assert(!tally_settle(merged, NULL) && !tally_settle(whole, NULL));
	order_spans(merged, SORT_NAME);
	order_spans(whole, SORT_NAME);
	cr_assert_eq(merged->spans.count, whole->spans.count);
	for (size_t i = 0; i < whole->spans.count; i++) {
		const struct span_row *a = merged->spans.items[i], *b = whole->spans.items[i];

		cr_assert(!group_compare(&a->title, &b->title));
		cr_assert(a->durations.count == b->durations.count && a->total_ns == b->total_ns &&
			  a->self_ns == b->self_ns && a->durations.max == b->durations.max);
		cr_assert(labs((long)(a->p99_ns - b->p99_ns)) <= (long)b->p99_ns / 100);
	}
	cr_assert_eq(merged->slowest.count, whole->slowest.count);
	for (size_t i = 0; i < whole->slowest.count; i++)
		cr_assert_eq(merged->slowest.items[i].begin_ns, whole->slowest.items[i].begin_ns);
}

Test(analysis, merged_tallies_equal_one_of_all_the_events)
{
	struct tally_options options = { .slowest = 4 };
	struct traceprobe_arg arg = { TEXT("shard"), .type = TRACEPROBE_TYPE_INT };
	struct traceprobe_event span = {
		.name = TEXT("get"), .thread = &thread, .args = &arg, .arg_count = 1
	};
	struct random random = { 5 };
	struct tally *whole, *merged;

	cr_assert_eq(group_keys_add(&options.by, "shard", NULL), 0);
	whole = tally_new(&options);
	merged = tally_new(&options);
	for (int second = 0; second < 12; second++) {
		struct tally *part = tally_new(&options);

		for (uint64_t left = random_below(&random, second % 3 ? 300 : 5000); left; left--) {
			arg.value.u = random_below(&random, 1 + random_below(&random, 5));
			span.time_ns += span.duration_ns + 1;
			span.duration_ns = random_next(&random) >> (24 + random_below(&random, 40));
			span.self_ns = span.duration_ns / 2;
			tally_take(part, &span);
			tally_take(whole, &span);
		}
		tally_merge(merged, part);
		tally_free(part);
	}
	assert_same_spans(merged, whole);
	tally_free(merged);
	tally_free(whole);
}

Test(analysis, a_cumulative_bucket_never_falls)
{
	struct distribution distribution = { 0 };
	struct random random = { 6 };
	struct arena arena = { 0 };
	uint64_t before = 0, within = 0, near = 0;

	for (int i = 0; i < 2000; i++) {
		uint64_t value = 900000 + random_below(&random, 200000), now;

		distribution_add(&arena, &distribution, value);
		within += value <= 1000000;
		near += value <= 1016000;
		now = distribution_count_up_to(&distribution, 1000000);
		cr_assert(now >= before && now >= within && now <= near);
		before = now;
	}
	arena_free(&arena);
}
