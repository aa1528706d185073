subdir('descriptions')
user_sources += files('convention.c', 'descriptions.c', 'elf_file.c', 'gates.c', 'mappings.c', 'notes.c',
  'object.c', 'operand.c', 'shape.c', 'site.c', 'sources.c', 'stock.c', 'stock_values.c', 'symbols.c',
  'wishes.c')
user_deps += [dependency('jansson'), dependency('libdw'), dependency('libelf'), dependency('zlib')]
