user_sources += files('control.c', 'list.c', 'listeners.c', 'mailbox.c', 'open.c', 'pump.c', 'run.c',
  'status.c')
