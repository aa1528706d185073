project('traceprobe', 'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 1.0.0',
  # Without dpkg-dev, Meson would choose lib64, where Debian's loader and CMake do not look.
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized', 'libdir=lib'])

subdir('usdt')

# As a subproject we offer the macros alone, which need none of the collector's dependencies.
if get_option('collector').disable_auto_if(meson.is_subproject()).disabled()
  subdir_done()
endif

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', '-DTRACEPROBE_VERSION="@0@"'.format(meson.project_version()),
  language: 'c')

subdir('include')
subdir('usdt/agent')
subdir('bpf')
subdir('user')
subdir('cli')
subdir('cli/systemd')
subdir('docs')
if get_option('tests')
  subdir('tests')
endif
