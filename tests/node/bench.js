// node tests/node/bench.js [--quick]: the package's figures, as a table on stderr and as JSON lines
// on stdout for ./dev bench. Times are the traced process's CPU time.
'use strict';

const assert = require('node:assert/strict');
const { execFileSync } = require('node:child_process');
const net = require('node:net');
const path = require('node:path');
const { compile } = require('../../usdt/node/scripts/build.js');
const { interleave } = require('./bench/measure.js');
const { CLI, PACKAGE, REGISTER, Sandbox } = require('./harness.js');

const quick = process.argv.includes('--quick');
const ROUNDS = quick ? 3 : 11;

const workload = (flags, ...args) =>
  [process.execPath, ...flags, path.join(__dirname, 'bench/workloads.js'), ...args.map(String)];
const recorded = (filter, output, command) =>
  [CLI, 'record', '-c', filter, '-o', output, '--', ...command];

async function resultOf(box, command) {
  const { stdout, stderr } = await box.start(command).succeed();
  const [, events, lost] = /(\d+) events, (\d+) lost/.exec(stderr)?.map(Number) ?? [];
  if (events === 0)
    throw new Error(`nothing was recorded: ${stderr}`);
  return { values: JSON.parse(stdout), events, lost };
}

const figure = (title, unit, value, peer, peerValue, target) =>
  ({ title, unit, value, peer, peer_value: peerValue, target });

async function disabled(box) {
  const { values: [instant, span, empty, wrapper, bytes] } =
    await resultOf(box, workload(['--expose-gc'], 'disabled', ROUNDS));
  const target = { measure: 'excess', at_most: 2 };
  return [
    figure('Disabled instant, one number', 'ns', instant, 'empty function', empty, target),
    figure('Disabled span', 'ns', span, 'empty wrapper', wrapper, target),
    { title: 'Allocation by a disabled call', unit: 'B', value: bytes,
      target: { measure: 'value', at_most: 1 } },
  ];
}

async function enabled(box) {
  compile(path.join(__dirname, 'bench/empty.c'), box.path('empty.node'));
  const { values: [instant, mark, floor] } = await resultOf(box,
    recorded('db', 'enabled.tpr',
      workload(['--expose-gc'], 'enabled', ROUNDS, box.path('empty.node'))));
  return [
    figure('Enabled instant, one number', 'ns', instant, 'performance.mark', mark,
      { measure: 'advantage', at_least: 8 }),
    figure('The same, against its floor', 'ns', instant, 'empty Node-API call', floor,
      { measure: 'ratio', at_most: 4 }),
  ];
}

async function spans(box) {
  const run = (command) => async () => (await resultOf(box, command)).values[0];
  const [ours, theirs] = await interleave(quick ? 1 : 3, [
    run(recorded('db', 'spans.tpr', workload([], 'ourSpans', 9))),
    run(workload([], 'otelSpans', 9)),
  ]);
  return [figure('Span with its parent', 'ns', ours, 'OpenTelemetry SDK', theirs,
    { measure: 'advantage', at_least: 5 })];
}

async function steady(box) {
  const rate = 1.5e6;
  const { values: [fired, reached], events } =
    await resultOf(box, recorded('db', 'steady.json', workload([], 'steady', rate, quick ? 1 : 3)));
  return [
    { title: 'Lost at 1.5 million events a second, to JSON', unit: 'events', value: fired - events,
      target: { measure: 'value', at_most: 0 } },
    figure('The rate that was reached', 'events/s', reached, 'asked for', rate,
      { measure: 'ratio', at_least: 0.98 }),
  ];
}

async function resources(box) {
  const run = (command) => async () => (await resultOf(box, command)).values[0];
  const [ours, nodes] = await interleave(quick ? 1 : 3, [
    run(recorded('node.async_hooks', 'hooks.tpr', workload(REGISTER, 'resources', 5))),
    run(workload(['--trace-event-categories', 'node.async_hooks'], 'resources', 5)),
  ]);
  return [figure('node.async_hooks, each resource', 'ns', ours, 'Node\'s own category', nodes,
    { measure: 'advantage', at_least: 5 })];
}

function sendRequests(port, count) {
  return new Promise((resolve, reject) => {
    const socket = net.connect(port, '127.0.0.1').on('error', reject).on('close', resolve);
    const next = () => (count-- ? socket.write('GET / HTTP/1.1\r\nHost: a\r\n\r\n') : socket.end());
    socket.on('connect', next).on('data', next);
  });
}

async function servers(box) {
  const clients = 10, each = 200;
  const start = async (command) => {
    const server = box.start(command);
    const port = Number(await server.line());
    const measure = async () => {
      const before = await server.ask('');
      await Promise.all(Array.from({ length: clients }, () => sendRequests(port, each)));
      return (await server.ask('') - before) / (clients * each);
    };
    return { server, measure };
  };
  const all = await Promise.all([
    workload([], 'server'),
    workload(REGISTER, 'server'),
    recorded('node.http', 'server.tpr', workload(REGISTER, 'server')),
    workload(['-r', path.join(__dirname, 'bench/otel_http.js')], 'server'),
  ].map(start));
  const [plain, idle, ours, theirs] = await interleave(ROUNDS * 3, all.map((it) => it.measure));
  await Promise.all(all.map(({ server }) => server.succeed()));
  assert.match(all[2].server.stderr, / [1-9]\d* events, 0 lost/);
  return [
    figure('HTTP server with register, not recorded', 'requests/CPU s', 1e9 / idle,
      'plain Node', 1e9 / plain, { measure: 'ratio', at_least: 0.95 }),
    figure('The same, recorded: added to a request', 'ns', ours - plain,
      'OpenTelemetry\'s HTTP instrumentation', theirs - plain,
      { measure: 'advantage', at_least: 3 }),
  ];
}

function toRow({ title, unit, value, peer, peer_value: peerValue, target }) {
  const { measure = 'ratio', at_least: least, at_most: most } = target ?? {};
  const score = {
    value, ratio: value / peerValue, advantage: peerValue / value, excess: value - peerValue,
  }[measure];
  const round = (number) => Number(number.toPrecision(3));
  const verdict = score < least || score > most ? 'MISSED' : 'met';
  return [
    title.padEnd(46), `${round(value)} ${unit}`.padEnd(22),
    (peer ? `${peer}: ${round(peerValue)}` : '').padEnd(28),
    `${measure} ${round(score)}`.padEnd(16),
    target ? `${least === undefined ? `≤ ${most}` : `≥ ${least}`} ${verdict}` : '',
  ].join(' ');
}

async function main() {
  execFileSync(process.execPath, [path.join(PACKAGE, 'scripts/build.js')]);
  for (const benchmark of [disabled, enabled, spans, steady, resources, servers]) {
    let cleanUp;
    const box = new Sandbox({ after: (callback) => (cleanUp = callback) });
    for (const result of await benchmark(box).finally(cleanUp)) {
      console.error(toRow(result));
      console.log(JSON.stringify(result));
    }
  }
}

main();
