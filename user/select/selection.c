#include "select/selection.h"

#include "support/text.h"

bool selection_covers(const struct selection *selection, const char *category, enum filter_access access)
{
	ARRAY_EACH(subscription, selection->subscriptions)
		if (subscription->filter && filter_selects(subscription->filter, text_of(category), access))
			return true;
	return false;
}

void selection_free(struct selection *selection)
{
	ARRAY_EACH(subscription, selection->subscriptions)
		filter_free(subscription->filter);
	free(selection->subscriptions.items);
}
