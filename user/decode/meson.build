user_sources += files('async.c', 'batch.c', 'bundle.c', 'capture.c', 'context.c',
  'decoder.c', 'dispatch.c', 'flows.c', 'held.c', 'hit.c', 'notice.c', 'packed.c',
  'site_table.c', 'spans.c',
  'threads.c', 'timeline.c', 'window.c')
