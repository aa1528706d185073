// The span of a served request, in whose context its handler runs.
'use strict';

const { resumeSpan, startFollowing } = require('../context.js');
const { wrapMethod } = require('../hooks.js');
const { entryFrom, parseTraceparent } = require('../span.js');
const { Requests } = require('./requests.js');
const { routeOf, routeSubscribers, watchRouting } = require('./route.js');

/** @import { Source } from './http.js' */

const SPAN = Symbol('traceprobe.span');

/**
 * A request's and a response's events come from their connection, and so in its context.
 * @this {any}
 * @param {unknown[]} event
 */
function emitInSpan(...event) {
  const { emit } = Object.getPrototypeOf(this);
  if (this.listenerCount(event[0]) === 0)
    return emit.apply(this, event);
  return resumeSpan(this[SPAN], () => emit.apply(this, event));
}

/**
 * Has the server give each request to its handlers in that request's span. Entering the span from
 * the channel would leave it current for all else that the connection does.
 * @type {(server: object, event: any[], emit: Function) => unknown}
 */
function emitToHandlers(server, event, emit) {
  const span = event[1]?.[SPAN];
  return span ? resumeSpan(span, () => emit.apply(server, event)) : emit.apply(server, event);
}

/** @type {(request: any, response: any) => import('../span.js').Span} */
function enterRequest(request, response) {
  const { traceparent, tracestate } = request.headers;
  const caller = parseTraceparent(traceparent), span = entryFrom(caller);
  if (caller)
    span.trace.state = tracestate;
  startFollowing();
  request[SPAN] = response[SPAN] = span;
  request.emit = response.emit = emitInSpan;
  return span;
}

/** @type {Source} */
function traceServers(outlet) {
  const requests = new Requests(outlet, 'server');
  /** @type {Map<object, () => void>} */
  const wrapped = new Map();

  const subscribers = {
    ...routeSubscribers,
    /** @param {any} message */
    'http.server.request.start'({ request, response, server }) {
      const span = outlet.isRecorded ? enterRequest(request, response) : undefined;
      if (span && !wrapped.has(server))
        wrapped.set(server, wrapMethod(server, 'emit', emitToHandlers));
      watchRouting(request);
      requests.begin(request, request.url, span);
      // No channel tells of a client that has gone.
      response.on('close', () => requests.end(request, 'aborted', routeOf(request)));
    },
    /** @param {any} message */
    'http.server.response.finish'({ request, response }) {
      requests.answer(request, response.statusCode);
      requests.end(request, undefined, routeOf(request));
    },
  };
  return { subscribers, remove: () => wrapped.forEach((undo) => undo()) };
}

module.exports = { traceServers };
