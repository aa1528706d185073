user_sources += files(
  'capture_reader.c', 'chrome.c', 'chrome_event.c', 'chrome_object.c', 'chrome_pair.c',
  'chrome_restore.c', 'chrome_stacks.c', 'chrome_summary.c', 'chrome_syntax.c', 'decimal.c',
  'input.c', 'json_scan.c', 'merge.c', 'nest.c', 'replacement.c', 'selection.c',
  'sorter.c', 'source.c', 'store.c', 'trace.c')
user_deps += dependency('zlib')
