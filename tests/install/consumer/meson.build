project('consumer', 'c')
executable('app', 'app.c', dependencies: dependency('traceprobe'), install: true)
