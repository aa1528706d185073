# Each stage adds its files and the libraries that it needs.
user_sources = []
user_deps = [dependency('threads')]
user_include = include_directories('.')

foreach stage : ['support', 'select', 'sites', 'attach', 'collect', 'decode', 'write', 'route',
                 'read', 'session']
  subdir(stage)
endforeach

libtraceprobe_static = static_library('traceprobe', user_sources,
  include_directories: [public_include, usdt_include],
  dependencies: user_deps)

# The CLI and the examples see the public headers alone; unit tests see the inside too.
libtraceprobe_dep = declare_dependency(link_with: libtraceprobe_static,
  include_directories: public_include, dependencies: user_deps)
internal_dep = declare_dependency(dependencies: libtraceprobe_dep,
  include_directories: [user_include, usdt_include])
