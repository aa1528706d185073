user_sources += files('address_space.c', 'debuginfod.c', 'go_table.c', 'inlines.c', 'kallsyms.c',
  'mini_debug.c', 'module.c', 'module_image.c', 'perf_map.c', 'process_view.c', 'symbolizer.c',
  'unwinder.c')
user_deps += dependency('liblzma')
