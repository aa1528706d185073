user_sources += files(
  'arrows.c', 'backoff.c', 'batch_gzip.c', 'content.c', 'ctf.c', 'ctf_layout.c', 'destination.c',
  'details.c', 'escape.c', 'format.c', 'gzip.c', 'http.c', 'http_client.c', 'json.c', 'json_event.c', 'json_value.c',
  'libcurl.c', 'number.c', 'otel_variables.c', 'otlp.c', 'otlp_message.c', 'overwrite.c',
  'perfetto.c', 'perfetto_event.c', 'perfetto_kernel.c', 'perfetto_labels.c', 'perfetto_sequence.c',
  'pprof.c', 'rows.c', 'stream.c', 'stream_sink.c', 'text.c', 'thread_names.c', 'time_split.c',
  'tpr.c', 'url.c',
)
user_deps += [dependency('zlib'), cc.find_library('unistring'), cc.find_library('m')]
# Only their headers: these two are loaded on demand.
cc.has_header('curl/curl.h', required: true)
cc.has_header('isa-l/igzip_lib.h', required: true)
