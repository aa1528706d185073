// The demo's trace, as readers that we did not write understand it. ./run records it.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { TraceModel } from '@paulirish/trace_engine';
// @ts-expect-error This one has no types. It supplies a browser class that the parser needs.
import { polyfillDOMRect } from '@paulirish/trace_engine/analyze-trace.mjs';

import { readChrome } from './chrome.mjs';
import { readCtf } from './ctf.mjs';
import { readPerfetto, view, viewer } from './perfetto.mjs';

const REQUESTS = 400;
const REPORTS = 4;
const THREADS = 8; // four clients, the acceptor and three workers

const stem = `${process.env.TRACES}/demo`;
const { raw, origin, lost, events } = readChrome(`${stem}.json`);
const inBrowser = { skip: !viewer && 'TRACEPROBE_VIEW is not set' };

/** @param {string[]} kinds */
const ofKind = (...kinds) => events.filter(event => kinds.includes(event.kind));

/** @param {{name: string | null}[]} named */
function countByName(named) {
  /** @type {Record<string, number>} */
  const counts = {};
  for (const { name } of named) counts[`${name}`] = (counts[`${name}`] ?? 0) + 1;
  return counts;
}

/**
 * @param {import('./chrome.mjs').Event[]} read
 * @param {{value: number, ns: number}} slack how far the reader rounds counters and times
 * @param {boolean} hasIds
 */
function assertSameEvents(read, slack, hasIds) {
  const expected = readChrome(`${stem}.json`, hasIds).events;
  /** @type {(found: any, exact: any, most: number) => any} */
  const snap = (found, exact, most) => Math.abs(found - exact) <= most ? exact : found;

  assert.equal(read.length, expected.length);
  read.forEach((event, i) => {
    const exact = expected[i];
    event.time = snap(event.time, exact.time, slack.ns);
    event.duration = snap(event.duration, exact.duration, slack.ns);
    if (event.kind === 'counter') {
      event.args.value = snap(event.args.value, exact.args.value, slack.value);
    }
    assert.deepEqual(event, exact);
  });
}

test('the trace has every event that the demo fires', () => {
  const { 'wait for the connection': waits, ...counts } = countByName(events);
  const misses = events.filter(event => event.name === 'lookup' && !event.args.hit).length;

  assert.equal(lost, 0);
  assert.ok(waits > 0);
  assert.deepEqual(counts, {
    'fetch': REQUESTS,
    'accept': REQUESTS,
    'request': REQUESTS,
    'left the queue': REQUESTS,
    'connection': 2 * REQUESTS,
    'hand-over': 2 * REQUESTS,
    'handle': REQUESTS,
    'read': REQUESTS,
    'request line': REQUESTS,
    'respond': REQUESTS,
    'GET /report': REPORTS,
    'scan all users': REPORTS,
    'GET /users/{id}': REQUESTS - REPORTS,
    'lookup': REQUESTS - REPORTS,
    'hit ratio': REQUESTS - REPORTS,
    'find user': misses,
    'queued': 2 * (REQUESTS + 3), // each worker's order to leave passes through the queue too
  });
});

test("DevTools' parser finds every span and instant, nested as in the source", async () => {
  polyfillDOMRect();
  const model = TraceModel.Model.createWithAllHandlers();
  await model.parse(structuredClone(raw));
  const { data } = model.parsedTrace() ?? assert.fail('nothing was parsed');
  const threads = [...data.Renderer.processes.values()].flatMap(each => [...each.threads.values()])
    .filter(thread => thread.entries.length);
  const parents = new Set();

  for (const [entry, node] of data.Renderer.entryToNode) {
    if (entry.name === 'scan all users' || entry.name === 'read') {
      parents.add(`${node.parent?.entry.name} > ${entry.name}`);
    }
  }
  assert.deepEqual(countByName(threads), { acceptor: 1, worker: 3, client: 4 });
  assert.deepEqual(countByName(threads.flatMap(thread => thread.entries)),
    countByName(ofKind('span', 'instant')));
  assert.deepEqual(parents, new Set(['handle > read', 'GET /report > scan all users']));
});

test('catapult imports all of it', inBrowser, () => {
  assert.deepEqual(view(`${stem}.json`, 'catapult'), {
    threads: THREADS,
    slices: ofKind('span', 'instant').length,
    async: ofKind('async', 'async instant').length,
    counters: 2,
    flows: 2 * REQUESTS,
    samples: 0,
    problems: [],
  });
});

// Perfetto's JSON importer multiplies microseconds as doubles and cuts the fraction off.
for (const { extension, zero, ns } of [{ extension: 'json', zero: 0n, ns: 1 },
  { extension: 'pftrace', zero: origin, ns: 0 }]) {
  test(`Perfetto reads the same events from .${extension}`, inBrowser, async () => {
    assert.deepEqual(view(`${stem}.${extension}`, 'perfetto'), {
      threads: THREADS,
      slices: ofKind('span', 'instant').length,
      async_or_global: ofKind('async', 'async instant').length,
      unfinished: 0,
      counters: 2,
      flows: 2 * REQUESTS,
      sched: 0,
      problems: [],
    });
    assertSameEvents(await readPerfetto(`${stem}.${extension}`, zero), { value: 1e-15, ns },
      extension !== 'json');
  });
}

test('babeltrace2 reads the same events from .ctf', () => {
  const read = readCtf(`${stem}.ctf`, origin);

  // CTF has no type for a bool.
  for (const { name, args } of read) if (name === 'lookup') args.hit = args.hit === 1;
  assertSameEvents(read, { value: 1e-6, ns: 0 }, true);
});
