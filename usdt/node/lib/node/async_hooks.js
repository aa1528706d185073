// node.async_hooks: an async span for each resource's life, a span for each of its callbacks, and
// an arrow from where it was made to its first callback or, if it has none, to its end.
'use strict';

const { createHook, executionAsyncResource } = require('node:async_hooks');
const { threadScopedId } = require('../id.js');
const { ASYNC_BEGIN, ASYNC_END, FLOW_BEGIN, FLOW_END, SCOPE, SCOPE_END } = require('../kind.js');
const { isOurTimer, isStartingTimer } = require('../timer.js');

/** @typedef {{type: string, callback: string, id: number, hasArrow: boolean}} Resource */

/** For a resource that is older than the hook, or a promise that waits for another. */
function nameUnknownCallback() {
  const resource = executionAsyncResource();
  if (isOurTimer(resource))
    return undefined;
  return resource instanceof Promise ? 'PROMISE_CALLBACK' : 'CALLBACK';
}

/** @param {import('../outlet.js').Outlet} outlet */
function traceAsyncResources(outlet) {
  /** @type {Map<number, Resource>} */
  const alive = new Map();
  /** @type {Map<string, string>} */
  const callbackNames = new Map();
  /** @type {(string | undefined)[]} */
  const running = [];

  /** @param {Resource} resource */
  function endArrow(resource) {
    if (resource.hasArrow)
      outlet.emit(FLOW_END, resource.type, resource.id);
    resource.hasArrow = false;
  }

  /** @type {(asyncId: number, type: string, triggerAsyncId: number) => void} */
  function init(asyncId, type, triggerAsyncId) {
    if (isStartingTimer())
      return;
    const id = threadScopedId(asyncId);
    let callback = callbackNames.get(type);
    if (callback === undefined)
      callbackNames.set(type, callback = `${type}_CALLBACK`);
    alive.set(asyncId, { type, callback, id, hasArrow: true });
    outlet.emit(ASYNC_BEGIN, type, id, { asyncId, triggerAsyncId });
    outlet.emit(FLOW_BEGIN, type, id);
  }

  /** @param {number} asyncId */
  function before(asyncId) {
    const resource = alive.get(asyncId);
    const name = resource ? resource.callback : nameUnknownCallback();
    running.push(name);
    if (name)
      outlet.emit(SCOPE, name, 0, { asyncId });
    if (resource)
      endArrow(resource);
  }

  function after() {
    const name = running.pop();
    if (name)
      outlet.emit(SCOPE_END, name, 0);
  }

  /** @param {number} asyncId */
  function destroy(asyncId) {
    const resource = alive.get(asyncId);
    if (!resource)
      return;
    alive.delete(asyncId);
    endArrow(resource);
    outlet.emit(ASYNC_END, resource.type, resource.id);
  }

  // A promise is destroyed only when it is collected, long after its work is done.
  const hook = createHook({ init, before, after, destroy, promiseResolve: destroy }).enable();
  return { remove: () => void hook.disable() };
}

module.exports = { traceAsyncResources };
