// Loads addon.c. Where that fails, no category gets a semaphore and so nothing is appended.
'use strict';

/**
 * @typedef {object} Addon
 * @property {ArrayBuffer} semaphores 16 bits for each category
 * @property {ArrayBuffer} scratch
 * @property {number} tid the kernel's id of this thread
 * @property {(name: string) => number} addCategory gives its index, or -1
 * @property {() => void} append
 * @property {(name: string) => void} nameThread
 * @property {string} [failure] why there is no addon, and what to do
 */

/** @returns {Addon} */
function load() {
  try {
    return require(`${__dirname}/../build/traceprobe.node`);
  } catch (error) {
    return {
      semaphores: new ArrayBuffer(0),
      scratch: new ArrayBuffer(0),
      tid: 0,
      addCategory: () => -1,
      append() {},
      nameThread() {},
      failure: `the addon did not load (${/** @type {Error} */ (error).message.split('\n')[0]}): ` +
        'in a bundle, mark "traceprobe" as external; otherwise, on Linux, install a C compiler ' +
        'and run "npm rebuild traceprobe"',
    };
  }
}

module.exports = load();
