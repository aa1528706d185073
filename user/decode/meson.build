user_sources += files('async.c', 'batch.c', 'bundle.c', 'capture.c', 'decoder.c', 'dispatch.c',
  'event_queue.c', 'flow_repair.c', 'flows.c', 'held.c', 'hit.c', 'links.c', 'notice.c', 'packed.c',
  'relink.c', 'reorder.c', 'sampling.c', 'site_table.c', 'span_ids.c', 'spans.c', 'threads.c',
  'timeline.c', 'traceparent.c')
subdir('context')
user_deps += [dependency('jansson'), dependency('libxxhash')]
