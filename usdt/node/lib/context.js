// The current span, which follows await, timers and callbacks. Before Node 24 that takes a hook on
// every promise, so it begins with the first recorded span and ends when nothing is recorded.
'use strict';

const { AsyncLocalStorage } = require('node:async_hooks');
const addon = require('./addon.js');
const { POLL_MS, startTimer } = require('./timer.js');

/** @import { Span } from './span.js' */
/** @typedef {{span: Span, outer: Span | undefined}} Begun */

/** Of one category's `begin`s that have no `end` yet. Beyond it, the older half is forgotten. */
const MAX_BEGUN = 4096;

/** @type {AsyncLocalStorage<Span | undefined> | undefined} */
let storage;
/** @type {(() => Span | undefined) | undefined} */
let currentOfOtherTracer;
/** @type {WeakMap<Span, Span | undefined>} spans ended before one inside them, and their outers */
const endedEarly = new WeakMap();

function startFollowing() {
  if (storage)
    return storage;
  const semaphores = new Uint16Array(addon.semaphores);
  const stop = startTimer(() => {
    if (semaphores.some(Boolean))
      return;
    storage?.disable();
    storage = undefined;
    stop();
  }, POLL_MS);
  return storage = new AsyncLocalStorage();
}

/** @param {() => Span | undefined} currentOfOther */
function innerOfBoth(currentOfOther) {
  const own = storage?.getStore(), other = currentOfOther();
  return other && (!own || other.serial > own.serial) ? other : own;
}

/** @returns {Span | undefined} */
function currentSpan() {
  return currentOfOtherTracer ? innerOfBoth(currentOfOtherTracer) : storage?.getStore();
}

/** @param {() => Span | undefined} current */
function followOtherTracer(current) {
  currentOfOtherTracer = current;
}

/** @type {<T>(span: Span, fn: () => T) => T} */
function runInSpan(span, fn) {
  return startFollowing().run(span, fn);
}

/**
 * The same for a span that began earlier, whose recording may be over.
 * @type {<T>(span: Span, fn: () => T) => T}
 */
function resumeSpan(span, fn) {
  return storage ? storage.run(span, fn) : fn();
}

/** @type {(begun: Begun[], span: Span) => void} */
function enterSpan(begun, span) {
  const store = startFollowing();
  if (begun.push({ span, outer: store.getStore() }) > MAX_BEGUN)
    begun.splice(0, MAX_BEGUN / 2);
  store.enterWith(span);
}

/**
 * Spans of different categories need not end in order.
 * @param {Begun[]} begun
 */
function leaveSpan(begun) {
  const innermost = begun.pop();
  if (!innermost || !storage)
    return;
  let { outer } = innermost;
  while (outer && endedEarly.has(outer))
    outer = endedEarly.get(outer);
  if (storage.getStore() === innermost.span)
    storage.enterWith(outer);
  else
    endedEarly.set(innermost.span, outer);
}

module.exports = {
  currentSpan, enterSpan, followOtherTracer, leaveSpan, resumeSpan, runInSpan, startFollowing,
};
