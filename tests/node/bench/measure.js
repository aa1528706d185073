'use strict';

/** Of all the process's threads. */
function cpuNs() {
  const { user, system } = process.cpuUsage();
  return (user + system) * 1000;
}

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** Runs the measurements in turn, so that noise hits all alike, and gives each one's median. */
async function interleave(rounds, measurements) {
  const results = measurements.map(() => []);
  for (let round = 0; round <= rounds; round++) {
    for (const [i, measure] of measurements.entries())
      results[i].push(await measure());
  }
  return results.map(([, ...warm]) => median(warm));
}

/** A measurement of the CPU time that `loop(count)` takes for each of its turns. */
const perTurn = (count, loop) => async () => {
  // It must not pay for the garbage of the loop before it. The second call ends the first's sweep.
  global.gc?.();
  global.gc?.();
  const before = cpuNs();
  await loop(count);
  return (cpuNs() - before) / count;
};

// What disabled calls are compared with. They are here so as to be in another module.
const emptyFunction = () => {};
const emptyWrapper = (name, fn) => fn();

module.exports = { cpuNs, emptyFunction, emptyWrapper, interleave, perTurn };
