/* A filter selects the same categories for events and for TP_ENABLED. */
#include "harness.h"

#define SOURCES "categories.c categories_prefixed.c categories_disabled.c"

static struct process *assert_selects(const char *program, const char *filter, const char *wanted)
{
	struct process *recorder = CLI("record", "-o", "t.json", "-c", filter, "--", program);
	struct trace *trace = record_finish(recorder, "t.json");

	assert_text(events_join(trace_select(trace, NULL, NULL), "cat"), wanted);
	assert_text(recorder->out.text, *wanted ? format("%s ", wanted) : "");
	return recorder;
}

LANE_TEST(categories, nothing_is_enabled_without_a_session)
{
	assert_text(process_expect(RUN(FIXTURE(SOURCES, lane)), 0)->out.text, "");
}

LANE_TEST(categories, a_name_selects_what_is_below_it_and_no_prefixed_namesake)
{
	assert_selects(FIXTURE(SOURCES, lane), "http", "http http.tls");
}

LANE_TEST(categories, the_most_specific_pattern_wins)
{
	assert_selects(FIXTURE(SOURCES, lane), " h* , -http , http.t?s ", "http.tls https");
}

LANE_TEST(categories, exclusions_start_from_all_that_is_on_by_default)
{
	assert_selects(FIXTURE(SOURCES, lane), "-http,-siteless",
		       "https node,node_fs-2 lib.http,lib.db");
}

LANE_TEST(categories, one_member_turns_a_group_on_and_each_member_has_the_prefix)
{
	assert_selects(FIXTURE(SOURCES, lane), "node_fs-2,lib.db,disabled-by-default-*",
		       "node,node_fs-2 disabled-by-default-gc lib.http,lib.db");
}

LANE_TEST(categories, a_pattern_that_matches_nothing_is_warned_of_with_what_there_is)
{
	const char *said = assert_selects(FIXTURE(SOURCES, lane), "htpp", "")->err.text;

	assert_contains(said, "\"htpp\"");
	assert_contains(said, "http.tls");
}

LANE_TEST(categories, options_add_up_and_a_category_needs_no_event_to_be_enabled)
{
	struct process *recorder = CLI("record", "-o", "t.json", "-c", "https", "-c", "siteless",
				       "--", FIXTURE(SOURCES, lane));

	assert_totals(record_finish(recorder, "t.json"), 1, 0);
	assert_text(recorder->out.text, "https siteless ");
}

LANE_TEST(categories, a_category_may_be_any_printable_text)
{
	const char *program = FIXTURE("odd_categories.c", lane);
	struct trace *all = RECORD("--", program);

	assert_totals(all, 14, 0);
	cr_assert_null(strstr(json_show(all->events), "unfinished"));
	assert_contains(events_join(trace_select(all, "X", NULL), "cat"),
			"net/http gfx::gl my cat a|b#c;$d größenmaß 0123");
	assert_text(
		events_join(trace_select(RECORD("-c", "gfx::*,my?cat", "--", program), "X", NULL),
			    "cat"),
		"gfx::gl my cat");
}
