public_include = include_directories('.')
install_subdir('traceprobe', install_dir: get_option('includedir'))
