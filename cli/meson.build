cli_sources = files(
  'agent.c', 'convert.c', 'ctl.c', 'doctor.c', 'list.c', 'live.c', 'main.c', 'message.c', 'must.c',
  'option.c', 'quote.c', 'reading.c', 'record.c', 'report.c',
  'control/actions.c', 'control/protocol.c', 'control/server.c',
  'doctor/buffered.c', 'doctor/direct.c',
  'record/advice.c', 'record/display.c', 'record/options.c', 'record/outputs.c')
cli_deps = [libtraceprobe_dep, traceprobe_dep, dependency('jansson'), cc.find_library('m')]
foreach folder : ['report', 'page', 'http', 'open', 'metrics', 'top']
  subdir(folder)
endforeach
traceprobe_exe = executable('traceprobe', cli_sources, dependencies: cli_deps,
  install: true)

install_data('completions/traceprobe.bash', rename: 'traceprobe',
  install_dir: get_option('datadir') / 'bash-completion' / 'completions')
install_data('completions/traceprobe.zsh', rename: '_traceprobe',
  install_dir: get_option('datadir') / 'zsh' / 'site-functions')
