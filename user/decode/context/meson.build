user_sources += files('context.c', 'fields.c', 'program.c', 'stack.c', 'state.c')
