// The listeners of one category. They get whole spans, so begins are held here until their ends.
'use strict';

const { performance } = require('node:perf_hooks');
const { types } = require('node:util');
const kinds = require('./kind.js');
const { toValue } = require('./value.js');

/** @import { TraceEvent } from '../index.js' */
/** @import { Timing } from './encode.js' */
/**
 * @typedef {object} Listener
 * @property {(category: string) => boolean} selects
 * @property {(event: TraceEvent) => unknown} callback
 * @property {boolean} hasFailed
 */

/** Of each sort of span. Beyond it, the older half is delivered as unfinished. */
const MAX_OPEN = 65536;

/** @type {Record<number, TraceEvent['kind']>} */
const KIND_NAMES = {
  [kinds.SCOPE]: 'span',
  [kinds.BEGIN]: 'span',
  [kinds.INSTANT]: 'instant',
  [kinds.COUNTER]: 'counter',
  [kinds.ASYNC_BEGIN]: 'async_span',
  [kinds.ASYNC_INSTANT]: 'async_instant',
  [kinds.FLOW_BEGIN]: 'flow_begin',
  [kinds.FLOW_STEP]: 'flow_step',
  [kinds.FLOW_END]: 'flow_end',
};

/** What a listener emits is kept from listeners, or one that logs would never return. */
let delivering = false;

/** @type {(listener: Listener, error: unknown) => void} */
function reportFailure(listener, error) {
  if (!listener.hasFailed)
    process.emitWarning(`a listener threw ${toValue(error)}`, 'TraceprobeWarning');
  listener.hasFailed = true;
}

class Audience {
  /** @type {TraceEvent[]} */
  #scopes = [];
  /** @type {TraceEvent[]} */
  #begun = [];
  /** @type {Map<string, TraceEvent>} */
  #async = new Map();

  /**
   * @param {string} category
   * @param {Listener[]} listeners
   */
  constructor(category, listeners) {
    this.category = category;
    this.listeners = listeners;
  }

  /**
   * @param {number} kind
   * @param {string} name
   * @param {number | bigint} id
   * @param {TraceEvent['args']} args
   * @param {Timing | undefined} timing
   */
  take(kind, name, id, args, timing) {
    if (delivering)
      return;
    if (kind === kinds.SCOPE_END)
      return this.#close(this.#scopes.pop(), args);
    if (kind === kinds.END)
      return this.#close(this.#begun.pop(), args);
    if (kind === kinds.ASYNC_END)
      return this.#closeAsync(`${id} ${name}`, args);

    const { startTime, duration } = timing ?? { startTime: performance.now(), duration: 0 };
    /** @type {TraceEvent} */
    const event =
      { kind: KIND_NAMES[kind], category: this.category, name, startTime, duration, args };
    if (kind >= kinds.ASYNC_BEGIN)
      event.id = id;
    if (kind === kinds.SCOPE)
      this.#scopes.push(event);
    else if (kind === kinds.BEGIN)
      this.#begin(event);
    else if (kind === kinds.ASYNC_BEGIN && !timing)
      this.#beginAsync(`${id} ${name}`, event);
    else
      this.#deliver(event);
  }

  /** @param {TraceEvent} event */
  #begin(event) {
    if (this.#begun.push(event) <= MAX_OPEN)
      return;
    for (const old of this.#begun.splice(0, MAX_OPEN / 2))
      this.#close(old, { unfinished: true });
  }

  /** @type {(key: string, event: TraceEvent) => void} */
  #beginAsync(key, event) {
    this.#closeAsync(key, { unfinished: true });
    if (this.#async.set(key, event).size <= MAX_OPEN)
      return;
    for (const old of [...this.#async.keys()].slice(0, MAX_OPEN / 2))
      this.#closeAsync(old, { unfinished: true });
  }

  /** @type {(key: string, args: TraceEvent['args']) => void} */
  #closeAsync(key, args) {
    const event = this.#async.get(key);
    this.#async.delete(key);
    this.#close(event, args);
  }

  /** @type {(event: TraceEvent | undefined, args: TraceEvent['args']) => void} */
  #close(event, args) {
    if (!event)
      return;
    event.duration = performance.now() - event.startTime;
    Object.assign(event.args, args);
    this.#deliver(event);
  }

  /** @param {TraceEvent} event */
  #deliver(event) {
    delivering = true;
    try {
      for (const listener of this.listeners) {
        try {
          const result = (0, listener.callback)(event);
          if (result !== undefined && types.isPromise(result))
            result.catch((error) => reportFailure(listener, error));
        } catch (error) {
          reportFailure(listener, error);
        }
      }
    } finally {
      delivering = false;
    }
  }
}

module.exports = { Audience };
