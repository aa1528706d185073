user_sources += files('attachment.c', 'check.c', 'engine.c', 'features.c', 'link_pool.c', 'links.c',
  'programs.c', 'requests.c', 'ring.c', 'runtime.c', 'sweep.c', 'target.c', 'tracker.c')
user_sources += bpf_skeletons
user_deps += libbpf
subdir('context')
