/* A row's title as Prometheus labels. */
#pragma once

#include "analysis/group.h"

/* One for each key of --by: valid, in snake case, and all different. */
struct label_names {
	char *names[GROUP_MOST_KEYS];
};

struct label_names label_names_of(const struct group_keys *by);
void label_names_free(struct label_names *names);

/* What goes between the braces. Titles that differ may give the same. The caller frees it. */
char *labels_of(const struct title *title, const struct label_names *names);
