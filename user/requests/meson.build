user_sources += files('redact.c', 'requests.c', 'slow.c')
