// Reduces what the program passes to what a trace can hold. Nothing here throws.
'use strict';

const { types } = require('node:util');
const { boundedJson } = require('./json.js');

/** @import { Value } from '../index.js' */

const { isArray } = Array, { isView } = ArrayBuffer;

const MAX_JSON = 1024;
const UNREADABLE = '<unreadable>';

/**
 * @param {unknown} value
 * @returns {Value}
 */
function toValue(value) {
  if (typeof value === 'object')
    return value === null ? null : boundedJson(value, MAX_JSON);
  if (typeof value === 'function')
    return '<function>';
  if (typeof value === 'symbol')
    return value.toString();
  return /** @type {Value | undefined} */ (value) ?? null;
}

/**
 * A counter's value. What is no number gives NaN, which a session counts and leaves out.
 * @param {unknown} value
 */
function toCount(value) {
  if (typeof value === 'number')
    return value;
  if (typeof value === 'bigint')
    return BigInt.asIntN(64, value) === value ? value : Number(value);
  return typeof value === 'boolean' ? Number(value) : NaN;
}

/**
 * The arguments that mark a span as failed, whatever was thrown.
 * @param {any} thrown
 */
function failureArgs(thrown) {
  try {
    if (types.isNativeError(thrown) || thrown instanceof Error)
      return { error: `${thrown.name}: ${thrown.message}` };
  } catch {
    return { error: UNREADABLE };
  }
  return { error: toValue(thrown) || true };
}

/**
 * @param {any} args
 * @param {string} key
 */
function readValue(args, key) {
  try {
    return toValue(args[key]);
  } catch {
    return UNREADABLE;
  }
}

/** @type {(args: unknown) => args is object} whether its keys are of the program's choosing */
const hasKeys = (args) =>
  typeof args === 'object' && args !== null && !isArray(args) && !isView(args);

/** @param {unknown} args */
function resolveOther(args) {
  try {
    if (typeof args === 'function') {
      args = args();
      // Nobody else has this promise, so its rejection would end the process.
      if (args instanceof Promise)
        args.catch(() => {});
    }
    if (args === undefined || args === null)
      return undefined;
    return hasKeys(args) ? args : { value: args };
  } catch {
    return { args: UNREADABLE };
  }
}

/**
 * Calls `args` if it is a function. A string, an array or the like becomes the argument "value".
 * @param {unknown} args
 * @returns {object | undefined}
 */
function resolveArgs(args) {
  try {
    if (args === undefined || hasKeys(args))
      return args;
  } catch {
    // It is a revoked proxy.
  }
  return resolveOther(args);
}

/** @type {(name: unknown) => string} */
const toName = (name) => (typeof name === 'string' ? name : String(toValue(name)));

/**
 * A copy that runs none of the program's code when it is read.
 * @param {object | undefined} args
 * @returns {Record<string, Value>}
 */
function copyArgs(args = {}) {
  try {
    return Object.fromEntries(Object.keys(args).map((key) => [key, readValue(args, key)]));
  } catch {
    return { args: UNREADABLE };
  }
}

module.exports = { UNREADABLE, copyArgs, failureArgs, resolveArgs, toCount, toName, toValue };
