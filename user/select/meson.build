user_sources += files('filter.c', 'quantity.c', 'subscriptions.c')
