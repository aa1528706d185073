# These run compilers, so they need the end-to-end harness but no second run under a sanitizer.
foreach name : ['errors', 'matrix', 'notes', 'warnings']
  test(name, executable(name + '_test', name + '_test.c', 'compiler.c', dependencies: e2e_dep),
    depends: traceprobe_exe, suite: 'compile', timeout: 600)
endforeach
