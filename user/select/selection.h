/* What a session wants: its starting filter, its subscriptions, and whether it is paused. */
#pragma once

#include "select/filter.h"
#include "support/array.h"

#define SELECTION_MAX_FILTERS 1024

struct subscription {
	uint64_t token; /* 0 for the starting filter */
	struct filter *filter; /* NULL while it is being added or removed */
};

struct selection {
	ARRAY(struct subscription) subscriptions;
	bool is_paused;
};

/* Whether any filter selects the category, paused or not. */
bool selection_covers(const struct selection *selection, const char *category, enum filter_access access);
void selection_free(struct selection *selection);
