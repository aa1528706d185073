// util.debuglog, whose lines are also events.
'use strict';

const util = require('node:util');
const { category } = require('./registry.js');

/** @import { DebugLogger } from '../index.js' */

/** @type {typeof import('../index.js').debuglog} */
function debuglog(section, onFirstCall) {
  if (typeof section !== 'string')
    throw new TypeError(`traceprobe: a debuglog's section is a string, not ${typeof section}`);
  const lines = category(`debug.${section.replace(/[^\w.-]/g, '_')}`);
  const print = util.debuglog(section);
  const prints = print.enabled;
  let pending = typeof onFirstCall === 'function' ? onFirstCall : undefined;

  /** @param {[string, ...unknown[]]} args */
  function write(...args) {
    lines.instant(typeof args[0] === 'string' ? args[0] : 'log',
      () => ({ message: util.format(...args) }));
    if (prints)
      print(...args);
  }

  const log = /** @type {DebugLogger} */ ((/** @type {[string]} */ ...args) => {
    if (pending) {
      const callback = pending;
      pending = undefined;
      callback(log);
    }
    if (prints || lines.enabled)
      write(...args);
  });
  return Object.defineProperty(log, 'enabled',
    { get: () => prints || lines.enabled, enumerable: true });
}

module.exports = { debuglog };
