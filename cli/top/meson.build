cli_sources += files('console.c', 'keys.c', 'layout.c', 'sheet.c', 'terminal.c', 'top.c', 'window.c')
cli_deps += dependency('ncursesw', include_type: 'system').partial_dependency(link_args: true,
  links: true)
