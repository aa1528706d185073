'use strict';

/** A generator of integers below a bound, so that a property test always fails the same way. */
function seeded(state) {
  return (bound) => {
    state = (state * 48271) % 0x7fffffff;
    return state % bound;
  };
}

module.exports = { seeded };
