demo_exe = executable('demo-server', 'server/load.c', 'server/server.c', 'server/store.c',
  dependencies: [traceprobe_dep, dependency('threads')])

subdir('api')
