criterion = dependency('criterion', required: false, disabler: true)
subdir('unit')
