user_sources += files(
  'content.c', 'destination.c', 'escape.c', 'format.c', 'gzip.c', 'intern.c', 'json.c',
  'json_event.c', 'json_value.c', 'number.c', 'overwrite.c', 'roster.c', 'stream.c',
)
user_deps += [dependency('zlib'), cc.find_library('unistring'), cc.find_library('m')]
