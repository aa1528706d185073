user_sources += files('choice.c', 'collector.c', 'engines.c', 'files.c', 'launch.c')
subdir('agent')
subdir('bpf')
