install_man('traceprobe.1')
subdir('examples')
