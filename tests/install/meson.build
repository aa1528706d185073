consumer_library = static_library('consumer', 'consumer.c', dependencies: e2e_dep, c_args: [
  '-DBUILD_ROOT="@0@"'.format(meson.project_build_root()),
  '-DPREFIX="@0@"'.format(get_option('prefix')),
])

# Whole builds take longer than the harness would otherwise wait.
foreach name : ['installed', 'manual', 'package']
  test(name, executable(name + '_test', name + '_test.c', dependencies: e2e_dep,
                        link_with: consumer_library,
                        c_args: '-DDEMO="@0@"'.format(demo_exe.full_path())),
    depends: [demo_exe, traceprobe_exe, libtraceprobe_shared, libtraceprobe_static],
    env: {'TEST_SLOWDOWN': '4'}, suite: 'install', timeout: 600)
endforeach
