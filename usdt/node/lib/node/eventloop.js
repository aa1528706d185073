// node.eventloop: how late timers run, and how much of the time the loop is busy.
'use strict';

const { performance } = require('node:perf_hooks');
const { COUNTER } = require('../kind.js');
const { startTimer } = require('../timer.js');

const TICK_MS = 10;
const REPORT_MS = 100;

/**
 * monitorEventLoopDelay would miss a stall that follows a reset of its histogram.
 * @param {import('../outlet.js').Outlet} outlet
 */
function traceEventLoop(outlet) {
  let ticked = performance.now(), reported = ticked, worstDelay = 0;
  let previous = performance.eventLoopUtilization();

  const remove = startTimer(() => {
    const now = performance.now();
    worstDelay = Math.max(worstDelay, now - ticked - TICK_MS);
    ticked = now;
    if (now - reported < REPORT_MS)
      return;
    const current = performance.eventLoopUtilization();
    const { utilization } = performance.eventLoopUtilization(current, previous);
    outlet.emit(COUNTER, 'delay_ms', 0, { value: worstDelay });
    outlet.emit(COUNTER, 'utilization', 0, { value: utilization });
    previous = current;
    reported = now;
    worstDelay = 0;
  }, TICK_MS);
  return { remove };
}

module.exports = { traceEventLoop };
