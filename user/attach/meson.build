user_sources += files('attachment.c', 'catalog.c', 'features.c', 'files.c', 'launch.c',
  'link_pool.c', 'links.c', 'programs.c', 'requests.c', 'runtime.c', 'target.c', 'tracker.c')
user_deps += libbpf
user_sources += bpf_skeletons
