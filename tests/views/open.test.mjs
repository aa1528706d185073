// Perfetto's own UI, served on loopback, loads what `traceprobe open` offers it.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { extname } from 'node:path';
import { createInterface } from 'node:readline';
import { test } from 'node:test';

import { cli, folder, launch, traceprobe, writeTrace } from './browser.mjs';

const ui = process.env.TEST_PERFETTO_UI;
/** @type {Record<string, string>} */
const TYPES = { '.html': 'text/html', '.js': 'text/javascript', '.css': 'text/css', '.wasm': 'application/wasm' };

async function serveUi() {
  const server = createServer((request, response) => {
    const path = new URL(request.url ?? '', 'http://ui').pathname.replace(/\/$/, '/index.html');
    readFile(`${ui}${path}`).then(
      content => response.writeHead(200, { 'content-type': TYPES[extname(path)] ?? 'text/plain' }).end(content),
      () => response.writeHead(404).end());
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return `http://127.0.0.1:${/** @type {import('node:net').AddressInfo} */ (server.address()).port}`;
}

for (const input of ['t.json', 't.tpr']) {
  test(`the UI shows ${input}, and the server ends`, { skip: !ui && 'it needs the UI' }, async t => {
    writeTrace('t.json', [
      { name: 'handle', ts: 1, dur: 900 },
      { ph: 'M', name: 'process_name', args: { name: 'shop-front' } },
    ]);
    traceprobe('convert', 't.json', '-o', 't.tpr');
    const server = spawn(cli, ['open', '--no-browser', '--ui', await serveUi(), input],
      { cwd: folder, stdio: ['ignore', 'pipe', 'inherit'] });
    const ended = once(server, 'exit');
    const browser = await launch();
    t.after(() => browser.close());
    t.after(() => server.kill());
    const [url] = await Promise.race([once(createInterface(server.stdout), 'line'), ended]);
    const page = await browser.newPage();
    await page.goto(url);
    await page.getByText('shop-front').first().waitFor({ timeout: 120_000 });
    assert.deepEqual(await ended, [0, null]);
  });
}
