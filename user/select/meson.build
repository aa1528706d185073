user_sources += files('filter.c')
