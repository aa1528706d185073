#include "select/subscriptions.h"

#include "support/text.h"

bool subscriptions_cover(const struct subscriptions *selection, const char *category,
			 enum filter_access access)
{
	ARRAY_EACH(subscription, selection->list)
		if (subscription->filter &&
		    filter_selects(subscription->filter, text_of(category),
				   subscription->token && access == FILTER_UNLESS_EXCLUDED
					   ? FILTER_OPEN
					   : access))
			return true;
	return false;
}

void subscriptions_free(struct subscriptions *selection)
{
	ARRAY_EACH(subscription, selection->list)
		filter_free(subscription->filter);
	free(selection->list.items);
}
