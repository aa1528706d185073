user_sources += files('catalog.c', 'labels.c', 'spill.c', 'spool.c')
