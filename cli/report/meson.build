cli_sources += files(
  'causes.c', 'copy.c', 'distribution.c', 'folded.c', 'grid.c', 'heading.c', 'journal.c', 'json.c',
  'order.c', 'replay.c', 'screen.c', 'slowest.c', 'table.c', 'tally.c', 'text.c', 'word.c')
