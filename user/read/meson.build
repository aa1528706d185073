user_sources += files(
  'capture_reader.c', 'chrome.c', 'chrome_event.c', 'chrome_pair.c', 'chrome_restore.c', 'chrome_summary.c',
  'chrome_syntax.c', 'copies.c', 'decimal.c', 'input.c', 'merge.c', 'nest.c', 'replacement.c',
  'selection.c', 'source.c', 'store.c', 'trace.c')
user_deps += [dependency('yajl'), dependency('zlib')]
