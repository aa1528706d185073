user_sources += files('elf_file.c', 'gates.c', 'mappings.c', 'notes.c', 'object.c', 'operand.c',
  'shape.c', 'site.c', 'sources.c', 'wishes.c')
user_deps += [dependency('libelf'), dependency('zlib')]
