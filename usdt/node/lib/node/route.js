// The template of a served request's route, such as /users/:id.
//
// Express has no channel, but sets `baseUrl` on the request as it enters a router, and `route` as
// it picks one. `baseUrl` has values in place of parameters, and is taken back on the way out, so
// both are watched as they are set. Fastify has a channel.
'use strict';

const ROUTING = Symbol('traceprobe.routing');

/** @param {string} segment */
function decode(segment) {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

/**
 * Puts each parameter's name in place of its value, from the right.
 * @type {(path: string, params: Record<string, unknown> | undefined) => string}
 */
function toTemplate(path, params) {
  const segments = path.split('/'), values = segments.map(decode);
  for (const [key, value] of Object.entries(params ?? {}).reverse()) {
    const at = values.lastIndexOf(/** @type {string} */ (value));
    if (at > 0) {
      segments[at] = `:${key}`;
      values.length = at;
    }
  }
  return segments.join('/');
}

class Routing {
  /** @type {any} */
  baseUrl;
  /** @type {any} */
  route;
  /** @type {Map<string, string> | undefined} the template of each baseUrl that it has had */
  bases;
  /** @type {string | undefined} */
  template;

  get base() {
    return this.bases?.get(this.baseUrl) ?? '';
  }

  /** @type {(baseUrl: unknown, params: any) => void} */
  enter(baseUrl, params) {
    if (typeof baseUrl === 'string' && baseUrl !== '' && !this.bases?.has(baseUrl)) {
      const added = baseUrl.slice(this.baseUrl?.length);
      (this.bases ??= new Map()).set(baseUrl, this.base + toTemplate(added, params));
    }
    this.baseUrl = baseUrl;
  }

  /** @param {any} route */
  pick(route) {
    if (route?.stack)
      this.template = route.path === '/' && this.base ? this.base : `${this.base}${route.path}`;
    this.route = route;
  }
}

/** @type {Record<string, PropertyDescriptor & ThisType<any>>} */
const WATCHED = {
  baseUrl: {
    configurable: true,
    get() {
      return this[ROUTING].baseUrl;
    },
    set(baseUrl) {
      this[ROUTING].enter(baseUrl, this.params);
    },
  },
  route: {
    configurable: true,
    get() {
      return this[ROUTING].route;
    },
    set(route) {
      this[ROUTING].pick(route);
    },
  },
};

/** @param {any} request */
function watchRouting(request) {
  request[ROUTING] = new Routing();
  Object.defineProperty(request, 'baseUrl', WATCHED.baseUrl);
  Object.defineProperty(request, 'route', WATCHED.route);
}

/** @type {(request: any) => string | undefined} */
const routeOf = (request) => request[ROUTING].template;

const routeSubscribers = {
  /** @param {any} message */
  'tracing:fastify.request.handler:start'({ request, route }) {
    request.raw[ROUTING].template = route.url;
  },
};

module.exports = { routeOf, routeSubscribers, watchRouting };
