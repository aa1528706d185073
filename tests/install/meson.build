consumer_library = static_library('consumer', 'consumer.c', dependencies: e2e_dep, c_args: [
  '-DBUILD_ROOT="@0@"'.format(meson.project_build_root()),
  '-DPREFIX="@0@"'.format(get_option('prefix')),
])
consumer_dep = declare_dependency(link_with: consumer_library, dependencies: e2e_dep,
  include_directories: '.')
installed_targets = [traceprobe_exe, libtraceprobe_shared, libtraceprobe_static, agent_shared,
                     agent_static]

foreach name : ['dev', 'installed', 'manual', 'systemd']
  test(name, executable(name + '_test', name + '_test.c', dependencies: consumer_dep,
                        c_args: '-DDEMO="@0@"'.format(demo_exe.full_path())),
    depends: [demo_exe, installed_targets], suite: 'install', timeout: 600)
endforeach
