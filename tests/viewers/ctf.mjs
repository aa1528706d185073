// A CTF trace's events, from the text that babeltrace2 prints.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';

import { inOrder } from './chrome.mjs';

const LINE = /^\S+ +(?<category>[\w.]+):(?<name>.*?): (?<context>\{ vpid.*), \{(?<args>[^{}]*)\}$/;
const FIELD = /(\w+) = (?:\( )?("[^"]*"|[^ ,]+)/g;

/** @type {Record<string, import('./chrome.mjs').Event['kind']>} */
const KINDS = {
  span: 'span',
  instant: 'instant',
  flow_begin: 'instant',
  flow_step: 'instant',
  flow_end: 'instant',
  async: 'async',
  async_instant: 'async instant',
  counter: 'counter',
};

/**
 * @param {string} text
 * @returns {Record<string, any>}
 */
function fields(text, number = /** @type {(text: string) => unknown} */ (Number)) {
  return Object.fromEntries([...text.matchAll(FIELD)].map(([, key, value]) =>
    [key, value.startsWith('"') ? value.slice(1, -1).replace(/\\(.)/g, '$1') : number(value)]));
}

/**
 * @param {string} line
 * @param {bigint} origin
 * @returns {import('./chrome.mjs').Event}
 */
function parse(line, origin) {
  const { category, name, context, args } = LINE.exec(line)?.groups ?? assert.fail(line);
  const { vtid, kind: label, start_ns: start, duration_ns: duration = 0 } = fields(context, BigInt);
  const kind = KINDS[label];

  return {
    kind,
    name,
    time: Number(start - origin),
    duration: Number(duration),
    args: fields(args),
    ...kind !== 'counter' && { category },
    ...(kind === 'span' || kind === 'instant') && { tid: Number(vtid) },
  };
}

/**
 * Throws if babeltrace2 so much as warns.
 * @param {string} path
 * @param {bigint} origin
 */
export function readCtf(path, origin) {
  const { status, stdout, stderr } = spawnSync('babeltrace2',
    ['--clock-cycles', '--no-delta', '--fields=emf', path], { encoding: 'utf8', maxBuffer: 1 << 28 });

  assert.deepEqual({ status, stderr }, { status: 0, stderr: '' });
  return inOrder(stdout.trimEnd().split('\n').map(line => parse(line, origin)));
}
