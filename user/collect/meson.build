user_sources += files('collector.c', 'ring.c', 'spill.c', 'spool.c', 'sweep.c')
