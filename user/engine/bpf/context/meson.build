user_sources += files('code.c', 'context.c', 'sampler.c', 'sites.c', 'spaces.c')
user_sources += custom_target(output: 'call_names.h', capture: true,
  command: [find_program('call_names.sh'), cc.cmd_array()])
