// node.http: an async span for each request that is served, sent or fetched.
'use strict';

const { subscribe, unsubscribe } = require('node:diagnostics_channel');
const { traceClients, traceFetch } = require('./http_client.js');
const { traceServers } = require('./http_server.js');

/** @import { Outlet } from '../outlet.js' */
/** @typedef {Record<string, (message: any) => void>} Subscribers by their channels' names */
/** @typedef {(outlet: Outlet) => {subscribers: Subscribers, remove?: () => void}} Source */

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
  const sources = [traceServers, traceClients, traceFetch].map((trace) => trace(outlet));
  const subscriptions = sources.flatMap(({ subscribers }) => Object.entries(subscribers))
    .map(([channel, subscriber]) => ({ channel, subscriber: guard(subscriber) }));

  for (const { channel, subscriber } of subscriptions)
    subscribe(channel, subscriber);
  return {
    remove() {
      for (const { channel, subscriber } of subscriptions)
        unsubscribe(channel, subscriber);
      for (const source of sources)
        source.remove?.();
    },
  };
}

module.exports = { traceHttp };
