/* docs/macros.md lists Chromium's macros by family. Each member must do as its name says. */
#include "section.h"
#include "support/array.h"
#include "user.h"

static const char *use_of(const char *macro, int pairs)
{
	const char *use = format("%s(\"%s\", \"name\"", macro, macro);
	bool has_id = strstr(macro, "ASYNC") || strstr(macro, "FLOW") || strstr(macro, "_ID_");

	if (has_id)
		use = format("%s, 1", use);
	if (strstr(macro, "STEP"))
		use = format("%s, \"step\"", use);
	if (strstr(macro, "WITH_FLOW"))
		use = format("%s, TRACE_EVENT_FLAG_NONE", use);
	if (strstr(macro, "INSTANT") && !has_id)
		use = format("%s, TRACE_EVENT_SCOPE_THREAD", use);
	if (strstr(macro, "_TID_"))
		use = format("%s, 2", use);
	if (strstr(macro, "TIMESTAMP"))
		use = format("%s, 3", use);
	for (int i = 1; i <= pairs; i++)
		use = format("%s, \"k%d\", %d", use, i, i);
	return format("{ %s); }\n", use);
}

static const char *kind_of(const char *macro)
{
	static const char *const kinds[][2] = {
		{ "ASYNC_BEGIN", "async_begin" },
		{ "ASYNC_END", "async_end" },
		{ "BEGIN_WITH_ID", "async_begin" },
		{ "END_WITH_ID", "async_end" },
		{ "MARK", "instant" },
		{ "ASYNC", "async_instant" },
		{ "FLOW_BEGIN", "flow_begin" },
		{ "FLOW_STEP", "flow_step" },
		{ "FLOW_END", "flow_end" },
		{ "BEGIN", "begin" },
		{ "END", "end" },
		{ "INSTANT", "instant" },
	};

	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (strstr(macro, kinds[i][0]))
			return kinds[i][1];
	return "scope";
}

TEST(macros, each_numbered_form_makes_its_kind_of_site_with_its_arguments)
{
	static const char *const keys[] = { "", "k1", "k1,k2" };
	const char *uses = "", *expected = "";

	user_begin();
	char *macros = (char *)shell(
		"sed -nE 's/^#define (TRACE_EVENT\\w*[012])\\b.*/\\1/p' \"$SOURCE/usdt/traceprobe/trace_event.h\"");

	assert_contains(macros, "TRACE_EVENT_COPY_NESTABLE_ASYNC_END2\n");
	for (const char *macro; *(macro = strsep(&macros, "\n"));) {
		int pairs = macro[strlen(macro) - 1] - '0';

		uses = format("%s%s", uses, use_of(macro, pairs));
		expected = format("%s%s %s %s\n", expected, macro, kind_of(macro), keys[pairs]);
	}
	save("forms.c", format("#include <traceprobe/trace_event.h>\nint main(void) {\n%s}", uses));
	file_write("expected", expected, strlen(expected));
	assert_text(
		shell("cc -Wall -Wextra -Werror -I \"$SOURCE/usdt\" forms.c -o forms\n"
		      "traceprobe list --json forms | jq -r '.[] | [.category, .kind,\n"
		      "  ([.args[].name | select(test(\"^k\"))] | join(\",\"))] | join(\" \")' >listed\n"
		      "grep -vxFf listed expected || true"),
		"");
}
