criterion = dependency('criterion', required: false, disabler: true)

foreach folder : ['unit', 'e2e', 'compile', 'install', 'viewers', 'bench', 'fuzz']
  if import('fs').exists(folder / 'meson.build')
    subdir(folder)
  endif
endforeach
