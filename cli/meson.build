cli_sources = files(
  'convert.c', 'ctl.c', 'doctor.c', 'list.c', 'live.c', 'main.c', 'message.c', 'must.c',
  'option.c', 'quote.c', 'reading.c', 'record.c', 'report.c',
  'control/actions.c', 'control/protocol.c', 'control/server.c',
  'doctor/buffered.c', 'doctor/direct.c',
  'record/display.c', 'record/options.c', 'record/outputs.c',
  'report/causes.c', 'report/copy.c', 'report/distribution.c', 'report/folded.c', 'report/grid.c',
  'report/heading.c', 'report/journal.c', 'report/json.c', 'report/order.c', 'report/replay.c',
  'report/screen.c', 'report/slowest.c', 'report/table.c', 'report/tally.c', 'report/text.c',
  'report/word.c')
traceprobe_exe = executable('traceprobe', cli_sources,
  dependencies: [libtraceprobe_dep, traceprobe_dep, dependency('jansson'), cc.find_library('m')],
  install: true)

install_data('completions/traceprobe.bash', rename: 'traceprobe',
  install_dir: get_option('datadir') / 'bash-completion' / 'completions')
install_data('completions/traceprobe.zsh', rename: '_traceprobe',
  install_dir: get_option('datadir') / 'zsh' / 'site-functions')
