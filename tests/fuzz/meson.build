# Built only by ./run, which configures a folder of its own with clang.
foreach name : ['batch', 'capture', 'filter', 'notes', 'operand']
  executable('fuzz_' + name, name + '.c', '../unit/records.c', dependencies: internal_dep,
    link_args: '-fsanitize=fuzzer', build_by_default: false)
endforeach
