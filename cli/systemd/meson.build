configure_file(input: 'traceprobe@.service.in', output: 'traceprobe@.service',
  configuration: {'TRACEPROBE': get_option('prefix') / get_option('bindir') / 'traceprobe'},
  install_dir: 'lib/systemd/system')
