/* What a session wants: its starting filter, its subscriptions, and whether it is paused. */
#pragma once

#include "select/filter.h"
#include "support/array.h"

#define SUBSCRIPTIONS_MAX 1024

struct subscription {
	uint64_t token;	       /* 0 for the starting filter */
	struct filter *filter; /* NULL while it is being added or removed */
};

struct subscriptions {
	ARRAY(struct subscription) list;
	bool is_paused;
};

/* Whether any filter selects the category, paused or not. */
bool subscriptions_cover(const struct subscriptions *selection, const char *category,
			 enum filter_access access);
void subscriptions_free(struct subscriptions *selection);
