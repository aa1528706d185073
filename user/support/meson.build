user_sources += files('account.c', 'array.c', 'error.c', 'intern.c', 'options.c', 'thread.c',
  'writeback.c')
