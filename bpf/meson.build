# Compile, strip, and embed in a skeleton. The objects need no headers of the running kernel.
clang = find_program('clang', native: true)
bpftool = find_program('bpftool', '/usr/sbin/bpftool', native: true)
libbpf = dependency('libbpf', version: '>= 1.1')

bpf_arch = {'x86_64': 'x86', 'aarch64': 'arm64'}[host_machine.cpu_family()]
# Clang's own headers come first, then those of the libbpf that we link. Debian keeps <asm/types.h>,
# which is the same on every 64-bit machine, in the last folder.
bpf_system_headers = ['-nostdlibinc', '-idirafter', libbpf.get_variable('includedir'),
  '-idirafter', '/usr/include',
  '-idirafter', '/usr/include/@0@-linux-gnu'.format(build_machine.cpu_family())]

bpf_skeletons = []
foreach name : ['core', 'buffered', 'context']
  unstripped = custom_target(input: name + '.bpf.c', output: name + '.debug.o',
    depfile: name + '.bpf.d',
    command: [clang, '-target', 'bpf', '-mcpu=v3', '-O2', '-g', '-ffreestanding',
              '-Wall', '-Wextra', '-Wno-unused-parameter', '-Wno-unused-function',
              get_option('werror') ? ['-Werror'] : [],
              '-D__TARGET_ARCH_' + bpf_arch, bpf_system_headers,
              '-I', meson.project_source_root() / 'include',
              '-I', meson.project_source_root() / 'usdt',
              '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'])
  stripped = custom_target(input: unstripped, output: name + '.bpf.o',
    command: [bpftool, 'gen', 'object', '@OUTPUT@', '@INPUT@'])
  bpf_skeletons += custom_target(input: stripped, output: name + '.skel.h', capture: true,
    command: [bpftool, 'gen', 'skeleton', '@INPUT@', 'name', name + '_bpf'])
endforeach
bpf_include = include_directories('.', is_system: true)
