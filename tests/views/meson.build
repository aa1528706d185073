test('prometheus', executable('prometheus_test', 'prometheus_test.c', dependencies: e2e_dep),
  depends: traceprobe_exe, suite: 'slow', timeout: 600)
test('browser', find_program('run'), env: {'TRACEPROBE': traceprobe_exe.full_path()},
  depends: traceprobe_exe, suite: 'slow', timeout: 600)
