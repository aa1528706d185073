// Where the events of one category go: to the sessions that record it, and to its listeners.
'use strict';

const addon = require('./addon.js');
const { Audience } = require('./audience.js');
const { currentSpan } = require('./context.js');
const { appendEvent } = require('./encode.js');
const { toId } = require('./id.js');
const { spanFor } = require('./span.js');
const { copyArgs, resolveArgs, toName } = require('./value.js');

/** @import { Listener } from './audience.js' */
/** @import { Timing } from './encode.js' */
/** @import { Span } from './span.js' */

const LOWERED = new Uint16Array(new ArrayBuffer(2));
const RAISED = new Uint16Array(new ArrayBuffer(2)).fill(1);

let hasWarned = false;

/** @param {string} name the first category that has no semaphore */
function warnOfUnrecordable(name) {
  const cause = addon.failure ??
    `there are over ${addon.semaphores.byteLength / 2} categories: use fewer`;
  // Elsewhere there is no recording to miss.
  if (!hasWarned && process.platform === 'linux') {
    process.emitWarning(`"${name}" and later categories cannot be recorded, as ${cause}`,
      'TraceprobeWarning');
  }
  hasWarned = true;
}

class Outlet {
  /** @type {Audience | undefined} */
  #audience;
  #name;
  #index;
  #semaphore;

  /** @param {string} name */
  constructor(name) {
    this.#name = name;
    this.#index = addon.addCategory(name);
    this.#semaphore =
      this.#index < 0 ? LOWERED : new Uint16Array(addon.semaphores, this.#index * 2, 1);
    /** Its one element is not 0 while anyone wants events: all that a disabled call tests. */
    this.gate = this.#semaphore;
    if (this.#index < 0)
      warnOfUnrecordable(name);
  }

  /** By a session. Listeners get no ids, so for them alone no context is kept. */
  get isRecorded() {
    return this.#semaphore[0] !== 0;
  }

  /** @param {Iterable<Listener>} candidates */
  chooseListeners(candidates) {
    const listeners = [...candidates].filter((listener) => listener.selects(this.#name));
    if (this.#audience)
      this.#audience.listeners = listeners;
    else if (listeners.length > 0)
      this.#audience = new Audience(this.#name, listeners);
    if (listeners.length === 0)
      this.#audience = undefined;
    this.gate = this.#audience ? RAISED : this.#semaphore;
  }

  /**
   * Takes whatever the program passed, and never throws.
   * @param {number} kind
   * @param {unknown} name
   * @param {unknown} id
   * @param {unknown} [args]
   * @param {Timing} [timing] for an event that is already past
   * @param {Span} [span] the one that it begins, or else the one that it is in
   */
  emit(kind, name, id, args, timing, span) {
    const resolved = resolveArgs(args);
    // V8 inlines some 900 bytes of code into a caller, and all of this path must fit.
    if (this.#audience === undefined && typeof name === 'string' && this.#semaphore[0] !== 0)
      appendEvent(this.#index, kind, name, id, resolved, timing, span);
    else
      this.#emitToAll(kind, name, id, resolved, timing, span);
  }

  /**
   * Emits the begin of a child of the current span, and gives that child if it is recorded.
   * @type {(kind: number, name: unknown, id: unknown, args: unknown) => Span | undefined}
   */
  open(kind, name, id, args) {
    const resolved = resolveArgs(args);
    const span = this.isRecorded ? spanFor(resolved, currentSpan()) : undefined;
    this.emit(kind, name, id, resolved, undefined, span);
    return span;
  }

  /**
   * Emits a point in time, in the current span.
   * @type {(kind: number, name: unknown, id: unknown, args?: unknown) => void}
   */
  mark(kind, name, id, args) {
    this.emit(kind, name, id, args, undefined, currentSpan());
  }

  /** @type {Outlet['emit']} */
  #emitToAll(kind, name, id, args, timing, span) {
    const text = toName(name), resolved = /** @type {object | undefined} */ (args);
    const copy = this.#audience && copyArgs(resolved);
    if (this.isRecorded)
      appendEvent(this.#index, kind, text, id, copy ?? resolved, timing, span);
    if (copy)
      this.#audience?.take(kind, text, toId(id), copy, timing);
  }
}

module.exports = { Outlet };
