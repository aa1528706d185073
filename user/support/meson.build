user_sources += files('array.c', 'error.c', 'options.c', 'thread.c', 'writeback.c')
