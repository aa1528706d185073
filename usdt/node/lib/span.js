// A span's place in its request, and the W3C traceparent header that carries it between processes.
// Ids are held as 32-bit words, most significant first, which V8 stores without allocating.
'use strict';

/** A later version may add fields. Version ff, and ids of zeros, are forbidden. */
const TRACEPARENT = new RegExp('^[ \t]*(?!ff)(X{2})-(?!0{32})(X{32})-(?!0{16})(X{16})-(X{2})'
  .replaceAll('X', '[0-9a-f]') + '(?:(-).*|[ \t]*)$');
const SAMPLED = 1, KNOWN_FLAGS = 3;

// Taken now, as a program's tests may replace it.
const { random } = Math;
const randomWord = () => (random() * 2 ** 32) | 0;

/** @type {(hex: string, index: number) => number} */
const wordOf = (hex, index) => parseInt(hex.slice(index * 8, index * 8 + 8), 16) | 0;
/** @type {(...words: number[]) => string} */
const hexOf = (...words) =>
  words.map((word) => (word >>> 0).toString(16).padStart(8, '0')).join('');

/** What the spans of one request share. */
class Trace {
  /** @type {string | undefined} the tracestate header that came with it */
  state;

  /**
   * @param {string} [hex] by default a new id
   * @param {number} [flags]
   */
  constructor(hex, flags = SAMPLED) {
    this.a = hex === undefined ? randomWord() : wordOf(hex, 0);
    this.b = hex === undefined ? randomWord() : wordOf(hex, 1);
    this.c = hex === undefined ? randomWord() : wordOf(hex, 2);
    this.d = hex === undefined ? randomWord() : wordOf(hex, 3);
    this.flags = flags & KNOWN_FLAGS;
  }
}

let lastSerial = 0;

/** It keeps its parent's id and not the parent, or a chain of timers would never be collected. */
class Span {
  /** Of two spans that both surround some code, the later is the inner. */
  serial = ++lastSerial;
  /** No span of this process is its parent. */
  isEntry = false;

  /**
   * @param {Trace} trace
   * @param {Span} [parent]
   * @param {string} [hex] by default a new id
   */
  constructor(trace, parent, hex) {
    this.trace = trace;
    /** @type {number} */
    this.high = hex === undefined ? randomWord() : wordOf(hex, 0);
    /** @type {number} */
    this.low = hex === undefined ? randomWord() || 1 : wordOf(hex, 1);
    this.parentHigh = parent === undefined ? 0 : parent.high;
    this.parentLow = parent === undefined ? 0 : parent.low;
  }

  /** The header that makes this span the parent of a call. */
  traceparent() {
    const { a, b, c, d, flags } = this.trace;
    return `00-${hexOf(a, b, c, d)}-${hexOf(this.high, this.low)}-0${flags}`;
  }
}

/**
 * The span that a header names, unless it is malformed.
 * @param {unknown} header
 */
function parseTraceparent(header) {
  const match = typeof header === 'string' && TRACEPARENT.exec(header);
  if (!match || (match[1] === '00' && match[5] !== undefined))
    return undefined;
  return new Span(new Trace(match[2], parseInt(match[4], 16)), undefined, match[3]);
}

/** @param {Span} [parent] with none, it begins a trace */
function childOf(parent) {
  return new Span(parent === undefined ? new Trace() : parent.trace, parent);
}

/** @param {Span} [caller] in another process */
function entryFrom(caller) {
  const span = childOf(caller);
  span.isEntry = true;
  return span;
}

/**
 * The span for an event with these arguments, of which traceparent and traceparent_out count.
 * @type {(args: any, around: Span | undefined) => Span}
 */
function spanFor(args, around) {
  let caller, named;
  try {
    caller = parseTraceparent(args?.traceparent);
    named = parseTraceparent(args?.traceparent_out);
  } catch {
    // The getter throws again when the arguments are recorded, and is shown there.
  }
  const span = caller ? entryFrom(caller) : childOf(around);
  // What tp.traceparent() gives inside a span is that span's own id.
  if (named && named.low !== around?.low) {
    span.high = named.high;
    span.low = named.low;
    span.trace = caller || around ? span.trace : named.trace;
  }
  return span;
}

module.exports = { Span, Trace, childOf, entryFrom, parseTraceparent, spanFor };
