cli_sources += files('browser.c', 'open.c', 'viewable.c')
