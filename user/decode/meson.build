user_sources += files('packed.c')
