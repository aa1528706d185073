// require('traceprobe/otel'): records OpenTelemetry's spans, with their own ids, in category otel.
// A span may be renamed until its end, so it is recorded then, whole.
'use strict';

const { performance } = require('node:perf_hooks');
const { followOtherTracer } = require('./lib/context.js');
const { freshId } = require('./lib/id.js');
const { ASYNC_BEGIN, INSTANT } = require('./lib/kind.js');
const { lookUp } = require('./lib/registry.js');
const { Span, Trace } = require('./lib/span.js');

/** Where all copies of @opentelemetry/api meet, so that we need none of our own. */
const API = Symbol.for('opentelemetry.js.api.1');
const ACTIVE_SPAN = Symbol.for('OpenTelemetry Context Key SPAN');
const STATUS_ERROR = 2;
/** The SDK dates a span by Date.now(). One that begins further from now was given its time. */
const DATE_ERROR_MS = 2;

const { outlet } = lookUp('otel');
/** @type {WeakMap<object, {span: Span, startTime: number}>} */
const started = new WeakMap();

/** @type {(from: [number, number], to: [number, number]) => number} */
const msBetween = (from, to) => (to[0] - from[0]) * 1e3 + (to[1] - from[1]) / 1e6;

/** @param {any} theirs */
function adopt(theirs) {
  const { traceId, spanId, traceFlags } = theirs.spanContext();
  const trace = new Trace(traceId, traceFlags);
  // Version 1 of the SDK has only the parent's id.
  const parentId = theirs.parentSpanContext?.spanId ?? theirs.parentSpanId;
  const span = new Span(trace, parentId && new Span(trace, undefined, parentId), spanId);
  span.isEntry = !parentId || theirs.parentSpanContext?.isRemote === true;
  const age = Date.now() - msBetween([0, 0], theirs.startTime);
  return { span, startTime: performance.now() - (Math.abs(age) < DATE_ERROR_MS ? 0 : age) };
}

function activeSpan() {
  const context = /** @type {any} */ (globalThis)[API]?.context?.active();
  return started.get(context?.getValue(ACTIVE_SPAN))?.span;
}

class TraceprobeSpanProcessor {
  constructor() {
    followOtherTracer(activeSpan);
  }

  /** @param {any} theirs */
  onStart(theirs) {
    if (outlet.gate[0] !== 0)
      started.set(theirs, adopt(theirs));
  }

  /** @param {any} theirs */
  onEnd(theirs) {
    if (outlet.gate[0] === 0)
      return;
    const { span, startTime } = started.get(theirs) ?? adopt(theirs);
    const { name, attributes, status, events } = theirs;
    for (const event of events) {
      outlet.emit(INSTANT, event.name, 0, event.attributes,
        { startTime: startTime + msBetween(theirs.startTime, event.time), duration: 0 }, span);
    }
    const args =
      status.code === STATUS_ERROR ? { error: status.message || true, ...attributes } : attributes;
    outlet.emit(ASYNC_BEGIN, name, freshId(), args,
      { startTime, duration: msBetween(theirs.startTime, theirs.endTime) }, span);
  }

  async forceFlush() {}

  async shutdown() {}
}

module.exports = { TraceprobeSpanProcessor };
