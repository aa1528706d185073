// GET /N answers with the number of primes below N. Each request is followed from JavaScript to a
// libuv worker in primes.c, and back.
'use strict';

const http = require('node:http');
const tp = require('traceprobe');
const primes = require('./build/Release/primes.node');

const MAX_LIMIT = 1e7;
const trace = tp.category('primes');
let lastId = 0, inFlight = 0;

/** @param {number} limit */
async function countPrimes(limit) {
  const id = ++lastId;
  trace.counter('in_flight', ++inFlight);
  trace.flowBegin('job', id);
  const count = await primes.count(limit, id);
  trace.flowEnd('job', id);
  trace.counter('in_flight', --inFlight);
  return count;
}

const server = http.createServer(async (request, response) => {
  const limit = Number(request.url.slice(1));
  if (!(limit >= 0 && limit <= MAX_LIMIT)) {
    response.writeHead(400).end(`ask for /N, with N up to ${MAX_LIMIT}\n`);
    return;
  }
  const count = await trace.asyncSpan('handle', { limit }, () => countPrimes(limit));
  trace.span('reply', { count }, () => response.end(`${count}\n`));
});

server.listen(process.env.PORT ?? 8080, '127.0.0.1', () =>
  console.log(`http://127.0.0.1:${server.address().port}/100000`));
process.once('SIGINT', () => server.close());
