user_sources += files('catalog.c', 'collector.c', 'ring.c', 'spill.c', 'spool.c', 'sweep.c')
