# --where is part of reading a trace.
user_sources += files('arena.c', 'condition.c', 'field.c', 'table.c', 'tape.c', 'where.c')

# Only the CLI's views use the rest, so libtraceprobe neither carries nor exports it.
analysis_dep = declare_dependency(
  link_with: static_library('analysis',
    'activity.c', 'analysis.c', 'call_tree.c', 'causes.c', 'copy.c', 'distribution.c', 'gate.c',
    'group.c', 'journal.c', 'normalize.c', 'order.c', 'outliers.c', 'recursion.c', 'slowest.c',
    'span_stacks.c', 'span_tree.c', 'syscalls.c', 'tally.c', 'tally_merge.c', 'wait.c',
    'wakers.c',
    include_directories: [public_include, user_include]),
  dependencies: cc.find_library('m'))
