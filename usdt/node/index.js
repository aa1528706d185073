'use strict';

const { currentSpan } = require('./lib/context.js');
const { debuglog } = require('./lib/debuglog.js');
const { category, list, on } = require('./lib/registry.js');
const { childOf } = require('./lib/span.js');
require('./lib/worker.js');

/** @type {typeof import('./index.js').traceparent} */
function traceparent() {
  return (currentSpan() ?? childOf()).traceparent();
}

/** @type {typeof import('./index.js').record} */
function record(options) {
  // Few programs get here, and child_process takes milliseconds to load.
  return require('./lib/record.js').record(options);
}

module.exports = { category, debuglog, list, on, record, traceparent };
