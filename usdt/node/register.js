// node -r traceprobe/register app.js: adds Node's own events.
'use strict';

const { subscribe } = require('node:diagnostics_channel');
const { addHook, flushHooks, refreshHooks } = require('./lib/hooks.js');
const { traceAsyncResources } = require('./lib/node/async_hooks.js');
const { traceEventLoop } = require('./lib/node/eventloop.js');
const { traceHttp } = require('./lib/node/http.js');
const { traceGc, traceUserTiming } = require('./lib/node/performance.js');
const { lookUp } = require('./lib/registry.js');
const { POLL_MS, startTimer } = require('./lib/timer.js');
require('./lib/worker.js');

addHook(lookUp('node.async_hooks').outlet, traceAsyncResources);
addHook(lookUp('node.eventloop').outlet, traceEventLoop);
addHook(lookUp('node.gc').outlet, traceGc);
addHook(lookUp('node.http').outlet, traceHttp);
addHook(lookUp('node.perf.usertiming').outlet, traceUserTiming);

startTimer(refreshHooks, POLL_MS);
// Also at each new connection, so that a client started after the session misses no request.
subscribe('net.server.socket', refreshHooks);
refreshHooks();
process.on('exit', flushHooks);
