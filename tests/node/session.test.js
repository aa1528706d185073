// Sessions on a running Node, from outside and from inside.
'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { CLI, Sandbox, readTrace } = require('./harness.js');

const names = (trace) => trace.all('I').filter(({ cat }) => cat !== 'traceprobe')
  .map(({ cat, name }) => `${cat} ${name}`);

test('list -p shows the categories made so far', async (t) => {
  const box = new Sandbox(t), node = await box.puppet();
  await node.ask('["db", "http.tls"].forEach((name) => tp.category(name))');
  const { stdout } = await box.start([CLI, 'list', '--json', '-p', `${node.pid}`]).succeed();
  const ours = JSON.parse(stdout).filter((site) => site.object.endsWith('traceprobe.node'));
  assert.deepEqual(ours.map((site) => site.category).sort(), ['db', 'http.tls']);
});

test('sessions are independent, and see a new category\'s first event', async (t) => {
  const box = new Sandbox(t), node = await box.puppet();
  await node.ask('tp.category("db").instant("before")');
  const first = await box.attach(node, '-c', 'db*,-db.pool');
  const second = await box.attach(node, '-c', 'db.pool,http');
  await node.ask('["db", "db.new", "db.pool", "http"].forEach((c) => tp.category(c).instant("a"))');
  assert.deepEqual(names(await first.stop()), ['db a', 'db.new a']);
  await node.ask('["db", "http"].forEach((name) => tp.category(name).instant("b"))');
  assert.deepEqual(names(await second.stop()), ['db.pool a', 'http a', 'http b']);
});

test('a spinning loop sees a session come, and then die', async (t) => {
  const box = new Sandbox(t);
  const node = box.start(box.program((tp) => {
    const db = tp.category('db'), say = (line) => require('node:fs').writeSync(1, `${line}\n`);
    say('off');
    while (!db.enabled);
    say('on');
    while (db.enabled);
  }));
  await node.line();
  const recorder = await box.attach(node);
  assert.equal(await node.line(), 'on');
  recorder.child.kill('SIGKILL');
  await node.succeed();
});

test('record() starts, changes and stops a recording', async (t) => {
  const box = new Sandbox(t);
  await box.run(async (tp, assert) => {
    const emit = (name) => ['a', 'b', 'c'].forEach((each) => tp.category(each).instant(name));
    const recording = await tp.record({ categories: ['a'], output: 'my trace.json' });
    emit('start');
    const token = await recording.add('-a,-c');
    assert.deepEqual(recording.categories(), ['a', '-a', '-c']);
    emit('add');
    await recording.pause();
    emit('pause');
    await Promise.all([recording.resume(), recording.remove(token), recording.set('c')]);
    emit('set');
    await assert.rejects(recording.remove(token), /token/);
    assert.deepEqual(await recording.stop(), { output: 'my trace.json', events: 4, lost: 0 });
    assert.equal(tp.category('c').enabled, false);
    await assert.rejects(recording.pause(), /has been stopped/);
    console.log('done');
  }).then(({ stdout }) => assert.equal(stdout, 'done\n'));
  assert.deepEqual(names(readTrace(box.path('my trace.json'))),
    ['a start', 'a add', 'b add', 'c set']);
});

test('a recording lets the process exit, and is then completed', async (t) => {
  const { stdout } = await new Sandbox(t).run(async (tp) => {
    await tp.record({ output: '-' });
    tp.category('db').instant('last');
  });
  assert.equal(JSON.parse(stdout).traceEvents.filter((event) => event.name === 'last').length, 1);
});

test('record() says what is wrong or missing', async (t) => {
  await new Sandbox(t).run(async (tp, assert) => {
    for (const options of ['db', { output: 1 }, { categories: 'a b' }, { category: 'db' }])
      await assert.rejects(tp.record(options), TypeError);
    await assert.rejects(tp.record({ args: ['--sample', 'x'] }), /^TypeError: .*--sample/);
    process.env.TRACEPROBE = './absent';
    await assert.rejects(tp.record(), /cannot run ".\/absent".*install the traceprobe command/);
  });
});

const DROP = process.getuid() === 0 ? ['setpriv', '--bounding-set=-all', '--inh-caps=-all'] : [];

test('record() needs no privileges, and names those that BPF needs', async (t) => {
  const box = new Sandbox(t);
  await box.start([...DROP, ...box.program(async (tp, assert) => {
    await assert.rejects(tp.record({ args: ['--engine', 'bpf'] }), /CAP_BPF|root|sudo/);
    const recording = await tp.record({ output: 'trace.json' });
    tp.category('db').instant('a');
    await recording.stop();
  })]).succeed();
  assert.deepEqual(names(readTrace(box.path('trace.json'))), ['db a']);
});

test('record -p needs no privileges, as the package has brought the agent', async (t) => {
  const box = new Sandbox(t), node = await box.puppet();
  await node.ask('tp.category("db").instant("before")');
  const recorder = await box.attach(node, '--engine', 'agent');
  await node.ask('["db", "new"].forEach((name) => tp.category(name).instant("a"))');
  assert.deepEqual(names(await recorder.stop()), ['db a', 'new a']);
});
