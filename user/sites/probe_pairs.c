#include "sites/probe_pairs.h"

#include <stdio.h>
#include <string.h>

#include <traceprobe/abi.h>

#include "support/array.h"

static const struct {
	const char *words[2];
	bool is_recursive;
} pairs[] = {
	{ { "start", "done" }, false },
	{ { "begin", "end" }, false },
	{ { "start", "end" }, false },
	{ { "entry", "return" }, true },
};

static bool is_separator(char c)
{
	return c == '_' || c == '-';
}

bool probe_pair_find(const char *probe, bool (*exists)(void *context, const char *probe),
		     void *context, struct probe_pair *found)
{
	size_t word = strlen(probe);

	if (word >= PROBE_MAX_NAME)
		return false;
	while (word && !is_separator(probe[word - 1]))
		word--;
	for (size_t i = 0; i < 2 * COUNT_OF(pairs); i++) {
		if (strcmp(probe + word, pairs[i / 2].words[i % 2]) != 0)
			continue;
		snprintf(found->partner, sizeof(found->partner), "%.*s%s", (int)word, probe,
			 pairs[i / 2].words[!(i % 2)]);
		if (!exists(context, found->partner))
			continue;
		while (word && is_separator(probe[word - 1]))
			word--;
		found->stem_size = word;
		found->kind = i % 2 ? TRACEPROBE_KIND_SCOPE_END : TRACEPROBE_KIND_SCOPE;
		found->is_recursive = pairs[i / 2].is_recursive;
		return true;
	}
	return false;
}
