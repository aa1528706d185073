/* Text of any bytes and any length comes out as strict JSON that means the same. */
#include "harness.h"

#define AWKWARD "q\"b\\/\t\n\x01\xff\xc3\xa9\xf0\x9f\x98\x80"
#define REPAIRED "q\"b\\/\t\n\x01\xef\xbf\xbd\xc3\xa9\xf0\x9f\x98\x80"

static struct trace *record_text(enum lane lane, const char *category)
{
	return RECORD("-c", category, "--", FIXTURE("text.c", lane));
}

static const char *arg_text(const json_t *event, const char *key)
{
	return event_text(json_object_get(event, "args"), key);
}

static void assert_letters(const char *text, size_t count, const char *ending)
{
	cr_assert_eq(strspn(text, "a"), count, "%zu letters, not %zu", strspn(text, "a"), count);
	assert_text(text + count, ending);
}

LANE_TEST(text, quotes_controls_and_bad_utf8_survive_everywhere)
{
	const char *program = FIXTURE("text.c", lane, .name = "a \"b\"\t\xff");
	struct trace *trace = RECORD("-c", "awkward", "--", program, AWKWARD);
	const json_t *events = trace_select(trace, "I", REPAIRED);
	const json_t *literal = json_array_get(events, 0);

	assert_count(events, 2);
	assert_text(arg_text(literal, REPAIRED), REPAIRED);
	assert_args(json_array_get(events, 1), "{'empty':''}");
	assert_text(trace_thread_name(trace, literal), REPAIRED);
	assert_contains(trace_process_name(trace, literal), "a \"b\"\t\xef\xbf\xbd");
}

LANE_TEST(text, only_text_past_the_limit_is_cut_and_never_inside_a_character)
{
	struct trace *trace = record_text(lane, "long");
	const json_t *events = trace_select(trace, "I", "plain");
	const char *const keys[] = { "text", "counted" };

	for (size_t i = 0; i < 2; i++) {
		assert_letters(arg_text(json_array_get(events, 0), keys[i]), 1023, "");
		assert_letters(arg_text(json_array_get(events, 1), keys[i]), 1024, "");
		assert_letters(arg_text(json_array_get(events, 2), keys[i]), 1024, "…");
	}
	assert_letters(arg_text(trace_only(trace, "I", "split"), "text"), 1023, "…");
}

LANE_TEST(text, max_string_lowers_the_limit)
{
	struct trace *trace =
		RECORD("-c", "long", "--max-string", "16", "--", FIXTURE("text.c", lane));

	assert_letters(arg_text(trace_only(trace, "I", "split"), "text"), 16, "…");
}

TEST(text, max_string_raises_the_limit)
{
	struct trace *trace =
		RECORD("-c", "long", "--max-string", "4K", "--", FIXTURE("text.c", DIRECT));

	assert_letters(arg_text(trace_only(trace, "I", "split"), "text"), 1023, "é and more");
}

LANE_TEST(text, eight_counted_strings_fit_at_full_length)
{
	const json_t *events = trace_select(record_text(lane, "eight"), "I", "eight");

	assert_count(events, 2);
	assert_args(json_array_get(events, 0),
		    "{'0':'ab','1':'bc','2':'cd','3':'de','4':'ef','5':'fg','6':'gh','7':'ha'}");
	for (int i = 0; i < 8; i++) {
		const char *text = arg_text(json_array_get(events, 1), format("%d", i));

		cr_assert_eq(strlen(text), 1024);
		cr_assert_eq(text_count(text, format("%.8s", &"abcdefghabcdefgh"[i])), 128);
	}
}

LANE_TEST(text, of_any_size_is_whole_wherever_a_batch_ends)
{
	const json_t *events = trace_select(record_text(lane, "sizes"), "I", "sizes");

	assert_count(events, 2000);
	for (size_t i = 0; i < 2000; i++) {
		const json_t *event = json_array_get(events, i);

		assert_letters(arg_text(event, "one"), i * 37 % 700, "");
		cr_assert_eq(event_arg_int(event, "i"), (int64_t)i);
		assert_letters(arg_text(event, "two"), i % 300, "");
	}
}

LANE_TEST(text, strings_on_untouched_pages_and_before_unmapped_ones_are_read)
{
	assert_args(trace_only(record_text(lane, "pages"), "I", "pages"),
		    "{'plain':'across pages','counted':'across p','edge':'last',"
		    "'counted edge':'last\\u0000'}");
}

LANE_TEST(text, a_null_counted_string_is_null)
{
	assert_args(trace_only(record_text(lane, "null"), "I", "null"),
		    "{'counted':null,'argc':1}");
}

TEST(text, a_wild_pointer_is_unreadable_and_harms_nothing)
{
	assert_args(trace_only(record_text(DIRECT, "wild"), "I", "wild"),
		    "{'text':'<unreadable>','counted':'<unreadable>','after':'fine'}");
}
