# Each file is named after its provider, and becomes a string in the library.
rows = []
foreach provider : ['hotspot', 'libstdcxx', 'postgresql', 'python']
  text = import('fs').read(provider + '.json')
  rows += '{ "@0@", "@1@" }'.format(provider,
    text.replace('\\', '\\\\').replace('"', '\\"').replace('\n', '\\n'))
endforeach
configure_file(output: 'built_in.h', configuration: {'BUILT_IN_DESCRIPTIONS': ', '.join(rows)})
