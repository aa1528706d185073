user_sources += files('module.c')
