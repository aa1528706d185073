// The shop's front end. GET /buy/N has the stock service reserve item N. With traceprobe/register,
// the fetch carries a traceparent header, and there is nothing else to do.
'use strict';

const http = require('node:http');
const shop = require('traceprobe').category('shop');

async function checkout(item) {
  const reply = await fetch(`http://127.0.0.1:8081/reserve/${item}`);
  const text = await reply.text();
  if (!reply.ok)
    throw new Error(text);
  return shop.span('receipt', { item }, () => `item ${item}: ${text}`);
}

http.createServer((request, response) => {
  const item = Number(/^\/buy\/(\d{1,6})$/.exec(request.url)?.[1]);
  if (Number.isNaN(item))
    return response.writeHead(404).end('ask for /buy/N\n');
  shop.asyncSpan('checkout', { item }, () => checkout(item)).then(
    (receipt) => response.end(receipt),
    (error) => response.writeHead(502).end(`${error.message}\n`));
}).listen(8080, '127.0.0.1', () => console.log('ready'));
