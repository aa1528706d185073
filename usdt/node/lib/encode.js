// Lays an event out as the end of traceprobe/abi.h describes, and has the addon append it.
//
// The scratch memory is divided into frames, and an event's kind and name choose one. So a frame
// mostly holds the name and keys already, and only the values have to be written.
'use strict';

const { performance } = require('node:perf_hooks');
const { toId } = require('./id.js');
const { ASYNC_BEGIN, BEGIN, SCOPE } = require('./kind.js');
const {
  put16, put64, putId, putLabel, putNumber, putOther, putTraceId, submit,
} = require('./scratch.js');
const { UNREADABLE, toValue } = require('./value.js');

/** @import { Span } from './span.js' */
/** @typedef {{startTime: number, duration: number}} Timing as in a PerformanceEntry */

/** An event's head is its kind, and these flags above it. */
const KIND = 0xff, TIMED = 1 << 8, CONTEXT = 8 << 8, REMOTE_PARENT = 16 << 8;
const MAX_ARGS = 32;
const MAX_KEY = 128;
const MAX_NAME = 1024;
/** Each session cuts text further, at its --max-string. */
const MAX_STRING = 8192;
/** These three describe `struct scratch` of addon.c. */
const HEADER_SIZE = 4, FRAME_COUNT = 64, FRAME_SIZE = 32960;
/** Text values stop here, which leaves an event room for the keys and numbers that may follow. */
const TEXT_ROOM = 27000;

const { hasOwnProperty } = Object.prototype;

const NO_KEY = { text: '', start: 0, end: 0 };

class Frame {
  head = 0;
  name = '';
  nameEnd = 0;
  /** How many of `keys` are still in place. */
  keyCount = 0;
  /** @type {{text: string, start: number, end: number}[]} */
  keys = [];
  /** A getter or toJSON among its arguments is running, and may emit events of its own. */
  busy = false;

  /** @param {number} index */
  constructor(index) {
    this.index = index;
    this.start = HEADER_SIZE + index * FRAME_SIZE;
  }

  /** @type {(head: number, name: string) => boolean} */
  isReadyFor(head, name) {
    return this.name === name && this.head === head && this.busy === false;
  }

  /** @type {(head: number, name: string) => void} */
  reset(head, name) {
    this.head = this.keyCount = 0;
    this.nameEnd = putLabel(put16(this.start, head), name, MAX_NAME);
    this.name = name;
    this.head = head;
  }

  /** @type {(at: number, index: number, text: string) => number} */
  putKey(at, index, text) {
    const key = this.keys[index] ??= { text, start: 0, end: 0 };
    key.end = putLabel(at, text, MAX_KEY);
    key.start = at;
    key.text = text;
    return key.end;
  }

  /** @type {(at: number, value: unknown) => number} */
  putValue(at, value) {
    const plain = /** @type {string | bigint | boolean | null} */ (toValue(value));
    return putOther(at, plain, Math.max(0, Math.min(MAX_STRING, this.start + TEXT_ROOM - at)));
  }

  /** @param {number} at */
  putUnreadable(at) {
    return this.putValue(this.putKey(at, 0, 'args'), UNREADABLE);
  }

  /** The last argument gives way to a mark. */
  putTooMany() {
    return this.putValue(this.putKey(this.keys[MAX_ARGS - 1].start, MAX_ARGS - 1, '…'), true);
  }

  /** @type {(at: number, args: any) => number} */
  putArgs(at, args) {
    const { keys, keyCount } = this;
    let index = 0;
    this.keyCount = 0;
    for (const text in args) {
      if (!hasOwnProperty.call(args, text))
        continue;
      if (index === MAX_ARGS)
        return this.putTooMany();
      let value;
      try {
        value = args[text];
      } catch {
        value = UNREADABLE;
      }
      const key = index < keyCount ? keys[index] : NO_KEY;
      at = key.start === at && key.text === text ? key.end : this.putKey(at, index, text);
      at = typeof value === 'number' ? putNumber(at, value) : this.putValue(at, value);
      index++;
    }
    this.keyCount = index;
    return at;
  }
}

const frames = Array.from({ length: FRAME_COUNT }, (_, index) => new Frame(index));

/** By kind. A loop tends to repeat its event, which then needs no hashing. */
const latest = frames.slice(0, 16);

/** @type {(head: number, name: string) => Frame | undefined} */
function findFrame(head, name) {
  const { length } = name;
  const hash = length && name.charCodeAt(0) * 3 + name.charCodeAt(length - 1) + length * 11;
  const home = frames[(hash + head * 5 + (head >> 8)) & (FRAME_COUNT - 1)];
  if (home.isReadyFor(head, name))
    return latest[head & KIND] = home;
  const frame = home.busy ? frames.find((other) => !other.busy) : home;
  frame?.reset(head, name);
  return frame;
}

/** @type {bigint | undefined} */
let originNs;

/** CLOCK_MONOTONIC when performance.now() was 0. Each reading is early by its own delay. */
function measureOrigin() {
  const readings = Array.from({ length: 8 }, () =>
    process.hrtime.bigint() - BigInt(Math.round(performance.now() * 1e6)));
  return readings.reduce((a, b) => (a > b ? a : b));
}

/** @type {(at: number, timing: Timing) => number} */
function putTiming(at, { startTime, duration }) {
  /** @param {number} ms */
  const toNs = (ms) => BigInt(Math.round(Math.min(Math.max(ms, 0), 2 ** 40) * 1e6));
  originNs ??= measureOrigin();
  return put64(put64(at, originNs + toNs(startTime)), toNs(duration));
}

/** @param {number} kind */
const beginsSpan = (kind) => kind === SCOPE || kind === BEGIN || kind === ASYNC_BEGIN;

/** @type {(kind: number, timing?: Timing, span?: Span) => number} */
function headOf(kind, timing, span) {
  const head = timing === undefined ? kind : kind | TIMED;
  if (span === undefined)
    return head;
  return head | (span.isEntry && beginsSpan(kind) ? CONTEXT | REMOTE_PARENT : CONTEXT);
}

/**
 * What may come between the name and the arguments.
 * @type {(at: number, kind: number, id: unknown, timing?: Timing, span?: Span) => number}
 */
function putExtras(at, kind, id, timing, span) {
  if (kind >= ASYNC_BEGIN)
    at = put64(at, toId(id));
  if (timing !== undefined)
    at = putTiming(at, timing);
  if (span === undefined)
    return at;
  if (beginsSpan(kind))
    at = putId(putId(at, span.high, span.low), span.parentHigh, span.parentLow);
  else
    at = putId(putId(at, 0, 0), span.high, span.low);
  return putTraceId(at, span.trace);
}

/**
 * @param {number} category its index in the registry
 * @param {number} kind
 * @param {string} name
 * @param {unknown} id
 * @param {object | undefined} args
 * @param {Timing | undefined} timing
 * @param {Span | undefined} span the one that it begins, or else the one that it is in
 */
function appendEvent(category, kind, name, id, args, timing, span) {
  const head = timing === undefined && span === undefined ? kind : headOf(kind, timing, span);
  /** @type {Frame | undefined} */
  let frame = latest[kind];
  // Every frame is busy only if getters emit events that run getters, without end.
  if (!frame.isReadyFor(head, name) && (frame = findFrame(head, name)) === undefined)
    return;
  let at = frame.nameEnd;
  if (head >= ASYNC_BEGIN)
    at = putExtras(at, kind, id, timing, span);
  if (args !== undefined) {
    frame.busy = true;
    try {
      at = frame.putArgs(at, args);
    } catch {
      frame.busy = false;
      at = frame.putUnreadable(at);
    }
    frame.busy = false;
  }
  submit(category, frame.index, at - frame.start);
}

module.exports = { appendEvent };
