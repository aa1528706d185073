// Writes values, as traceprobe/abi.h encodes them, into the memory that is shared with the addon.
// Each function takes the offset to write at, and returns the offset after what it wrote.
'use strict';

const { append, scratch } = require('./addon.js');

/** @import { Value } from '../index.js' */

const [INT32, INT64, UINT64, BOOL, DOUBLE, STRING] = [6, 7, 11, 12, 19, 27];
const STRING_CUT = 0x40000000;
const STRING_NULL = 0x80000000;
/** Up to this length, a loop beats a call into Node. */
const SHORT_STRING = 32;

const bytes = new Uint8Array(scratch);
const view = new DataView(scratch);
const encoder = new TextEncoder();

/** @type {(at: number, integer: number) => number} */
function put16(at, integer) {
  view.setUint16(at, integer, true);
  return at + 2;
}

/** @type {(at: number, integer: number | bigint) => number} */
function put64(at, integer) {
  if (typeof integer === 'bigint') {
    view.setBigUint64(at, integer, true);
  } else {
    view.setUint32(at, integer, true);
    view.setInt32(at + 4, Math.floor(integer / 2 ** 32), true);
  }
  return at + 8;
}

/** @type {(at: number, high: number, low: number) => number} */
function putId(at, high, low) {
  view.setInt32(at, low, true);
  view.setInt32(at + 4, high, true);
  return at + 8;
}

/** @type {(at: number, trace: import('./span.js').Trace) => number} */
function putTraceId(at, { a, b, c, d }) {
  view.setInt32(at, a);
  view.setInt32(at + 4, b);
  view.setInt32(at + 8, c);
  view.setInt32(at + 12, d);
  return at + 16;
}

/** @type {(at: number, text: string, limit: number) => number} */
function putUtf8(at, text, limit) {
  const { read, written } = encoder.encodeInto(text, bytes.subarray(at + 4, at + 4 + limit));
  view.setUint32(at, read < text.length ? written | STRING_CUT : written, true);
  return at + 4 + written;
}

/** @type {(at: number, text: string, limit: number) => number} */
function putString(at, text, limit) {
  const { length } = text;
  if (length > SHORT_STRING || length > limit)
    return putUtf8(at, text, limit);
  for (let i = 0; i < length; i++) {
    const code = text.charCodeAt(i);
    if (code > 127)
      return putUtf8(at, text, limit);
    bytes[at + 4 + i] = code;
  }
  view.setUint32(at, length, true);
  return at + 4 + length;
}

/**
 * A name or key. A trace has no flag for one that is cut, so the mark goes in its text.
 * @type {(at: number, text: string, limit: number) => number}
 */
function putLabel(at, text, limit) {
  const end = putString(at, text, limit);
  if ((view.getUint32(at, true) & STRING_CUT) === 0)
    return end;
  const { read } = encoder.encodeInto(text, bytes.subarray(at, at + limit - 3));
  return putUtf8(at, `${text.slice(0, read)}…`, limit);
}

/** @type {(at: number, value: number) => number} */
function putWideNumber(at, value) {
  if (Number.isSafeInteger(value) && value !== 0) {
    bytes[at] = INT64;
    return put64(at + 1, value);
  }
  bytes[at] = DOUBLE;
  view.setFloat64(at + 1, value, true);
  return at + 9;
}

/** @type {(at: number, value: number) => number} */
function putNumber(at, value) {
  if (!Object.is(value | 0, value))
    return putWideNumber(at, value);
  view.setUint8(at, INT32);
  view.setInt32(at + 1, value, true);
  return at + 5;
}

/** @type {(at: number, value: Exclude<Value, number>, limit: number) => number} */
function putOther(at, value, limit) {
  if (typeof value === 'boolean') {
    bytes[at] = BOOL;
    bytes[at + 1] = Number(value);
    return at + 2;
  }
  if (typeof value === 'bigint' && value >= -(2n ** 63n) && value < 2n ** 64n) {
    bytes[at] = value < 0n ? INT64 : UINT64;
    return put64(at + 1, value);
  }
  bytes[at] = STRING;
  if (value !== null)
    return putString(at + 1, String(value), limit);
  view.setUint32(at + 1, STRING_NULL, true);
  return at + 5;
}

/** @type {(category: number, frame: number, size: number) => void} */
function submit(category, frame, size) {
  view.setInt32(0, category | frame << 10 | size << 16, true);
  append();
}

module.exports = { put16, put64, putId, putLabel, putNumber, putOther, putTraceId, submit };
