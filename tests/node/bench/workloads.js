// node workloads.js NAME ARG...: runs one workload, and prints its result as JSON.
'use strict';

const { AsyncResource } = require('node:async_hooks');
const { setImmediate: nextTurn, setTimeout: sleep } = require('node:timers/promises');
const { cpuNs, emptyFunction, emptyWrapper, interleave, perTurn } = require('./measure.js');

const db = require('../../../usdt/node').category('db');
const BATCH = 1000;

function instants(count) {
  for (let i = 0; i < count; i++)
    db.instant('query', { rows: i });
}

function spans(count) {
  for (let i = 0; i < count; i++)
    db.span('query', emptyFunction);
}

async function disabled(rounds) {
  const count = 2e7;
  const times = await interleave(rounds, [instants, spans, (count) => {
    for (let i = 0; i < count; i++)
      emptyFunction('query', { rows: i });
  }, (count) => {
    for (let i = 0; i < count; i++)
      emptyWrapper('query', emptyFunction);
  }].map((loop) => perTurn(count, loop)));
  // Few enough calls that the young generation would hold all that they allocated.
  const few = 20000, heapUsed = () => require('node:v8').getHeapStatistics().used_heap_size;
  const growth = (calls) => {
    global.gc();
    const before = heapUsed();
    instants(calls);
    spans(calls);
    return heapUsed() - before;
  };
  const [some, none] = await interleave(9, [() => growth(few), () => growth(0)]);
  return [...times, Math.max(0, some - none) / (2 * few)];
}

function enabled(rounds, addon) {
  const { empty } = require(addon), count = 3e5;
  const marks = perTurn(count, () => {
    for (let i = 0; i < count; i++)
      performance.mark('query');
  });
  return interleave(rounds, [
    perTurn(count, instants),
    () => marks().finally(() => performance.clearMarks()),
    perTurn(count, () => {
      for (let i = 0; i < count; i++)
        empty();
    }),
  ]);
}

/** `span(name, attributes, fn)` makes each parent and its children. Exports happen between them. */
function nested(rounds, span) {
  const children = 99;
  return interleave(rounds, [perTurn(2e4, async (count) => {
    for (let made = 0; made < count; made += children + 1) {
      span('request', { made }, () => {
        for (let i = 0; i < children; i++)
          span('query', { rows: i }, emptyFunction);
      });
      await nextTurn();
    }
  })]);
}

const ourSpans = (rounds) => nested(rounds, (name, args, fn) => db.span(name, args, fn));

function otelSpans(rounds) {
  const tracer = require('./otel.js').getTracer('db');
  return nested(rounds, (name, attributes, fn) =>
    tracer.startActiveSpan(name, { attributes }, (span) => {
      fn();
      span.end();
    }));
}

/** Gives the events fired and the rate that was reached. */
async function steady(rate, seconds) {
  const start = performance.now(), total = rate * seconds;
  for (let fired = 0; fired < total; fired += BATCH) {
    if (fired / rate * 1000 > performance.now() - start)
      await sleep(1);
    instants(BATCH);
  }
  return [total, total / (performance.now() - start) * 1000];
}

function resources(rounds) {
  return interleave(rounds, [perTurn(2e4, async (count) => {
    for (let i = 1; i <= count; i++) {
      const resource = new AsyncResource('JOB', { requireManualDestroy: true });
      resource.runInAsyncScope(emptyFunction);
      resource.emitDestroy();
      if (i % BATCH === 0)
        await nextTurn();
    }
  })]);
}

/** Gives its port, and then its CPU time for each line of input. */
async function server() {
  const http = require('node:http').createServer((request, response) => response.end('ok'));
  await require('node:events').once(http.listen(0, '127.0.0.1'), 'listening');
  process.stdin.on('data', () => console.log(cpuNs())).on('end', () => process.exit());
  return http.address().port;
}

const [name, ...args] = process.argv.slice(2);
const workloads = { disabled, enabled, ourSpans, otelSpans, steady, resources, server };
workloads[name](...args.map((arg) => Number(arg) || arg))
  .then((result) => console.log(JSON.stringify(result)));
