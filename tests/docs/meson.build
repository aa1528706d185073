# One program, so that pages_test.c sees every test's claim. It builds traceprobe twice, so it
# starts first, and waits longer than the harness otherwise would.
docs_sources = run_command('find', meson.current_source_dir(), '-name', '*.c', '-printf', '%P\n',
  check: true).stdout().split()
test('docs', executable('docs_test', docs_sources, dependencies: consumer_dep),
  depends: installed_targets, env: {'TEST_SLOWDOWN': '4'}, suite: 'docs', priority: 1,
  timeout: 900)
