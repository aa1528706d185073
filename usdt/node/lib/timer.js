// Our own timers, which neither keep the process alive nor show in its trace.
'use strict';

const { setInterval, clearInterval } = require('node:timers');

/** A session raises and lowers a semaphore without waking the process, so we have to look. */
const POLL_MS = 50;

/** @type {WeakSet<object>} */
const timers = new WeakSet();
let starting = false;

/**
 * @param {() => void} callback
 * @param {number} periodMs
 * @returns {() => void} stops it
 */
function startTimer(callback, periodMs) {
  starting = true;
  const timer = setInterval(callback, periodMs).unref();
  starting = false;
  timers.add(timer);
  return () => clearInterval(timer);
}

/** An init hook sees a timer before setInterval has returned it. */
function isStartingTimer() {
  return starting;
}

/** @param {object} resource */
function isOurTimer(resource) {
  return timers.has(resource);
}

module.exports = { POLL_MS, isOurTimer, isStartingTimer, startTimer };
