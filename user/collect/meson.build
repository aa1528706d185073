user_sources += files('collector.c', 'ring.c', 'spool.c')
