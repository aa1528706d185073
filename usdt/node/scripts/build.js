// Compiles the addon and the agent. That needs neither node-gyp, Python nor the network.
// With --optional a failure is only reported, since listeners work without the addon.
'use strict';

const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');
const headers = require('../include.js');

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

/** @type {(sources: string[], output: string, flags: string[]) => void} */
function buildLibrary(sources, output, flags) {
  if (process.platform !== 'linux' || !['x64', 'arm64'].includes(process.arch))
    throw new Error('recording needs Linux on x86-64 or arm64');
  const [compiler, ...usersFlags] = `${process.env.CC || 'cc'} ${process.env.CFLAGS ?? ''}`
    .trim().split(/\s+/);
  fs.mkdirSync(path.dirname(output), { recursive: true });
  execFileSync(compiler, [
    '-O2', '-Wall', '-Wextra', '-shared', '-fPIC', '-fvisibility=hidden', '-D_GNU_SOURCE',
    // Node unloads an addon with the last worker that uses it, and the categories would go too.
    '-Wl,-z,nodelete',
    '-I', headers, ...usersFlags, ...sources, ...flags, '-o', output,
  ], { stdio: 'inherit' });
}

/** @type {(source: string, output: string) => void} */
function compile(source, output) {
  buildLibrary([source], output, ['-fno-plt', '-pthread', '-isystem', findNodeHeaders(), '-ldl']);
}

/** With the flags of agent/meson.build, which gives their reasons. */
function compileAgent() {
  const folder = path.join(headers, 'agent'), name = 'libtraceprobe-agent.so';
  const sources = fs.readdirSync(folder).filter((file) => /\.[cS]$/.test(file));
  buildLibrary(sources.map((file) => path.join(folder, file)), path.join(root, 'build', name), [
    '-ffreestanding', '-mgeneral-regs-only', '-fno-stack-protector', '-U_FORTIFY_SOURCE',
    ...(process.arch === 'arm64' ? ['-mno-outline-atomics'] : []),
    '-nostdlib', `-Wl,-z,now,-soname,${name}`,
  ]);
}

if (require.main === module) {
  let loss = 'the addon was not built, so only listeners will work';
  try {
    compile(path.join(root, 'addon.c'), path.join(root, 'build/traceprobe.node'));
    loss = 'the agent was not built, so recording a running process will need privileges';
    compileAgent();
  } catch (caught) {
    const error = /** @type {NodeJS.ErrnoException} */ (caught);
    const cause = error.syscall?.startsWith('spawn') ?
      `no C compiler "${error.path}" can be run` : error.message;
    console.error(`traceprobe: ${loss}: ${cause}`);
    process.exitCode = process.argv.includes('--optional') ? 0 : 1;
  }
}

module.exports = { compile };
