# The agent runs between two instructions of any program: no vector registers, no calls that the
# compiler thinks of, and no instrumentation.
agent_args = ['-ffreestanding', '-mgeneral-regs-only', '-fno-stack-protector', '-U_FORTIFY_SOURCE',
              '-O2']
if host_machine.cpu_family() == 'aarch64'
  agent_args += cc.get_supported_arguments('-mno-outline-atomics')
endif
agent_options = {
  'include_directories': usdt_include,
  'gnu_symbol_visibility': 'hidden',
  'override_options': ['b_sanitize=none', 'b_coverage=false', 'b_lto=false', 'b_lundef=false'],
  'install': true,
}
agent_sources = files('entry.S', 'gate.c', 'hit.c', 'modules.c', 'pool.c', 'seccomp.c', 'start.c',
  'stream.c', 'text.c')

# Before 2.34, glibc has dlsym and the thread functions in libraries of their own.
agent_link_args = ['-nostdlib', '-Wl,-z,now,-z,nodelete']
if cc.has_link_argument('-l:libdl.so.2')
  agent_link_args += ['-Wl,--no-as-needed', '-l:libdl.so.2', '-l:libpthread.so.0']
endif

agent_shared = shared_library('traceprobe-agent', agent_sources, 'exec.c', 'interpose.c',
  c_args: agent_args, link_args: agent_link_args, kwargs: agent_options)
agent_static = static_library('traceprobe-agent', agent_sources,
  c_args: agent_args + '-DAGENT_STATIC', kwargs: agent_options)

# A program calls nothing in it, so the linker must be told to keep it.
import('pkgconfig').generate(name: 'traceprobe-agent', requires: 'traceprobe',
  description: 'Lets traceprobe record the program without privileges',
  libraries: ['-L${libdir}', '-Wl,-u,traceprobe_agent',
              '-Wl,--push-state,--no-as-needed,-ltraceprobe-agent,--pop-state'])
