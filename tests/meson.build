criterion = dependency('criterion', required: false, disabler: true)

subdir('unit')
subdir('e2e')
if import('fs').exists('fleet/meson.build')
  subdir('fleet')
endif
if import('fs').exists('views/meson.build')
  subdir('views')
endif
subdir('compile')
subdir('install')
subdir('docs')
subdir('fuzz')

if find_program('node', version: '>= 18.20', required: false).found()
  test('node', find_program('node/run'), env: {'TRACEPROBE': traceprobe_exe.full_path()},
    depends: traceprobe_exe, suite: 'node', timeout: 600)
  test('node-versions', find_program('node/versions'),
    env: {'TRACEPROBE': traceprobe_exe.full_path()}, depends: traceprobe_exe, suite: 'slow',
    timeout: 600)
else
  test('node', find_program('sh'), suite: 'node',
    args: ['-c', 'echo "ok - node # SKIP it needs Node 18.20"; [ "$CI" != true ] && exit 77'])
endif
