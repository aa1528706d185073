// Keeps each hook into Node installed just while its category is on.
'use strict';

/** @import { Outlet } from './outlet.js' */
/**
 * @typedef {object} Hook
 * @property {() => void} remove
 * @property {() => void} [flush] emits what Node has yet to hand over
 */

/** @type {{outlet: Outlet, install: (outlet: Outlet) => Hook, hook?: Hook}[]} */
const slots = [];

/** @type {(outlet: Outlet, install: (outlet: Outlet) => Hook) => void} */
function addHook(outlet, install) {
  slots.push({ outlet, install });
}

function refreshHooks() {
  for (const slot of slots) {
    if (slot.outlet.gate[0] !== 0) {
      slot.hook ??= slot.install(slot.outlet);
    } else {
      slot.hook?.remove();
      slot.hook = undefined;
    }
  }
}

function flushHooks() {
  for (const slot of slots)
    slot.hook?.flush?.();
}

/**
 * Gives an object a method in front of the one that it has. Others may wrap it before or after us.
 * @param {any} object
 * @param {string} name
 * @param {(self: any, args: any[], original: Function) => unknown} around
 * @returns {() => void} takes it away
 */
function wrapMethod(object, name, around) {
  const own = Object.hasOwn(object, name) ? object[name] : undefined;
  let isWanted = true;
  const wrapper = object[name] = function (/** @type {any[]} */ ...args) {
    const original = own ?? Object.getPrototypeOf(object)[name];
    return isWanted ? around(this, args, original) : original.apply(this, args);
  };
  return () => {
    isWanted = false;
    if (object[name] !== wrapper)
      return;
    if (own)
      object[name] = own;
    else
      delete object[name];
  };
}

module.exports = { addHook, flushHooks, refreshHooks, wrapMethod };
