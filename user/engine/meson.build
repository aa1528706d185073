user_sources += files('collector.c', 'engines.c', 'files.c', 'launch.c')
subdir('bpf')
