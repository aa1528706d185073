user_sources += files('address_space.c', 'context.c', 'sampler.c', 'sites.c')
user_sources += custom_target(output: 'call_names.h', capture: true,
  command: [find_program('call_names.sh'), cc.cmd_array()])
