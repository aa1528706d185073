user_sources += files(
  'content.c', 'ctf.c', 'ctf_layout.c', 'destination.c', 'escape.c', 'format.c', 'gzip.c', 'json.c',
  'json_event.c', 'json_value.c', 'number.c', 'overwrite.c', 'perfetto.c', 'perfetto_event.c',
  'perfetto_kernel.c', 'perfetto_labels.c', 'perfetto_sequence.c', 'thread_names.c', 'stream.c',
  'stream_sink.c', 'text.c', 'tpr.c',
)
user_deps += [dependency('zlib'), cc.find_library('unistring'), cc.find_library('m')]
