cli_sources += files('libmicrohttpd.c', 'server.c')
# Only the header: it is loaded on demand.
cc.has_header('microhttpd.h', required: true)
