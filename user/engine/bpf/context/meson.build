user_sources += files('calls.c', 'context.c', 'hooks.c', 'sites.c', 'snapshot_queue.c',
  'snapshot_reader.c', 'stack_writer.c')
user_sources += custom_target(output: 'call_names.h', capture: true,
  command: [find_program('call_names.sh'), cc.cmd_array()])
