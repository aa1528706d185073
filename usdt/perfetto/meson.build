# Off the include path unless it is asked for, as it takes the name of the SDK's own header.
traceprobe_perfetto_dep = declare_dependency(include_directories: '.', dependencies: traceprobe_dep)
meson.override_dependency('traceprobe-perfetto', traceprobe_perfetto_dep)

if not meson.is_subproject()
  install_headers('perfetto.h', subdir: 'traceprobe-perfetto')
  install_subdir('detail', install_dir: get_option('includedir') / 'traceprobe-perfetto')
  import('pkgconfig').generate(name: 'traceprobe-perfetto', subdirs: ['traceprobe-perfetto', '.'],
    description: 'The track events of Perfetto\'s SDK, recorded by traceprobe')
endif
