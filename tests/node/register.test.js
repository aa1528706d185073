// Node's own events.
'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { setTimeout: sleep } = require('node:timers/promises');
const { REGISTER, Sandbox } = require('./harness.js');

const IS_NODE_18 = parseInt(process.versions.node) === 18;

test('a hook is in place only while a session wants it', async (t) => {
  const box = new Sandbox(t), node = await box.puppet(REGISTER);
  const isHooked = () =>
    node.ask('require("diagnostics_channel").hasSubscribers("http.server.request.start")');
  assert.equal(await isHooked(), false);
  const recorder = await box.attach(node, '-c', 'node.http');
  while (!await isHooked())
    await sleep(20);
  await recorder.stop();
  while (await isHooked())
    await sleep(20);
  await node.succeed();
});

test('the first request after a session attaches is recorded', async (t) => {
  const box = new Sandbox(t), node = await box.puppet(REGISTER);
  const port = await node.ask(`new Promise((resolve) => require('node:http')
    .createServer((request, response) => response.writeHead(204, { connection: 'close' }).end())
    .listen(0, '127.0.0.1', function () { resolve(this.address().port); }))`);
  await fetch(`http://127.0.0.1:${port}/before`);
  const recorder = await box.attach(node, '-c', 'node.http');
  await fetch(`http://127.0.0.1:${port}/first`);
  const trace = await recorder.stop();
  assert.deepEqual(trace.all('b').map((event) => event.args.url), ['/first']);
});

test('served, sent and fetched requests end with a status or an error', async (t) => {
  const { stdout } = await new Sandbox(t).run(async (tp) => {
    const http = require('node:http'), { once } = require('node:events');
    tp.on('node.http', ({ name, args: { method, url, status, error } }) =>
      console.log(name, method, url.replace(/:\d+/, ''), status ?? '-', error ?? '-'));
    const server = http.createServer((request, response) =>
      (request.url === '/drop' ? request.socket.destroy() : response.writeHead(201).end('hi')));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const base = `http://127.0.0.1:${server.address().port}`;
    await once((await once(http.get(`${base}/a?b`), 'response'))[0].resume(), 'end');
    await once(http.get(`${base}/drop`), 'error');
    await (await fetch(`${base}/c`, { method: 'POST' })).text();
    await fetch(`${base}/drop`).catch(() => {});
    server.close();
  }, REGISTER);
  assert.deepEqual(stdout.trim().split('\n').sort(), [
    'client GET http://127.0.0.1/a?b 201 -',
    // Node 18 has no channel for a client's errors.
    `client GET http://127.0.0.1/drop - ${IS_NODE_18 ? 'aborted' : 'ECONNRESET'}`,
    'fetch GET http://127.0.0.1/drop - UND_ERR_SOCKET',
    'fetch POST http://127.0.0.1/c 201 -',
    'server GET /a?b 201 -',
    'server GET /drop - aborted',
    'server GET /drop - aborted',
    'server POST /c 201 -',
  ]);
});

test('marks, measures and collections are at their true times', async (t) => {
  const trace = await new Sandbox(t).record(async (tp) => {
    const fence = (name) => {
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5);
      tp.category('app').instant(name);
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5);
    };
    fence('1');
    performance.mark('mark', { detail: { a: 1 } });
    fence('2');
    global.gc();
    fence('3');
    performance.measure('measure', 'mark');
    fence('4');
    await require('node:timers/promises').setTimeout(20);
    performance.mark('last');
    process.exit();
  }, ['-c', 'app,node.gc,node.perf'], [...REGISTER, '--expose-gc']);
  const fences = trace.events.filter((event) => event.cat === 'app');
  const fencesBefore = ({ ts }) => fences.filter((fence) => fence.ts < ts).length;
  const [mark] = trace.all('I', 'mark');
  const gc = trace.all('b', 'gc').find((event) => event.args.forced);
  const measure = [...trace.all('b', 'measure'), ...trace.all('e', 'measure')];
  assert.deepEqual([mark, gc, ...measure, ...trace.all('I', 'last')].map(fencesBefore),
    [1, 2, 1, 3, 4]);
  assert.deepEqual([mark.args.detail, gc.args.kind], ['{"a":1}', 'major']);
});

test('a stall shows in the event loop\'s counters', async (t) => {
  const { stdout } = await new Sandbox(t).run((tp) => {
    tp.on('node.eventloop', ({ name, args }) => console.log(name, args.value));
    setImmediate(() => {
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300);
      setTimeout(() => {}, 30);
    });
  }, REGISTER);
  const [, delay, utilization] = /^delay_ms (.*)\nutilization (.*)\n/.exec(stdout).map(Number);
  assert.ok(delay > 280 && utilization > 0.2 && utilization <= 1, stdout);
});

const makeResources = () => {
  setTimeout(() => Promise.resolve().then(() => {}), 120);
};

test('a resource has a life, callbacks and an arrow from its trigger', async (t) => {
  const trace = await new Sandbox(t).record(makeResources, ['-c', 'node.async_hooks'], REGISTER);
  const count = (name) => ['b', 'e', 's', 'f'].map((ph) => trace.all(ph, name).length);
  // Node 18 makes a promise when the program loads a built-in module, as each of ours does.
  const early = IS_NODE_18 ? 1 : 0;
  assert.deepEqual(count('Timeout'), [1, 1, 1, 1]);
  assert.deepEqual(count('PROMISE'), Array(4).fill(early + 2));
  assert.deepEqual(trace.all('X').map((span) => span.name).sort(),
    ['PROMISE_CALLBACK', 'Timeout_CALLBACK']);
  const [timeout] = trace.all('X', 'Timeout_CALLBACK');
  const isInside = ({ ts }) => ts > timeout.ts && ts < timeout.ts + timeout.dur;
  const arrows = [...trace.all('f', 'Timeout'), ...trace.all('s', 'PROMISE').slice(early)];
  assert.ok(arrows.every(isInside));
  assert.equal(trace.all('b', 'PROMISE')[early].args.triggerAsyncId, timeout.args.asyncId);
  assert.ok([...trace.all('e', 'Timeout'), ...trace.all('e', 'PROMISE'), ...trace.all('X')]
    .every((event) => !event.args.unfinished));
});

test('node.async_hooks is off by default', async (t) => {
  const { events } = await new Sandbox(t).record(makeResources, [], REGISTER);
  const categories = new Set(events.map((event) => event.cat));
  assert.ok(categories.has('node.eventloop') && !categories.has('node.async_hooks'));
});
