# Each *_test.c is one Criterion program. The other sources here are helpers that they share.
unit_sources = run_command('find', meson.current_source_dir(), '-name', '*.c', '-printf', '%P\n', check: true).stdout().split()
unit_helpers = []
foreach source : unit_sources
  if not source.endswith('_test.c')
    unit_helpers += source
  endif
endforeach
unit_deps = [get_variable('analysis_dep', []), internal_dep, criterion, dependency('jansson'), cc.find_library('m')]
unit_args = ['-DSOURCE_ROOT="@0@"'.format(meson.project_source_root())]
unit_library = static_library('unit', unit_helpers, dependencies: unit_deps, c_args: unit_args)
foreach source : unit_sources
  if source.endswith('_test.c')
    name = source.replace('_test.c', '')
    test(name, executable(name + '_test', source, dependencies: unit_deps, c_args: unit_args,
                          link_with: unit_library),
      suite: 'unit', timeout: 120)
  endif
endforeach
