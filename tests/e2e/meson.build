# Each *_test.c is one Criterion program. The other sources here are helpers that they share.
e2e_sources = run_command('find', meson.current_source_dir(), '-name', '*.c', '-printf', '%P\n',
  check: true).stdout().split()
e2e_helpers = files('../unit/random.c')
foreach source : e2e_sources
  if not source.endswith('_test.c')
    e2e_helpers += source
  endif
endforeach

e2e_deps = [internal_dep, criterion, dependency('jansson'), dependency('zlib'),
            dependency('libbpf'), cc.find_library('m')]
e2e_library = static_library('e2e', e2e_helpers, dependencies: e2e_deps, c_args: [
  '-DSOURCE_ROOT="@0@"'.format(meson.project_source_root()),
  '-DDEFAULT_CLI="@0@"'.format(traceprobe_exe.full_path()),
  '-DDEFAULT_CACHE="@0@"'.format(meson.current_build_dir() / 'cache'),
])
e2e_dep = declare_dependency(link_with: e2e_library, dependencies: e2e_deps,
  include_directories: '.')

# Each runs again on the agent engine: these at once, and the rest of those that record among the slow.
quick_on_agent = ['attach', 'compatibility', 'ctl', 'events', 'examples', 'libraries', 'loss', 'tail',
                  'text', 'trace_event']
slow_on_agent = ['capture', 'categories', 'deployment', 'follow', 'identity', 'kill', 'library',
                 'limits', 'long_run', 'manners', 'parts', 'perfetto', 'fibers', 'privileges', 'record']

foreach source : e2e_sources
  if source.endswith('_test.c')
    name = source.replace('_test.c', '')
    program = executable(name + '_test', source, dependencies: e2e_dep)
    settings = {'depends': [traceprobe_exe, api_examples], 'timeout': 600}
    test(name, program, suite: name == 'agent_platforms' ? 'slow' : 'e2e', kwargs: settings)
    if name in quick_on_agent + slow_on_agent
      test(name + ' on the agent', program, env: {'TRACEPROBE_AVOID': 'bpf'},
        suite: name in quick_on_agent ? 'e2e' : 'slow', kwargs: settings)
    endif
  endif
endforeach
