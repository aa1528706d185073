// TRACEPROBE_KIND_* of traceprobe/abi.h.
'use strict';

module.exports = {
  SCOPE: 1,
  SCOPE_END: 2,
  BEGIN: 3,
  END: 4,
  INSTANT: 5,
  COUNTER: 6,
  ASYNC_BEGIN: 7,
  ASYNC_INSTANT: 8,
  ASYNC_END: 9,
  FLOW_BEGIN: 10,
  FLOW_STEP: 11,
  FLOW_END: 12,
};
