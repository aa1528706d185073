user_sources += files('attachment.c', 'files.c', 'launch.c', 'requests.c', 'runtime.c', 'target.c',
  'tracker.c')
