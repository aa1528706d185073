cli_sources += files('exposition.c', 'labels.c', 'metrics.c')
