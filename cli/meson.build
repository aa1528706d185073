cli_sources = run_command('find', meson.current_source_dir(), '-name', '*.c', '-printf', '%P\n', check: true).stdout().split()
traceprobe_exe = executable('traceprobe', cli_sources,
  dependencies: [libtraceprobe_dep, traceprobe_dep, dependency('jansson'), cc.find_library('m')],
  install: true)

install_data('completions/traceprobe.bash', rename: 'traceprobe',
  install_dir: get_option('datadir') / 'bash-completion' / 'completions')
install_data('completions/traceprobe.zsh', rename: '_traceprobe',
  install_dir: get_option('datadir') / 'zsh' / 'site-functions')
