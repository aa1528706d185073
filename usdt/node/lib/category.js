// The event API. Each method is a test of the gate and a call, small enough for V8 to inline.
'use strict';

const { types } = require('node:util');
const { enterSpan, leaveSpan, runInSpan } = require('./context.js');
const { freshId } = require('./id.js');
const {
  SCOPE, SCOPE_END, BEGIN, END, INSTANT, COUNTER,
  ASYNC_BEGIN, ASYNC_INSTANT, ASYNC_END, FLOW_BEGIN, FLOW_STEP, FLOW_END,
} = require('./kind.js');
const { failureArgs, toCount } = require('./value.js');

/** @import { Outlet } from './outlet.js' */
/** @import { Span } from './span.js' */

/** @typedef {(outlet: Outlet, name: unknown, args: unknown, fn: unknown) => any} Runner */

/** @param {unknown} fn */
const call = (fn) => (typeof fn === 'function' ? fn() : undefined);

/** @type {(span: Span | undefined, fn: any) => any} */
const callIn = (span, fn) =>
  (span !== undefined && typeof fn === 'function' ? runInSpan(span, fn) : call(fn));

/** Marks a span that measured only the start of some work. */
const NOT_AWAITED = { awaited: false };

/**
 * Whether it is a promise of any realm, but of no subclass. Calling any other `then` might do
 * anything: many a query builder runs its query.
 * @param {unknown} value
 * @returns {value is Promise<unknown>}
 */
function isPlainPromise(value) {
  const { getPrototypeOf } = Object;
  if (!types.isPromise(value) || Object.hasOwn(value, 'then'))
    return false;
  const base = getPrototypeOf(getPrototypeOf(value) ?? value);
  return base !== null && getPrototypeOf(base) === null;
}

/**
 * Watching a promise marks it as handled. The caller gets the one that follows from it, so that a
 * rejection that the program ignores is still reported.
 * @type {(promise: Promise<unknown>, end: (args?: object) => void) => Promise<unknown>}
 */
function follow(promise, end) {
  const next = promise.then((value) => {
    end();
    return value;
  }, (error) => {
    end(failureArgs(error));
    throw error;
  });
  for (const key of Object.getOwnPropertyNames(promise))
    Object.defineProperty(next, key, Object.getOwnPropertyDescriptor(promise, key) ?? {});
  return next;
}

/** @param {any} value */
function isThenable(value) {
  try {
    return (typeof value === 'object' || typeof value === 'function') && value !== null &&
      'then' in value;
  } catch {
    return false;
  }
}

/** @type {Runner} */
function runSpan(outlet, name, args, fn) {
  const span = outlet.open(SCOPE, name, 0, args);
  let result;
  try {
    result = callIn(span, fn);
  } catch (error) {
    outlet.emit(SCOPE_END, name, 0, failureArgs(error));
    throw error;
  }
  outlet.emit(SCOPE_END, name, 0, isThenable(result) ? NOT_AWAITED : undefined);
  return result;
}

/** @type {Runner} */
function runAsyncSpan(outlet, name, args, fn) {
  const id = freshId(), span = outlet.open(ASYNC_BEGIN, name, id, args);
  let result;
  try {
    result = callIn(span, fn);
  } catch (error) {
    outlet.emit(ASYNC_END, name, id, failureArgs(error));
    throw error;
  }
  if (isPlainPromise(result))
    return follow(result, (last) => outlet.emit(ASYNC_END, name, id, last));
  outlet.emit(ASYNC_END, name, id, isThenable(result) ? NOT_AWAITED : undefined);
  return result;
}

class Category {
  #outlet;
  /** @type {import('./context.js').Begun[]} */
  #begun = [];

  /**
   * @param {string} name
   * @param {Outlet} outlet
   */
  constructor(name, outlet) {
    this.name = name;
    this.#outlet = outlet;
  }

  get enabled() {
    return this.#outlet.gate[0] !== 0;
  }

  /** @type {(name: unknown, args: unknown, fn?: unknown) => any} */
  span(name, args, fn) {
    if (this.enabled)
      return runSpan(this.#outlet, name, fn === undefined ? fn : args, fn ?? args);
    return fn === undefined ? call(args) : call(fn);
  }

  /** @type {(name: unknown, args: unknown, fn?: unknown) => any} */
  asyncSpan(name, args, fn) {
    if (this.enabled)
      return runAsyncSpan(this.#outlet, name, fn === undefined ? fn : args, fn ?? args);
    return fn === undefined ? call(args) : call(fn);
  }

  /** @type {(name: unknown, args?: unknown) => void} */
  begin(name, args) {
    const span = this.enabled && this.#outlet.open(BEGIN, name, 0, args);
    if (span)
      enterSpan(this.#begun, span);
  }

  /** @type {(args?: unknown) => void} */
  end(args) {
    if (this.enabled)
      this.#outlet.emit(END, '', 0, args);
    if (this.#begun.length !== 0)
      leaveSpan(this.#begun);
  }

  /** @type {(name: unknown, args?: unknown) => void} */
  instant(name, args) {
    if (this.enabled)
      this.#outlet.mark(INSTANT, name, 0, args);
  }

  /** @type {(name: unknown, value: unknown) => void} */
  counter(name, value) {
    if (this.enabled)
      this.#outlet.emit(COUNTER, name, 0, { value: toCount(value) });
  }

  /** @type {(name: unknown, id: unknown, args?: unknown) => void} */
  asyncBegin(name, id, args) {
    if (this.enabled)
      this.#outlet.open(ASYNC_BEGIN, name, id, args);
  }

  /** @type {(name: unknown, id: unknown, args?: unknown) => void} */
  asyncInstant(name, id, args) {
    if (this.enabled)
      this.#outlet.mark(ASYNC_INSTANT, name, id, args);
  }

  /** @type {(name: unknown, id: unknown, args?: unknown) => void} */
  asyncEnd(name, id, args) {
    if (this.enabled)
      this.#outlet.emit(ASYNC_END, name, id, args);
  }

  /** @type {(name: unknown, id: unknown) => void} */
  flowBegin(name, id) {
    if (this.enabled)
      this.#outlet.mark(FLOW_BEGIN, name, id);
  }

  /** @type {(name: unknown, id: unknown) => void} */
  flowStep(name, id) {
    if (this.enabled)
      this.#outlet.mark(FLOW_STEP, name, id);
  }

  /** @type {(name: unknown, id: unknown) => void} */
  flowEnd(name, id) {
    if (this.enabled)
      this.#outlet.mark(FLOW_END, name, id);
  }
}

module.exports = { Category };
