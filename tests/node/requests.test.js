// Parents, trace ids and the traceparent header.
'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { compileHosts } = require('../../usdt/node/lib/node/propagate.js');
const { parseTraceparent } = require('../../usdt/node/lib/span.js');
const { REGISTER, Sandbox, needs } = require('./harness.js');
const { seeded } = require('./random.js');

const OTEL = needs('@opentelemetry');
const TRACE = '0af7651916cd43dd8448eb211c80319c', CALLER = 'b7ad6b7169203331';
const HEADER = `00-${TRACE}-${CALLER}-01`;

/** Each row's name after those of its ancestors, all of which must be of its trace. */
function pathsOf(rows) {
  const byId = new Map(rows.filter((row) => row.span_id).map((row) => [row.span_id, row]));
  const pathOf = (row) => {
    const parent = byId.get(row.parent_id);
    assert.equal(row.trace_id, (parent ?? row).trace_id);
    return parent ? `${pathOf(parent)} > ${row.name}` : `${row.parent_id && '? > '}${row.name}`;
  };
  return rows.map(pathOf).sort();
}

test('parents follow await, timers, callbacks and emitters', async (t) => {
  const { rows } = await new Sandbox(t).rows((tp) => {
    const app = tp.category('app'), db = tp.category('db');
    const serve = (n) => app.asyncSpan(`request${n}`, async () => {
      const emitter = new (require('node:events'))();
      emitter.on('done', () => db.span(`event${n}`, () => db.instant(`point${n}`)));
      await require('node:timers/promises').setTimeout(8 - n);
      db.span(`sync${n}`, () => setTimeout(() => db.span(`timer${n}`, () => {}), 20));
      await new Promise((resolve) => require('node:fs').stat('.', () => {
        db.asyncBegin(`callback${n}`, n);
        resolve(emitter.emit('done'));
      }));
      db.asyncEnd(`callback${n}`, n);
    });
    [1, 2, 3, 4].forEach(serve);
  });
  assert.deepEqual(pathsOf(rows), [1, 2, 3, 4].flatMap((n) =>
    ['', ' > event#', ' > event# > point#', ' > sync#', ' > sync# > timer#', ' > callback#']
      .map((path) => `request#${path}`.replaceAll('#', n))).sort());
  assert.equal(new Set(rows.map((row) => row.trace_id)).size, 4);
});

test('begin and end make a parent, in whatever order categories end', async (t) => {
  const { rows } = await new Sandbox(t).rows((tp) => {
    const a = tp.category('a'), b = tp.category('b');
    a.asyncSpan('request', async () => {
      a.begin('first');
      setImmediate(() => a.instant('later'));
      b.begin('second');
      a.end();
      a.instant('inside');
      b.end();
      a.instant('after');
    });
  });
  assert.deepEqual(pathsOf(rows), ['request', 'request > after', 'request > first',
    'request > first > later', 'request > first > second', 'request > first > second > inside']);
});

test('a traceparent argument names the parent, and tp.traceparent() the span',
  async (t) => {
    const { rows, stdout } = await new Sandbox(t).rows((tp) => {
      const app = tp.category('app'), fresh = tp.traceparent();
      app.span('consume', { traceparent: process.env.HEADER }, () =>
        app.span('work', () => console.log(tp.traceparent(), fresh)));
      app.span('call', { traceparent_out: fresh }, () => {});
    }, [], { HEADER });
    const [work, consume, call] = rows;
    assert.deepEqual([consume.trace_id, consume.parent_id], [TRACE, CALLER]);
    assert.equal(stdout, `00-${TRACE}-${work.span_id}-01 00-${call.trace_id}-${call.span_id}-01\n`);
  });

test('a header is taken or refused by the rules of the W3C', () => {
  for (const good of [HEADER, ` ${HEADER}\t`, `cc${HEADER.slice(2)}-more`])
    assert.equal(parseTraceparent(good).traceparent(), HEADER);
  for (const bad of [undefined, '', `${HEADER}-more`, `${HEADER}\n`, `ff${HEADER.slice(2)}`,
    HEADER.toUpperCase(), `${HEADER}, ${HEADER}`, `cc${HEADER.slice(2)}0`,
    HEADER.replace(TRACE, '0'.repeat(32)), HEADER.replace(CALLER, '0'.repeat(16))])
    assert.equal(parseTraceparent(bad), undefined, bad);
  const below = seeded(4), hex = (n) => Array.from({ length: n }, () => '07f8'[below(4)]).join('');
  for (let round = 0; round < 2000; round++) {
    const header = `00-${hex(32)}-${hex(16)}-0${below(4)}`, at = below(header.length);
    assert.equal(parseTraceparent(header).traceparent(), header);
    assert.equal(parseTraceparent(header.slice(0, at) + header.slice(at + 1)), undefined);
  }
});

test('only loopback gets a header, unless hosts are named', () => {
  const hosts = ['localhost', '127.0.0.2', '[::1]', '127.example', 'DB.internal.', 'a.internal.b'];
  assert.deepEqual(hosts.filter(compileHosts(undefined)), hosts.slice(0, 3));
  assert.deepEqual(hosts.filter(compileHosts(' *.Internal, ::1')), ['[::1]', 'DB.internal.']);
  assert.deepEqual(hosts.filter(compileHosts('')), []);
});

/** Calls itself in each way, and prints what each inner request was sent. */
async function relay(tp) {
  const http = require('node:http'), { once } = require('node:events');
  const agent = new http.Agent({ keepAlive: true, maxSockets: 1 }), app = tp.category('app');
  const get = (path, headers) => new Promise((resolve) =>
    http.get(base + path, { agent, headers }, (reply) =>
      reply.resume().on('end', () => app.span(`got ${path}`, resolve))));
  const server = http.createServer((request, response) => {
    if (request.url !== '/') {
      const { traceparent = '-', tracestate = '-' } = request.headers;
      console.log(request.url, traceparent, tracestate);
      return response.end();
    }
    response.flushHeaders();
    request.resume().on('end', () => app.asyncSpan('body', () => Promise.all([
      get('/object'), get('/list', ['Host', 'a']), get('/own', { TraceParent: 'mine' }),
      fetch(`${base}/fetch`), fetch(`${base}/own`, { headers: { traceparent: 'mine' } }),
    ])).then(() => response.end()));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const base = `http://127.0.0.1:${server.address().port}`;
  const socket = require('node:net').connect(server.address().port, '127.0.0.1');
  socket.write('POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 1\r\nConnection: close\r\n' +
    `traceparent: ${process.env.HEADER}\r\ntracestate: a=1\r\n\r\n`);
  socket.once('data', () => socket.write('x')).on('close', () => process.exit());
}

test('a traceparent is taken up, and sent by http and fetch', async (t) => {
  const { rows, stdout } = await new Sandbox(t).rows(relay, REGISTER, { HEADER }, 'app,node.http');
  assert.deepEqual(pathsOf(rows.filter((row) => row.trace_id === TRACE)), ['', ...['',
    ' > client', ' > client', ' > client', ' > client > server', ' > client > server',
    ' > fetch', ' > fetch', ' > fetch > server', ' > got /list', ' > got /object', ' > got /own',
  ].map((path) => ` > body${path}`)].map((path) => `? > server${path}`).sort());
  assert.deepEqual(stdout.replace(/-\w{16}-/g, '-ID-').trim().split('\n').sort(), [
    ...['/fetch', '/list', '/object'].map((path) => `${path} 00-${TRACE}-ID-01 a=1`),
    '/own mine -', '/own mine -',
  ]);
});

test('no header goes to other hosts, or while nothing records', async (t) => {
  const box = new Sandbox(t), env = { HEADER, TRACEPROBE_PROPAGATE: '*.internal' };
  for (const { stdout } of [await box.rows(relay, REGISTER, env), await box.run(relay, REGISTER)]) {
    assert.deepEqual(stdout.trim().split('\n').sort(),
      ['/fetch - -', '/list - -', '/object - -', '/own mine -', '/own mine -']);
  }
});

test('the context is followed only while a session records', async (t) => {
  const box = new Sandbox(t), node = await box.puppet();
  await node.ask(`void (globalThis.inSpan = () => tp.category('db').span('a', () =>
    tp.traceparent() === tp.traceparent()))`);
  assert.equal(await node.ask('inSpan()'), false);
  const recorder = await box.attach(node);
  assert.equal(await node.ask('inSpan()'), true);
  await node.ask('void tp.category("db").span("b", () => globalThis.resource = ' +
    'new (require("async_hooks").AsyncResource)("kept"))');
  const isFollowed = () =>
    node.ask('resource.runInAsyncScope(() => tp.traceparent() === tp.traceparent())');
  assert.equal(await isFollowed(), true);
  await recorder.stop();
  while (await isFollowed())
    await require('node:timers/promises').setTimeout(20);
});

test('a span that throws, rejects or returns a promise is marked', async (t) => {
  const { rows } = await new Sandbox(t).rows(async (tp, assert) => {
    const app = tp.category('app');
    assert.throws(() => app.span('throws', () => JSON.parse()));
    await assert.rejects(app.asyncSpan('rejects', () => Promise.reject(0)));
    await app.span('starts', async () => {});
  });
  assert.deepEqual(rows.map(({ name, error }) => [name, error]),
    [['throws', true], ['rejects', true], ['starts', false]]);
  assert.match(rows[0].args.error, /^SyntaxError: /);
  assert.equal(rows[2].args.awaited, 'false');
});

test('a named worker shows its name', async (t) => {
  const { rows } = await new Sandbox(t).rows((tp) => {
    const { Worker, isMainThread } = require('node:worker_threads');
    if (isMainThread)
      ['resizer', 'é'.repeat(9)].forEach((name) => new Worker(__filename, { name }));
    else
      tp.category('app').instant('work');
  });
  assert.deepEqual(rows.map((row) => row.thread).sort(), ['resizer', 'é'.repeat(7)]);
});

async function printRoutes(tp) {
  tp.on('node.http', ({ name, args: { url, route, status, error } }) =>
    name === 'server' && console.log(url, route ?? '-', status, error ?? '-'));
  const framework = require(process.env.FRAMEWORK), app = framework();
  const answer = (request, response) => response.send(request.params.id);
  const fail = () => JSON.parse();
  let server;
  app.get('/items/:id', answer);
  if (framework.Router) {
    app.use('/orgs/:org', framework.Router().get('/users/:id', fail));
    await new Promise((resolve) => (server = app.listen(0, '127.0.0.1', resolve)));
  } else {
    app.register(async (orgs) => void orgs.get('/users/:id', fail), { prefix: '/orgs/:org' });
    await app.listen({ host: '127.0.0.1', port: 0 });
    ({ server } = app);
  }
  for (const path of ['/items/7?secret=1', '/orgs/orgs/users/a%20b', '/none'])
    await (await fetch(`http://127.0.0.1:${server.address().port}${path}`)).text();
  server.close();
}

for (const name of ['express', 'express4', 'fastify']) {
  test(`the routes of ${name} are templates, and a query can be left out`, needs(name),
    async (t) => {
      const env = { FRAMEWORK: name, TRACEPROBE_HTTP_QUERY: '0' };
      const { stdout } = await new Sandbox(t).run(printRoutes, REGISTER, { env });
      assert.equal(stdout, '/items/7 /items/:id 200 -\n' +
        '/orgs/orgs/users/a%20b /orgs/:org/users/:id 500 HTTP 500\n/none - 404 -\n');
    });
}

test('OpenTelemetry\'s spans keep their ids, last names and times', OTEL, async (t) => {
  const { rows, stdout } = await new Sandbox(t).rows(async (tp) => {
    const { NodeTracerProvider } = require('@opentelemetry/sdk-trace-node');
    const { HttpInstrumentation } = require('@opentelemetry/instrumentation-http');
    const { TraceprobeSpanProcessor } = require('traceprobe/otel');
    const provider = new NodeTracerProvider({ spanProcessors: [new TraceprobeSpanProcessor()] });
    provider.register();
    new HttpInstrumentation().setTracerProvider(provider);
    const http = require('node:http'), { once } = require('node:events');
    const server = http.createServer((request, response) => {
      provider.getTracer('test').startActiveSpan('draft', { attributes: { n: 1 } }, (span) => {
        tp.category('app').span('ours', () => span.addEvent('note'));
        span.updateName('renamed').setStatus({ code: 2, message: 'no' }).end();
        console.log(span.spanContext().traceId, span.spanContext().spanId);
      });
      response.end();
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    http.get({ host: '127.0.0.1', port: server.address().port, agent: false },
      (reply) => reply.resume().on('end', () => server.close()));
  });
  assert.deepEqual(pathsOf(rows), ['GET', 'GET > GET', 'GET > GET > renamed',
    'GET > GET > renamed > note', 'GET > GET > renamed > ours']);
  const [renamed, ours] = ['renamed', 'ours'].map((name) => rows.find((row) => row.name === name));
  assert.equal(stdout, `${renamed.trace_id} ${renamed.span_id}\n`);
  assert.deepEqual([renamed.error, renamed.args], [true, { error: 'no', n: '1' }]);
  assert.ok(renamed.time_ns < ours.time_ns && ours.time_ns < renamed.time_ns + renamed.duration_ns);
});
