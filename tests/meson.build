criterion = dependency('criterion', required: false, disabler: true)
# A test that skips aloud, or in CI fails. It takes its name and the reason.
skip = ['-c', 'echo "ok - $0 # SKIP $1"; [ "$CI" != true ] && exit 77']

if not dependency('criterion', required: false).found()
  test('c', find_program('sh'), args: skip + ['all tests in C', 'they need Criterion'])
endif

subdir('unit')
subdir('e2e')
subdir('fleet')
subdir('views')
subdir('compile')
subdir('install')
subdir('docs')
subdir('fuzz')

if find_program('node', version: '>= 18.20', required: false).found()
  test('node', find_program('node/run'), env: {'TRACEPROBE': traceprobe_exe.full_path()},
    depends: traceprobe_exe, suite: 'node', priority: 1, timeout: 600)
  test('node-versions', find_program('node/versions'),
    env: {'TRACEPROBE': traceprobe_exe.full_path()}, depends: traceprobe_exe, suite: 'slow',
    timeout: 600)
else
  test('node', find_program('sh'), suite: 'node', args: skip + ['node', 'it needs Node 18.20'])
endif
