demo_exe = executable('demo-server', 'server/load.c', 'server/server.c', 'server/store.c',
  dependencies: [traceprobe_dep, dependency('threads')])

foreach folder : ['api', 'library']
  if import('fs').exists(folder / 'meson.build')
    subdir(folder)
  endif
endforeach
