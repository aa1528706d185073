user_sources += files('filter.c', 'quantity.c', 'selection.c')
