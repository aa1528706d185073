// Gives a worker's name to its thread, where the trace finds it. Node does so itself from 24 on.
'use strict';

const threads = require('node:worker_threads');
const { failure, nameThread } = require('./addon.js');

const NAME = 'traceprobe.workerName';

/** Before Node 22.20 a worker cannot ask for its name, so it is handed down as it is made. */
function handNamesDown() {
  /** @type {any} */ (threads).Worker = new Proxy(threads.Worker, {
    construct(Worker, args, newTarget) {
      threads.setEnvironmentData(NAME, typeof args[1]?.name === 'string' && args[1].name.trim());
      try {
        return Reflect.construct(Worker, args, newTarget);
      } finally {
        threads.setEnvironmentData(NAME, /** @type {any} */ (undefined));
      }
    },
  });
  require('node:module').syncBuiltinESMExports();
}

const name = 'threadName' in threads ? threads.threadName : threads.getEnvironmentData(NAME);

if (name && !threads.isMainThread)
  nameThread(String(name));
if (!('threadName' in threads) && !failure)
  handNamesDown();
