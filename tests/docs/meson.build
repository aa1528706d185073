# One program, so that pages_test.c sees every test's claim. Its tests build things, so it starts
# first, and waits longer than the harness otherwise would. The slow ones build traceprobe twice,
# or start real servers.
slow_docs = 'packages|diagnose|whole_stack|node'
docs_sources = run_command('find', meson.current_source_dir(), '-name', '*.c', '-printf', '%P\n',
  check: true).stdout().split()
docs_test = executable('docs_test', docs_sources, dependencies: consumer_dep)
settings = {'depends': installed_targets, 'env': {'TEST_SLOWDOWN': '4'}, 'priority': 1,
  'timeout': 900}
test('docs', docs_test, args: f'--filter=!(@(@slow_docs@)/*)', suite: 'docs', kwargs: settings)
test('slow docs', docs_test, args: f'--filter=@(@slow_docs@)/*', suite: 'slow', kwargs: settings)
