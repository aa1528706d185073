subdir('descriptions')
user_sources += files('calling_convention.c', 'debug_file.c', 'debug_info.c', 'demangle.c',
  'descriptions.c', 'dwarf_types.c', 'elf_file.c', 'function_args.c', 'function_exits.c',
  'function_pattern.c', 'function_sites.c', 'function_values.c', 'functions.c', 'gates.c',
  'globals.c', 'instruction.c', 'location.c', 'mappings.c', 'name_marks.c', 'notes.c', 'operand.c',
  'parameters.c', 'probe_pairs.c', 'process.c', 'references.c', 'shape.c', 'site.c', 'sources.c',
  'stock.c', 'stock_values.c', 'symbols.c', 'tail_calls.c', 'unwind.c', 'value_list.c')
user_deps += [dependency('capstone', include_type: 'system'), cc.find_library('iberty'),
  dependency('jansson'), dependency('libdw'), dependency('libelf'), dependency('zlib')]
