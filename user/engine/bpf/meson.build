user_sources += files('attachment.c', 'check.c', 'engine.c', 'features.c', 'link_pool.c', 'links.c',
  'overhead.c', 'overlay.c', 'programs.c', 'requests.c', 'ring.c', 'scan.c', 'scope.c',
  'selectors.c', 'sweep.c', 'target.c', 'tracker.c', 'uprobe.c', 'use.c')
user_sources += bpf_skeletons
user_deps += libbpf
subdir('context')
