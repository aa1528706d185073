// The tarball, installed outside the checkout and with no network.
'use strict';

const assert = require('node:assert/strict');
const fs = require('node:fs');
const http = require('node:http');
const path = require('node:path');
const { text } = require('node:stream/consumers');
const { test } = require('node:test');
const { PACKAGE, REGISTER, ROOT, Sandbox } = require('./harness.js');

const NPM_ENV = {
  npm_config_offline: 'true',
  npm_config_audit: 'false',
  npm_config_nodedir: path.join(process.execPath, '../..'),
};

/** Packs a copy, since packing adds files that other tests would see. */
async function install(box, env) {
  const npm = (args, options) =>
    box.start(['npm', ...args], { env: { ...NPM_ENV, ...env }, ...options }).succeed();
  for (const name of ['usdt', 'LICENSE', 'docs/node.md']) {
    fs.cpSync(path.join(ROOT, name), box.path(`checkout/${name}`),
      { recursive: true, filter: (file) => file !== path.join(PACKAGE, 'node_modules') });
  }
  await npm(['pack', '--pack-destination', box.folder], { cwd: box.path('checkout/usdt/node') });
  for (const name of ['checkout', 'node_modules'])
    fs.rmSync(box.path(name), { recursive: true });
  fs.writeFileSync(box.path('package.json'), '{}');
  const tarball = fs.readdirSync(box.folder).find((name) => name.endsWith('.tgz'));
  const { stderr } = await npm(['install', '--foreground-scripts', `./${tarball}`]);
  return { npm, stderr };
}

test('without a compiler it installs, and listeners work from ESM', async (t) => {
  const box = new Sandbox(t);
  const { stderr } = await install(box, { CC: 'absent-cc' });
  assert.match(stderr, /only listeners will work: no C compiler "absent-cc"/);
  const program = await box.start([process.execPath, '--import', 'traceprobe/register',
    '--input-type=module', '-e', `
      import tp, { category, on, record } from 'traceprobe';
      on('db', (event) => console.log(event.name, tp.category('db') === category('db')));
      category('db').span('query', () => {});
      await record().catch((error) => console.log(error.message));`]).succeed();
  assert.match(program.stdout, /^query true\ntraceprobe: recording needs the addon.*npm rebuild/);
  assert.match(program.stderr, /cannot be recorded, as the addon did not load.*in a bundle, mark/);
});

test('the manifest for a git URL offers what the package\'s own does', () => {
  const pick = ({ name, version, exports, engines, peerDependencies }) =>
    JSON.stringify({ name, version, exports, engines, peerDependencies });
  assert.equal(pick(require('../../package.json')).replaceAll('./usdt/node/', './'),
    pick(require('../../usdt/node/package.json')));
});

async function load(url, clients, each) {
  const agent = new http.Agent({ keepAlive: true });
  await Promise.all(Array.from({ length: clients }, async () => {
    for (let i = 0; i < each; i++) {
      const response = await new Promise((resolve) => http.get(url, { agent }, resolve));
      assert.equal(await text(response), '168\n');
    }
  }));
  agent.destroy();
}

test('the example\'s requests go from JavaScript to C and back', async (t) => {
  const box = new Sandbox(t), requests = 2000;
  const { npm } = await install(box);
  for (const name of ['package.json', 'binding.gyp', 'primes.c', 'server.js'])
    fs.copyFileSync(path.join(ROOT, 'docs/examples/node', name), box.path(name));
  await npm(['run', 'build']);

  const recorder = box.recorder(
    ['-c', 'primes,node.http', '--', process.execPath, ...REGISTER, 'server.js'],
    { env: { PORT: '0' } });
  await load(new URL('/1000', await recorder.line()), 20, requests / 20);
  const trace = await recorder.stop();

  const expected = [['b', 'server'], ['b', 'handle'], ['X', 'count'], ['X', 'reply'],
    ['s', 'job'], ['t', 'job'], ['f', 'job']];
  for (const [ph, name] of expected)
    assert.equal(trace.all(ph, name).length, requests, `${ph} ${name}`);
  assert.equal(trace.hits, requests * 13);
  const [steps, ends] = ['t', 'f'].map((ph) => new Map(trace.all(ph).map((e) => [e.id, e])));
  for (const begin of trace.all('s')) {
    const step = steps.get(begin.id), end = ends.get(begin.id);
    assert.ok(begin.ts < step.ts && step.ts < end.ts);
    assert.ok(begin.tid === begin.pid && step.tid !== begin.tid && end.tid === begin.tid);
  }
});
