// Copies in what the tarball needs from the rest of the repository, or removes the copies.
'use strict';

const fs = require('node:fs');
const path = require('node:path');

const root = path.dirname(__dirname);
const copies = {
  'headers/traceprobe.h': '../traceprobe.h',
  'headers/traceprobe': '../traceprobe',
  'headers/agent': '../agent',
  'LICENSE': '../../LICENSE',
  'README.md': '../../docs/node.md',
};

for (const [copy, original] of Object.entries(copies)) {
  if (process.argv[2] === 'copy')
    fs.cpSync(path.join(root, original), path.join(root, copy), { recursive: true });
  else
    fs.rmSync(path.join(root, copy.split('/')[0]), { recursive: true, force: true });
}
