# The checksum is for compiler caches, which do not look at what .incbin reads.
agent_bytes = custom_target(input: ['library_bytes.S.in', agent_shared], output: 'library_bytes.S',
  command: ['sh', '-c', 'sed "s|@LIBRARY@|$1|" "$0" && echo ".set checksum, $(cksum <"$1" | cut -d" " -f1)"',
            '@INPUT0@', '@INPUT1@'],
  capture: true)
agent_folder = configure_file(output: 'installed.h', configuration: {
  'AGENT_INSTALLED_FOLDER': '"@0@"'.format(get_option('prefix') / get_option('libdir'))})

user_sources += agent_bytes
user_sources += files('block.c', 'block_build.c', 'drain.c', 'engine.c', 'family.c', 'guest.c',
  'image.c', 'janitor.c', 'keys.c', 'library.c', 'module.c', 'stub_arm64.c', 'stub_x86.c', 'target.c',
  'tracker.c')
