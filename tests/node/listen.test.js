// All of this works without privileges.
'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { setTimeout: sleep } = require('node:timers/promises');
const tp = require('../../usdt/node');
const { Sandbox } = require('./harness.js');
const { seeded } = require('./random.js');

const db = tp.category('db');

function listen(t, filter = 'db') {
  const events = [];
  t.after(tp.on(filter, (event) => events.push(event)));
  return events;
}

const fail = () => {
  throw new Error('from the test');
};

test('a name gives one category, which is listed', () => {
  assert.equal(tp.category('db'), db);
  assert.deepEqual(tp.list(), ['db']);
});

test('wrong types throw when a category, a listener or a log is made', () => {
  for (const name of [undefined, 5, Symbol(), '', 'a,', '\ud800', 'a\n', 'é'.repeat(64)])
    assert.throws(() => tp.category(name), TypeError);
  assert.throws(() => tp.on('db'), TypeError);
  assert.throws(() => tp.on(() => {}), TypeError);
  assert.throws(() => tp.debuglog(), TypeError);
});

test('a category is enabled just while a listener selects it', () => {
  const first = tp.on('d*,-db.pool', () => {}), second = tp.on('db', () => {});
  second();
  second();
  const enabled = () => ['db', 'db.later', 'db.pool'].map((name) => tp.category(name).enabled);
  assert.deepEqual(enabled(), [true, true, false]);
  first();
  assert.deepEqual(enabled(), [false, false, false]);
});

test('a disabled category runs the function and not the arguments', () => {
  let calls = 0;
  const args = () => ({ calls: ++calls });
  db.instant('a', args);
  assert.equal(db.span('a', args, () => 1) + db.asyncSpan('a', () => 2), 3);
  assert.equal(calls, 0);
});

test('a listener gets each kind of event, and spans whole', (t) => {
  const events = listen(t);
  db.span('outer', { a: 1 }, () => {
    db.begin('inner', () => ({ b: 2n }));
    db.counter('size', 3);
    db.end({ c: null });
  });
  db.asyncBegin('job', 4, { d: true });
  db.asyncInstant('step', 4);
  db.asyncEnd('job', 4n, { e: 'x' });
  db.flowBegin('hop', 5);
  db.flowStep('hop', 5);
  db.flowEnd('hop', 5);
  assert.deepEqual(events.map(({ kind, name, id, args }) => [kind, name, id, args]), [
    ['counter', 'size', undefined, { value: 3 }],
    ['span', 'inner', undefined, { b: 2n, c: null }],
    ['span', 'outer', undefined, { a: 1 }],
    ['async_instant', 'step', 4, {}],
    ['async_span', 'job', 4, { d: true, e: 'x' }],
    ['flow_begin', 'hop', 5, {}],
    ['flow_step', 'hop', 5, {}],
    ['flow_end', 'hop', 5, {}],
  ]);
  assert.ok(events[2].duration > events[1].duration && events[1].duration > 0);
});

test('spans that are never ended do not pile up', (t) => {
  const events = listen(t);
  for (let id = 0; id <= 65536; id++)
    db.asyncBegin('leak', id);
  assert.equal(events.length, 32768);
  assert.deepEqual([events[0].id, events[0].args], [0, { unfinished: true }]);
});

test('results and exceptions pass through, and still end the span', async (t) => {
  const events = listen(t), result = {}, error = new Error();
  const raise = () => {
    throw error;
  };
  assert.equal(db.span('a', () => result), result);
  assert.equal(db.asyncSpan('b', () => result), result);
  assert.throws(() => db.span('c', raise), (thrown) => thrown === error);
  assert.throws(() => db.asyncSpan('d', raise), (thrown) => thrown === error);
  await assert.rejects(db.asyncSpan('e', async () => raise()), (thrown) => thrown === error);
  const pending = db.asyncSpan('f', () => Object.assign(sleep(20, result), { child: 1 }));
  assert.equal(pending.child, 1);
  assert.equal(events.length, 5);
  assert.equal(await pending, result);
  assert.equal(events.map((event) => event.name).join(''), 'abcdef');
});

test('a lazy thenable is returned without being started', (t) => {
  const events = listen(t);
  class Query extends Promise {
    then = fail;
  }
  for (const query of [{ then: fail }, new Query(() => {})])
    assert.equal(db.asyncSpan('query', () => query), query);
  assert.deepEqual(events.map((event) => event.args), [{ awaited: false }, { awaited: false }]);
});

test('a rejection that the program ignores still ends it', async (t) => {
  const box = new Sandbox(t);
  const program = box.start(box.program((tp) => {
    tp.on('db', () => {});
    tp.category('db').asyncSpan('query', () => Promise.reject(new Error('ignored')));
  }));
  assert.equal(await program.status, 1);
  assert.match(program.stderr, /Error: ignored/);
});

test('a listener that throws, rejects or emits harms nobody', async (t) => {
  const { stderr } = await new Sandbox(t).run((tp, assert) => {
    const db = tp.category('db'), names = [];
    tp.on('db', () => assert.fail('at once'));
    tp.on('db', async () => assert.fail('later'));
    tp.on('db', (event) => db.instant(`${names.push(event.name)}`));
    db.instant('a', async () => assert.fail('arguments'));
    db.instant('b');
    assert.deepEqual(names, ['a', 'b']);
  });
  assert.deepEqual(stderr.match(/(?<=listener threw .*"message":")[^"]*/g), ['at once', 'later']);
});

test('other values become JSON text, however large or cyclic', (t) => {
  const events = listen(t), cycle = { n: 1n };
  cycle.self = cycle;
  db.instant('a', {
    cycle, date: new Date(0), map: new Map([[1, new Set([2])]]), bytes: Buffer.from([1, 2]),
    error: new RangeError('no'), inner: { toJSON: fail }, nothing: undefined,
    get getter() {
      return fail();
    },
    huge: new Array(2 ** 32 - 1),
  });
  assert.deepEqual(events[0].args, {
    cycle: '{"n":"1","self":"<circular>"}', date: '"1970-01-01T00:00:00.000Z"', map: '[[1,[2]]]',
    bytes: '[1,2]', error: '{"name":"RangeError","message":"no"}', inner: '"<unreadable>"',
    nothing: null, getter: '<unreadable>', huge: `${`[${'null,'.repeat(205)}`.slice(0, 1024)}…`,
  });
});

test('the JSON text is that of JSON.stringify, up to where it is cut', (t) => {
  const events = listen(t), below = seeded(2);
  const leaves = [null, true, -1.5, NaN, '', 'a"\\\n', '😀', 'x'.repeat(300)];
  const items = (depth) => Array.from({ length: below(5) }, () => make(depth + 1));
  const make = (depth) => [
    () => leaves[below(leaves.length)], () => items(depth), () => ({ ...items(depth) }),
  ][depth > 4 ? 0 : below(3)]();
  for (let round = 0; round < 2000; round++) {
    const value = items(0), text = JSON.stringify(value);
    db.instant('a', { value });
    assert.equal(events.pop().args.value, text.length > 1024 ? `${text.slice(0, 1024)}…` : text);
  }
});

test('debuglog formats only for a reader, and prints as Node does', async (t) => {
  const { stderr, pid } = await new Sandbox(t).run((tp, assert) => {
    const log = tp.debuglog('app:db'), events = [];
    let formatted = 0;
    const costly = { toString: () => `#${++formatted}` };
    log('unseen %s', costly);
    assert.deepEqual([formatted, log.enabled], [0, false]);
    tp.on('debug', ({ category, name, args }) => events.push([category, name, args]));
    log('seen %s', costly);
    assert.deepEqual(events, [['debug.app_db', 'seen %s', { message: 'seen #1' }]]);
    tp.debuglog('shown')('%d rows', 3, { a: 1 });
  }, [], { env: { NODE_DEBUG: 'sho*' } });
  assert.equal(stderr, `SHOWN ${pid}: 3 rows { a: 1 }\n`);
});
