usdt_include = include_directories('.')
traceprobe_dep = declare_dependency(include_directories: usdt_include)
meson.override_dependency('traceprobe', traceprobe_dep)

# A project that takes the macros as a subproject installs nothing of ours.
if not meson.is_subproject()
  install_headers('traceprobe.h')
  install_subdir('traceprobe', install_dir: get_option('includedir'))
  import('pkgconfig').generate(name: 'traceprobe', description: 'Header-only tracing macros')

  cmake_dir = get_option('libdir') / 'cmake' / 'traceprobe'
  cmake_values = {
    'VERSION': meson.project_version(),
    'CMAKE_DIR': get_option('prefix') / cmake_dir,
    'INCLUDE_DIR': get_option('prefix') / get_option('includedir'),
  }
  foreach name : ['traceprobe-config.cmake', 'traceprobe-config-version.cmake']
    configure_file(input: 'cmake' / name + '.in', output: name, format: 'cmake@',
      configuration: cmake_values, install_dir: cmake_dir)
  endforeach
endif

subdir('perfetto')
