// The ids of async spans and flows: 64 bits, held in a number where one is wide enough.
'use strict';

const { tid } = require('./addon.js');

const SERIALS = 2 ** 31;
const FNV_BASIS = 0xcbf29ce484222325n;
const FNV_PRIME = 0x100000001b3n;

/** @type {WeakMap<object, number>} */
const objectIds = new WeakMap();
let lastSerial = 0;

/**
 * Makes a number that is unique in this thread unique on the machine.
 * @param {number} serial
 */
function threadScopedId(serial) {
  return tid * SERIALS + (serial % SERIALS);
}

/** Negative, to stay clear of the ids that programs count up. */
function freshId() {
  return -threadScopedId(++lastSerial);
}

/** @param {string} text */
function hash(text) {
  let state = FNV_BASIS;
  for (let i = 0; i < text.length; i++)
    state = BigInt.asUintN(64, (state ^ BigInt(text.charCodeAt(i))) * FNV_PRIME);
  return state;
}

/** @param {object} object */
function idOfObject(object) {
  const id = objectIds.get(object) ?? freshId();
  objectIds.set(object, id);
  return id;
}

/**
 * Equal ids give the same result, be they numbers or BigInts.
 * @param {unknown} id
 * @returns {number | bigint}
 */
function toId(id) {
  if (Number.isSafeInteger(id))
    return /** @type {number} */ (id);
  if (typeof id === 'bigint') {
    const bits = BigInt.asIntN(64, id);
    return Number.isSafeInteger(Number(bits)) ? Number(bits) : bits;
  }
  return Object(id) === id ? idOfObject(/** @type {object} */ (id)) : hash(String(id));
}

module.exports = { freshId, threadScopedId, toId };
