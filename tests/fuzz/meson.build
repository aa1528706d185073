# Each .c file is one target. They are built only by ./run, which configures a folder with clang.
foreach source : run_command('find', meson.current_source_dir(), '-name', '*.c', '-printf', '%P\n',
                             check: true).stdout().split()
  executable('fuzz_' + source.replace('.c', ''), source, '../unit/records.c',
    dependencies: internal_dep, link_args: '-fsanitize=fuzzer', build_by_default: false)
endforeach
