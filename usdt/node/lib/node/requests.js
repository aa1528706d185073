// The spans of HTTP requests, which are kept on the requests themselves.
'use strict';

const { freshId } = require('../id.js');
const { ASYNC_BEGIN, ASYNC_END } = require('../kind.js');

/** @import { Outlet } from '../outlet.js' */
/** @import { Span } from '../span.js' */

const OPEN = Symbol('traceprobe.open');
const FIRST_SERVER_ERROR = 500;

/** The open spans of one name. A request has several ways to end, and the first counts. */
class Requests {
  #keepsQuery = !/^(0|false|no|off)$/i.test(process.env.TRACEPROBE_HTTP_QUERY?.trim() ?? '');

  /**
   * @param {Outlet} outlet
   * @param {string} name
   */
  constructor(outlet, name) {
    this.outlet = outlet;
    this.name = name;
  }

  /** @type {(request: any, url: string, span: Span | undefined) => void} */
  begin(request, url, span) {
    const id = freshId();
    request[OPEN] = { id, status: undefined };
    this.outlet.emit(ASYNC_BEGIN, this.name, id,
      { method: request.method, url: this.#keepsQuery ? url : url.split(/[?#]/, 1)[0] },
      undefined, span);
  }

  /** @type {(request: any, status: number | undefined) => void} */
  answer(request, status) {
    if (request[OPEN])
      request[OPEN].status = status;
  }

  /** @type {(request: any, error?: string, route?: string) => void} */
  end(request, error, route) {
    if (!request[OPEN])
      return;
    const { id, status } = request[OPEN];
    /** @type {Record<string, unknown>} */
    const args = {};
    request[OPEN] = undefined;
    if (route !== undefined)
      args.route = route;
    if (status !== undefined)
      args.status = status;
    if (error !== undefined || status >= FIRST_SERVER_ERROR)
      args.error = error ?? `HTTP ${status}`;
    this.outlet.emit(ASYNC_END, this.name, id, args);
  }
}

module.exports = { Requests };
