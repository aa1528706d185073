cli_sources += files(
  'advice.c', 'causes.c', 'folded.c', 'grid.c', 'heading.c', 'json.c', 'json_causes.c',
  'json_item.c', 'outliers.c', 'screen.c', 'slowest.c', 'text.c', 'threads.c', 'tree.c',
  'verdict.c', 'word.c')
# The analysis stage calls into the other stages, so these come from the same archive.
cli_deps = [analysis_dep, internal_dep] + cli_deps
