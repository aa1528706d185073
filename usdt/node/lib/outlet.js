// Where the events of one category go: to the sessions that record it, and to its listeners.
'use strict';

const addon = require('./addon.js');
const { Audience } = require('./audience.js');
const { appendEvent } = require('./encode.js');
const { toId } = require('./id.js');
const { copyArgs, resolveArgs, toValue } = require('./value.js');

/** @import { Listener } from './audience.js' */
/** @import { Timing } from './encode.js' */

const LOWERED = new Uint16Array(new ArrayBuffer(2));
const RAISED = new Uint16Array(new ArrayBuffer(2)).fill(1);

let warnedOfLimit = false;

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
    if (this.#index < 0 && !addon.failure && !warnedOfLimit) {
      warnedOfLimit = true;
      process.emitWarning(`there are over ${addon.semaphores.byteLength / 2} categories, so ` +
        `"${name}" and later ones cannot be recorded: use fewer`, 'TraceprobeWarning');
    }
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
   */
  emit(kind, name, id, args, timing) {
    const text = typeof name === 'string' ? name : String(toValue(name));
    const bits = id === 0 ? 0 : toId(id);
    const resolved = args === undefined ? args : resolveArgs(args);
    if (this.#audience !== undefined)
      this.#emitToAll(this.#audience, kind, text, bits, copyArgs(resolved), timing);
    else if (this.#semaphore[0] !== 0)
      appendEvent(this.#index, kind, text, bits, resolved, timing);
  }

  /** @type {(audience: Audience, ...event: Parameters<Audience['take']>) => void} */
  #emitToAll(audience, kind, name, id, args, timing) {
    if (this.#semaphore[0] !== 0)
      appendEvent(this.#index, kind, name, id, args, timing);
    audience.take(kind, name, id, args, timing);
  }
}

module.exports = { Outlet };
