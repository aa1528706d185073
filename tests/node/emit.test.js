// What reaches a trace.
'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { Sandbox } = require('./harness.js');

test('each kind of event is recorded', async (t) => {
  const trace = await new Sandbox(t).record(async (tp) => {
    const db = tp.category('db');
    db.span('outer', { a: 1 }, () => {
      db.begin('inner', () => ({ b: 2 }));
      db.instant('point');
      db.end({ c: 3 });
    });
    db.counter('size', 1.5);
    db.asyncBegin('job', 2n ** 64n - 1n);
    db.asyncInstant('step', -1);
    db.asyncEnd('job', -1);
    db.flowBegin('hop', 'request-1');
    db.flowStep('hop', 'request-1');
    db.flowEnd('hop', 'request-1');
    await db.asyncSpan('wait', () => require('node:timers/promises').setTimeout(20));
    tp.debuglog('app')('%d rows', 3);
  });
  const [inner] = trace.all('X', 'inner'), [outer] = trace.all('X', 'outer');
  assert.equal(trace.hits, 15);
  assert.deepEqual([outer.cat, outer.args, inner.args], ['db', { a: 1 }, { b: 2, c: 3 }]);
  assert.ok(outer.ts < inner.ts && inner.ts + inner.dur < outer.ts + outer.dur);
  assert.deepEqual(trace.all('C', 'size')[0].args, { value: 1.5 });
  for (const [ph, name] of [['b', 'job'], ['n', 'step'], ['e', 'job']])
    assert.equal(trace.all(ph, name)[0].id2.local, '0xffffffffffffffff');
  assert.equal(new Set(['s', 't', 'f'].map((ph) => trace.all(ph, 'hop')[0].id)).size, 1);
  assert.ok(trace.all('e', 'wait')[0].ts - trace.all('b', 'wait')[0].ts > 15000);
  const [line] = trace.all('I', '%d rows');
  assert.deepEqual([line.cat, line.args], ['debug.app', { message: '3 rows' }]);
});

test('values keep their types, and long ones are marked as cut', async (t) => {
  const trace = await new Sandbox(t).record((tp) => {
    const db = tp.category('db');
    db.instant('名前 "😀"', {
      int: -7, wide: -(2 ** 40) - 1, real: 0.1, nan: NaN, big: 2n ** 64n - 1n, low: -(2n ** 63n),
      vast: 10n ** 30n, yes: true, none: null, é: 'ü\0😀\ud800', empty: '', list: [1],
      long: '€'.repeat(1000),
    });
    const many = Array.from({ length: 40 }, (_, i) => [`${i}`.padEnd(200, 'k'), 'v'.repeat(2000)]);
    db.instant('n'.repeat(2000), Object.fromEntries(many));
  });
  const [typed, largest] = trace.all('I');
  assert.equal(typed.name, '名前 "😀"');
  assert.deepEqual(typed.args, {
    int: -7, wide: -(2 ** 40) - 1, real: 0.1, nan: 'NaN', big: '18446744073709551615',
    low: '-9223372036854775808', vast: `1${'0'.repeat(30)}`, yes: true, none: null,
    é: 'ü\0😀\ufffd', empty: '', list: '[1]', long: `${'€'.repeat(341)}…`,
  });
  assert.equal(largest.name, `${'n'.repeat(1021)}…`);
  assert.equal(Object.keys(largest.args).length, 32);
  assert.equal(largest.args[`${'0'.padEnd(125, 'k')}…`], `${'v'.repeat(1024)}…`);
  assert.equal(largest.args['…'], true);
});

test('--max-string lets up to 8K of text through', async (t) => {
  const { events } = await new Sandbox(t).record((tp) =>
    tp.category('db').instant('a', { fits: 'x'.repeat(8192), cut: 'x'.repeat(8193) }),
  ['--max-string', '16K']);
  assert.deepEqual(events[0].args, { fits: 'x'.repeat(8192), cut: `${'x'.repeat(8192)}…` });
});

test('events that share a frame get their own names, keys and values', async (t) => {
  const box = new Sandbox(t);
  const recorder = box.recorder(['--', ...box.program((tp) => {
    const below = require(process.env.RANDOM_MODULE).seeded(3), emitted = [];
    const values = [0, 2 ** 40, 0.5, '', 'text', 'x'.repeat(50), null, true];
    for (let round = 0; round < 5000; round++) {
      const name = `a${below(3)}${'z'.repeat(below(3))}a`, args = {};
      for (let left = below(4); left > 0; left--)
        args[['k', 'key', 'clé'][below(3)]] = values[below(values.length)];
      tp.category('db').instant(name, args);
      emitted.push([name, args]);
    }
    console.log(JSON.stringify(emitted));
  })], { env: { RANDOM_MODULE: require.resolve('./random.js') } });
  const { events } = await recorder.trace();
  assert.deepEqual(events.map(({ name, args = {} }) => [name, args]), JSON.parse(recorder.stdout));
});

test('a getter may emit an event, or throw', async (t) => {
  const trace = await new Sandbox(t).record((tp, assert) => {
    const db = tp.category('db');
    db.instant('same', {
      first: 1,
      get second() {
        db.instant('same', { inner: 'text' });
        return 2;
      },
      get third() {
        return assert.fail();
      },
    });
    db.instant('function', assert.fail);
    db.instant('proxy', new Proxy({}, { ownKeys: assert.fail }));
  });
  assert.deepEqual(trace.events.map((event) => event.args), [
    { inner: 'text' }, { first: 1, second: 2, third: '<unreadable>' },
    { args: '<unreadable>' }, { args: '<unreadable>' },
  ]);
});

test('no value in any position throws or spoils the trace', async (t) => {
  const trace = await new Sandbox(t).record((tp) => {
    const db = tp.category('db'), { proxy, revoke } = Proxy.revocable({}, {});
    revoke();
    const values = [undefined, null, NaN, -1n, '', Symbol(), [], Object.create(null), proxy, Date];
    const methods = ['begin', 'end', 'instant', 'counter', 'asyncBegin', 'asyncInstant', 'asyncEnd',
      'flowBegin', 'flowStep', 'flowEnd'];
    const callAll = () => values.forEach((a) => values.forEach((b) => {
      methods.forEach((method) => db[method](a, b, b));
      db.span(a, b, () => a);
      db.asyncSpan(a, b, () => a);
    }));
    callAll();
    tp.on('db', () => {});
    callAll();
  });
  assert.equal(trace.hits, 2 * 10 * 10 * 14);
});

test('workers are threads, and cluster children are followed', async (t) => {
  const trace = await new Sandbox(t).record((tp) => {
    const cluster = require('node:cluster'), threads = require('node:worker_threads');
    for (let i = 0; i < 1000; i++)
      tp.category(`thread${threads.threadId}`).instant('tick', { i });
    if (threads.isMainThread)
      [1, 2].forEach(() => new threads.Worker(__filename));
    process.channel?.unref();
    if (threads.isMainThread && cluster.isPrimary)
      cluster.fork();
  });
  const ticks = trace.all('I', 'tick');
  assert.equal(ticks.length, 6000);
  assert.equal(new Set(ticks.map((tick) => tick.pid)).size, 2);
  assert.equal(new Set(ticks.map((tick) => tick.tid)).size, 6);
  assert.equal(new Set(ticks.map((tick) => `${tick.tid} ${tick.cat}`)).size, 6);
});

test('categories past the limit get one warning, and still have listeners', async (t) => {
  const { stderr } = await new Sandbox(t).run((tp, assert) => {
    const names = [];
    tp.on('c1025', (event) => names.push(event.name));
    for (let i = 0; i < 1030; i++)
      tp.category(`c${i}`).instant(`event${i}`);
    assert.deepEqual(names, ['event1025']);
  });
  assert.deepEqual(stderr.match(/"\w+" and later[^:]*/g),
    ['"c1024" and later categories cannot be recorded, as there are over 1024 categories']);
});
