// Compiles the addon. It is one C file, so it needs neither node-gyp, Python nor the network.
// With --optional a failure is only reported, since listeners work without the addon.
'use strict';

const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');

const root = path.dirname(__dirname);

function findNodeHeaders() {
  const prefixes = [process.env.npm_config_nodedir, path.join(process.execPath, '../..'), '/usr'];
  const folder = prefixes
    .flatMap((prefix) => (prefix ? [path.join(prefix, 'include/node')] : []))
    .find((candidate) => fs.existsSync(path.join(candidate, 'node_api.h')));
  if (!folder)
    throw new Error('node_api.h is missing: install Node\'s headers, or set npm_config_nodedir');
  return folder;
}

/**
 * @param {string} source
 * @param {string} output
 */
function compile(source, output) {
  if (process.platform !== 'linux' || !['x64', 'arm64'].includes(process.arch))
    throw new Error('recording needs Linux on x86-64 or arm64');
  const [compiler, ...flags] = `${process.env.CC || 'cc'} ${process.env.CFLAGS ?? ''}`
    .trim().split(/\s+/);
  fs.mkdirSync(path.dirname(output), { recursive: true });
  execFileSync(compiler, [
    '-O2', '-Wall', '-Wextra', '-shared', '-fPIC', '-fno-plt', '-fvisibility=hidden', '-pthread',
    // Node unloads an addon with the last worker that uses it, and the categories would go too.
    '-Wl,-z,nodelete',
    '-I', require('../include.js'), '-isystem', findNodeHeaders(), ...flags, source, '-o', output,
  ], { stdio: 'inherit' });
}

if (require.main === module) {
  try {
    compile(path.join(root, 'addon.c'), path.join(root, 'build/traceprobe.node'));
  } catch (caught) {
    const error = /** @type {NodeJS.ErrnoException} */ (caught);
    const cause = error.code === 'ENOENT' ? `no C compiler "${error.path}"` : error.message;
    console.error(`traceprobe: the addon was not built, so only listeners will work: ${cause}`);
    process.exitCode = process.argv.includes('--optional') ? 0 : 1;
  }
}

module.exports = { compile };
