user_sources += files('catalog.c', 'spill.c', 'spool.c')
