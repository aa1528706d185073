// node.http: an async span for each request that is served, sent or fetched.
'use strict';

const { subscribe, unsubscribe } = require('node:diagnostics_channel');
const { freshId } = require('../id.js');
const { ASYNC_BEGIN, ASYNC_END } = require('../kind.js');

/** @import { Outlet } from '../outlet.js' */
/** @typedef {Record<string, (message: any) => void>} Subscribers by their channels' names */

/** The open spans of one name. A request has several ways to end, and the first counts. */
class Requests {
  /** @type {WeakMap<object, {id: number, status?: number}>} */
  #open = new WeakMap();

  /**
   * @param {Outlet} outlet
   * @param {string} name
   */
  constructor(outlet, name) {
    this.outlet = outlet;
    this.name = name;
  }

  /** @type {(request: {method: string}, url: string) => void} */
  begin(request, url) {
    const id = freshId();
    this.#open.set(request, { id });
    this.outlet.emit(ASYNC_BEGIN, this.name, id, { method: request.method, url });
  }

  /** @type {(request: object, status: number) => void} */
  answer(request, status) {
    const span = this.#open.get(request);
    if (span)
      span.status = status;
  }

  /** @type {(request: object, error?: string) => void} */
  end(request, error) {
    const span = this.#open.get(request);
    if (!span)
      return;
    const { id, ...args } = span;
    this.#open.delete(request);
    this.outlet.emit(ASYNC_END, this.name, id, error ? { ...args, error } : args);
  }
}

/** @type {(error: any) => string} */
const describe = (error) => (typeof error?.code === 'string' ? error.code : error?.name ?? 'error');

/** @type {(requests: Requests) => Subscribers} */
const serverSubscribers = (requests) => ({
  'http.server.request.start'({ request, response }) {
    requests.begin(request, request.url);
    // No channel tells of a client that has gone.
    response.once('close', () => requests.end(request, 'aborted'));
  },
  'http.server.response.finish'({ request, response }) {
    requests.answer(request, response.statusCode);
    requests.end(request);
  },
});

/** @type {(requests: Requests) => Subscribers} */
const clientSubscribers = (requests) => ({
  'http.client.request.start'({ request }) {
    if (request.destroyed)
      return;
    const host = request.getHeader('host') ?? request.host;
    requests.begin(request, `${request.protocol}//${host}${request.path}`);
    request.once('close', () => {
      const response = request.res;
      requests.answer(request, response?.statusCode);
      requests.end(request, response?.complete ? undefined : 'aborted');
    });
  },
  // Despite its name, this comes with the response's headers.
  'http.client.response.finish'({ request, response }) {
    requests.answer(request, response.statusCode);
    response.once('end', () => requests.end(request));
  },
  'http.client.request.error': ({ request, error }) => requests.end(request, describe(error)),
});

/** @type {(requests: Requests) => Subscribers} */
const fetchSubscribers = (requests) => ({
  'undici:request:create': ({ request }) => requests.begin(request, request.origin + request.path),
  'undici:request:headers': ({ request, response }) =>
    requests.answer(request, response.statusCode),
  'undici:request:trailers': ({ request }) => requests.end(request),
  'undici:request:error': ({ request, error }) => requests.end(request, describe(error)),
});

/**
 * Node turns a subscriber's exception into an uncaught one, and anyone may publish anything.
 * @param {Subscribers[string]} subscriber
 */
const guard = (subscriber) => (/** @type {unknown} */ message) => {
  try {
    subscriber(message);
  } catch {
    // It was not a request as Node makes them.
  }
};

/** @param {Outlet} outlet */
function traceHttp(outlet) {
  const subscriptions = Object.entries({
    ...serverSubscribers(new Requests(outlet, 'server')),
    ...clientSubscribers(new Requests(outlet, 'client')),
    ...fetchSubscribers(new Requests(outlet, 'fetch')),
  }).map(([channel, subscriber]) => ({ channel, subscriber: guard(subscriber) }));

  for (const { channel, subscriber } of subscriptions)
    subscribe(channel, subscriber);
  return {
    remove() {
      for (const { channel, subscriber } of subscriptions)
        unsubscribe(channel, subscriber);
    },
  };
}

module.exports = { traceHttp };
