usdt_include = include_directories('.')
traceprobe_dep = declare_dependency(include_directories: usdt_include)
meson.override_dependency('traceprobe', traceprobe_dep)
