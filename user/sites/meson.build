subdir('descriptions')
user_sources += files('convention.c', 'demangle.c', 'descriptions.c', 'elf_file.c', 'functions.c',
  'gates.c', 'globals.c', 'instruction.c', 'mappings.c', 'notes.c', 'object.c', 'operand.c',
  'outline.c', 'process.c', 'shape.c', 'site.c', 'sources.c', 'stock.c', 'stock_values.c',
  'symbols.c', 'tails.c', 'unwind.c', 'wishes.c')
user_deps += [dependency('capstone', include_type: 'system'), cc.find_library('iberty'),
  dependency('jansson'), dependency('libdw'), dependency('libelf'), dependency('zlib')]
