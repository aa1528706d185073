test('fleet', executable('fleet_test', 'fleet_test.c', dependencies: e2e_dep),
  depends: traceprobe_exe, suite: 'slow', timeout: 600)
