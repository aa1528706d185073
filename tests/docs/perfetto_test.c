/* docs/perfetto.md. */
#include "section.h"
#include "user.h"

SECTION_TEST(perfetto, the_sample_is_listed_and_recorded, "docs/perfetto.md",
	     "Code written for Perfetto's SDK")
{
	save("game.cc", block("cpp"));
	assert_contains(shell(fill(block("sh"), "$(pkg-config --cflags traceprobe-perfetto)",
				   "-I \"$SOURCE/usdt/perfetto\"")),
			"Drawing a frame");
	assert_args(trace_only(trace_load("game.json"), "X", "DrawPlayer"), "{'number':1}");
}
