/* The input is a filter, a newline and a category. */
#include "select/filter.h"

#include "support/text.h"
#include "target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size), *newline = text ? strchr(text, '\n') : NULL;
	struct traceprobe_text category = text_of(newline ? newline + 1 : "a");
	struct filter *filter;

	if (newline)
		*newline = '\0';
	filter = filter_parse(text, NULL);
	/* What a stock probe's stricter rule lets through, a recorded event's lets through too. */
	if (filter && filter_selects(filter, category, FILTER_BY_NAME))
		REQUIRE(filter_selects(filter, category, FILTER_RECORDED));
	for (size_t i = 0; filter && i < filter_pattern_count(filter); i++)
		REQUIRE(filter_pattern(filter, i).size > 0);
	filter_free(filter);
	free(text);
	return 0;
}
