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

module.exports = { addHook, flushHooks, refreshHooks };
