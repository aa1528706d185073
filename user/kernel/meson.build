user_sources += files('features.c', 'link_pool.c', 'links.c', 'programs.c')
user_sources += bpf_skeletons
user_deps += libbpf
