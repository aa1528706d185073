cli_sources += files('data.c', 'fit.c', 'page.c')

# A module comes after those that it imports.
page_assets = {
  'style.inc': files('style.css'),
  'script.inc': files('dom.js', 'words.js', 'table.js', 'histogram.js', 'causes.js', 'flame.js',
    'waterfall.js', 'heading.js', 'sections.js', 'main.js'),
}
foreach output, inputs : page_assets
  cli_sources += custom_target(input: inputs, output: output, capture: true,
    command: [find_program('sed'), '-f', files('embed.sed'), '@INPUT@'])
endforeach
