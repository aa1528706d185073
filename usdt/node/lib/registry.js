// This thread's categories and listeners.
'use strict';

const { Category } = require('./category.js');
const { compileFilter, isPrintable } = require('./filter.js');
const { Outlet } = require('./outlet.js');
const { flushHooks, refreshHooks } = require('./hooks.js');

/** @import { Listener } from './audience.js' */

const MAX_NAME = 127;

/** @type {Map<string, {category: Category, outlet: Outlet}>} */
const entries = new Map();
/** @type {Set<Listener>} */
const listeners = new Set();

/** @param {unknown} name */
function checkName(name) {
  if (typeof name !== 'string')
    throw new TypeError(`traceprobe: a category's name is a string, not ${typeof name}`);
  if (Buffer.byteLength(name) > MAX_NAME)
    throw new TypeError(`traceprobe: a category's name has at most ${MAX_NAME} bytes`);
  if (!name.split(',').every(isPrintable)) {
    throw new TypeError(`traceprobe: ${JSON.stringify(name)} is not a category's name: ` +
      'leave out control characters, and put commas only between the members of a group');
  }
}

/** @param {string} name */
function lookUp(name) {
  let entry = entries.get(name);
  if (!entry) {
    checkName(name);
    const outlet = new Outlet(name);
    outlet.chooseListeners(listeners);
    entry = { category: new Category(name, outlet), outlet };
    entries.set(name, entry);
  }
  return entry;
}

/** @type {typeof import('../index.js').category} */
function category(name) {
  return lookUp(name).category;
}

/** @type {typeof import('../index.js').list} */
function list() {
  return [...entries.keys()].sort();
}

/** @param {() => void} change */
function changeListeners(change) {
  flushHooks();
  change();
  for (const { outlet } of entries.values())
    outlet.chooseListeners(listeners);
  refreshHooks();
}

/** @type {typeof import('../index.js').on} */
function on(filter, callback) {
  const listener = { selects: compileFilter(filter), callback, hasFailed: false };
  if (typeof callback !== 'function')
    throw new TypeError(`traceprobe: a listener is a function, not ${typeof callback}`);
  changeListeners(() => listeners.add(listener));
  return () => changeListeners(() => listeners.delete(listener));
}

module.exports = { category, list, lookUp, on };
