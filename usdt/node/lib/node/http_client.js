// The spans of requests that are sent with node:http or fetch, and their traceparent headers.
'use strict';

const { currentSpan } = require('../context.js');
const { wrapMethod } = require('../hooks.js');
const { childOf } = require('../span.js');
const { compileHosts } = require('./propagate.js');
const { Requests } = require('./requests.js');

/** @import { Span } from '../span.js' */
/** @import { Source } from './http.js' */

const getsHeader = compileHosts(process.env.TRACEPROBE_PROPAGATE);

/** @type {(error: any) => string} */
const describe = (error) => (typeof error?.code === 'string' ? error.code : error?.name ?? 'error');

/**
 * @param {string | object | null} headers as lines, an object, pairs, or names and values in turn
 * @returns {string[]} their names, in lower case
 */
function namesOf(headers) {
  let names = Object.keys(headers ?? {});
  if (typeof headers === 'string')
    names = headers.split('\r\n').map((line) => line.split(':', 1)[0]);
  else if (Array.isArray(headers))
    names = headers.flatMap((each, i) => (Array.isArray(headers[0]) ? each[0] : i % 2 ? [] : each));
  return names.map((name) => String(name).toLowerCase());
}

/** @type {(span: Span | undefined, host: string, headers: any) => [string, string][]} */
function headersToAdd(span, host, headers) {
  if (!span || !getsHeader(host))
    return [];
  const names = namesOf(headers), { state } = span.trace;
  if (names.includes('traceparent'))
    return [];
  /** @type {[string, string]} */
  const parent = ['traceparent', span.traceparent()];
  return state && !names.includes('tracestate') ? [parent, ['tracestate', state]] : [parent];
}

/**
 * Where a request is going, which for one that is sent to a proxy is in its path.
 * @type {(request: any, host: string) => string}
 */
function hostOf({ method, path }, host) {
  if (path.startsWith('/'))
    return host;
  return method !== 'CONNECT' && URL.canParse(path) ? new URL(path).hostname : '';
}

/**
 * Node's channel announces a request after its head has been sent. So this wraps the method through
 * which every head goes, however the program gave its headers.
 * @type {Source}
 */
function traceClients(outlet) {
  const requests = new Requests(outlet, 'client');
  const { prototype } = require('node:http').ClientRequest;

  /** @type {(request: any, span: Span | undefined) => void} */
  function begin(request, span) {
    const host = request.getHeader('host') ?? request.host;
    requests.begin(request, `${request.protocol}//${host}${request.path}`, span);
    request.once('close', () => {
      const response = request.res;
      requests.answer(request, response?.statusCode);
      requests.end(request, response?.complete ? undefined : 'aborted');
    });
  }

  const remove = wrapMethod(prototype, '_storeHeader', (request, [firstLine, headers], store) => {
    const span = outlet.isRecorded ? childOf(currentSpan()) : undefined;
    const lines = headersToAdd(span, hostOf(request, request.host), headers)
      .map(([name, value]) => `${name}: ${value}\r\n`);
    store.call(request, firstLine + lines.join(''), headers);
    if (!request.destroyed)
      begin(request, span);
  });

  return {
    subscribers: {
      // Despite its name, this comes with the response's headers.
      'http.client.response.finish'({ request, response }) {
        requests.answer(request, response.statusCode);
        response.once('end', () => requests.end(request));
      },
      'http.client.request.error': ({ request, error }) => requests.end(request, describe(error)),
    },
    remove,
  };
}

/** @type {Source} */
function traceFetch(outlet) {
  const requests = new Requests(outlet, 'fetch');
  return {
    subscribers: {
      'undici:request:create'({ request }) {
        const span = outlet.isRecorded ? childOf(currentSpan()) : undefined;
        const host = hostOf(request, new URL(request.origin).hostname);
        requests.begin(request, request.origin + request.path, span);
        for (const [name, value] of headersToAdd(span, host, request.headers))
          request.addHeader(name, value);
      },
      'undici:request:headers': ({ request, response }) =>
        requests.answer(request, response.statusCode),
      'undici:request:trailers': ({ request }) => requests.end(request),
      'undici:request:error': ({ request, error }) => requests.end(request, describe(error)),
    },
  };
}

module.exports = { traceClients, traceFetch };
