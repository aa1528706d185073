// node.gc and node.perf.usertiming. Node hands these entries over late, so they carry their times.
'use strict';

const { PerformanceObserver, constants } = require('node:perf_hooks');
const { freshId } = require('../id.js');
const { ASYNC_BEGIN, INSTANT } = require('../kind.js');

/** @import { EntryType, PerformanceEntry } from 'node:perf_hooks' */
/** @import { Outlet } from '../outlet.js' */

const GC_KINDS = new Map([
  [constants.NODE_PERFORMANCE_GC_MINOR, 'minor'],
  [constants.NODE_PERFORMANCE_GC_MAJOR, 'major'],
  [constants.NODE_PERFORMANCE_GC_INCREMENTAL, 'incremental'],
  [constants.NODE_PERFORMANCE_GC_WEAKCB, 'weakcb'],
]);

/**
 * @param {EntryType[]} entryTypes
 * @param {(entry: PerformanceEntry & {detail?: any}) => void} emit
 */
function observe(entryTypes, emit) {
  const observer = new PerformanceObserver((list) => list.getEntries().forEach(emit));
  observer.observe({ entryTypes });
  return { remove: () => observer.disconnect(), flush: () => observer.takeRecords().forEach(emit) };
}

/** @param {Outlet} outlet */
function traceGc(outlet) {
  return observe(['gc'], (entry) => {
    const { kind, flags } = entry.detail;
    const forced = (flags & constants.NODE_PERFORMANCE_GC_FLAGS_FORCED) !== 0;
    outlet.emit(ASYNC_BEGIN, 'gc', freshId(), { kind: GC_KINDS.get(kind) ?? kind, forced }, entry);
  });
}

/** @param {Outlet} outlet */
function traceUserTiming(outlet) {
  return observe(['mark', 'measure'], (entry) => {
    const args = entry.detail == null ? undefined : { detail: entry.detail };
    if (entry.entryType === 'mark')
      outlet.emit(INSTANT, entry.name, 0, args, entry);
    else
      outlet.emit(ASYNC_BEGIN, entry.name, freshId(), args, entry);
  });
}

module.exports = { traceGc, traceUserTiming };
