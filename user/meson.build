# Each stage adds its files and the libraries that it needs.
user_sources = []
user_deps = [dependency('threads')]
user_include = include_directories('.')

foreach stage : ['support', 'select', 'sites', 'symbolize', 'collect', 'engine', 'decode',
                 'requests', 'analysis', 'write', 'route', 'read', 'session']
  subdir(stage)
endforeach

stages = static_library('stages', user_sources,
  include_directories: [public_include, usdt_include, bpf_include],
  dependencies: user_deps,
  c_args: '-fno-semantic-interposition',
  pic: true)

libtraceprobe_shared = shared_library('traceprobe',
  link_whole: stages,
  dependencies: user_deps,
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'libtraceprobe.map',
  link_depends: 'libtraceprobe.map',
  version: meson.project_version(),
  install: true)

# An archive has no version script. So that its inner names cannot clash with a program's, the
# stages become one object, in which only the public names stay global.
joined = custom_target(input: stages, output: 'joined.o',
  command: [cc.cmd_array(), '-r', '-nostdlib', '-Wl,--whole-archive', '@INPUT@', '-o', '@OUTPUT@'])
sealed = custom_target(input: joined, output: 'traceprobe.o',
  command: [find_program('objcopy'), '--wildcard', '--keep-global-symbol=traceprobe_*', '@INPUT@',
            '@OUTPUT@'])
libtraceprobe_static = static_library('traceprobe', sealed, install: true)

# Flags in place of Requires.private, which would make the shared library's users install the -dev
# package of each of our dependencies.
static_libraries = []
foreach each : user_deps
  if each.type_name() == 'pkgconfig'
    static_libraries += run_command('pkg-config', '--static', '--libs-only-l', each.name(),
      check: true).stdout().split()
  else
    static_libraries += each
  endif
endforeach
import('pkgconfig').generate(libtraceprobe_shared, name: 'libtraceprobe',
  filebase: 'libtraceprobe', description: 'Record and read traceprobe traces',
  libraries_private: static_libraries)

# With -Dprefer_static=true the CLI needs no other file. `./dev package` builds one that way.
self_contained_dep = []
if get_option('prefer_static')
  self_contained_dep = declare_dependency(sources: files('support/self_contained.c'),
    link_args: ['-static-pie', '-Wl,--wrap=dlopen,--wrap=dlerror'])
endif

# The CLI and the examples see the public names alone; tests see the inside too.
libtraceprobe_dep = declare_dependency(link_with: libtraceprobe_static,
  include_directories: public_include, dependencies: [user_deps, self_contained_dep])
meson.override_dependency('libtraceprobe', libtraceprobe_dep)
internal_dep = declare_dependency(link_with: stages, dependencies: user_deps,
  include_directories: [public_include, user_include, usdt_include])
