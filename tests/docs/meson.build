# One program, so that pages_test.c sees every test's claim. It builds traceprobe twice, so it
# starts first, and waits longer than the harness otherwise would.
docs_sources = files('markdown.c', 'section.c', 'user.c', 'cli_test.c', 'install_test.c',
  'node_test.c', 'pages_test.c', 'programs_test.c', 'reading_test.c', 'readme_test.c',
  'recipes_test.c', 'trace_event_test.c', 'whole_stack_test.c')
test('docs', executable('docs_test', docs_sources, dependencies: consumer_dep),
  depends: installed_targets, env: {'TEST_SLOWDOWN': '4'}, suite: 'docs', priority: 1,
  timeout: 900)
