// tp.record(): runs `traceprobe record` on this process, and `traceprobe ctl` to change it.
'use strict';

const { spawn } = require('node:child_process');
const { randomUUID } = require('node:crypto');
const addon = require('./addon.js');
const { patternsOf } = require('./filter.js');
const { flushHooks, refreshHooks } = require('./hooks.js');

/** @import { Socket } from 'node:net' */
/** @import { Recording, RecordOptions, RecordResult } from '../index.js' */

/** A long recording may warn without end. */
const KEPT_OUTPUT = 16384;
const STARTED = /^traceprobe: recording.*\n/m;
const CHOSE_AGENT = /^traceprobe: using the agent.*\n/m;
const WROTE = /^traceprobe: wrote (.*): (\d+) events, (\d+) lost/m;
const USAGE_STATUS = 2;

/** One run of the `traceprobe` command. */
class Command {
  stdout = '';
  stderr = '';

  /**
   * @param {string[]} args
   * @param {'pipe' | 'inherit' | 'ignore'} stdout
   */
  constructor(args, stdout) {
    const program = process.env.TRACEPROBE || 'traceprobe';
    // Detached, so that it outlives a Ctrl-C and records how the program shuts down.
    this.child = spawn(program, args, { stdio: ['ignore', stdout, 'pipe'], detached: true });
    for (const stream of /** @type {const} */ (['stdout', 'stderr'])) {
      this.child[stream]?.setEncoding('utf8').on('data', (text) => {
        this[stream] = (this[stream] + text).slice(-KEPT_OUTPUT);
      });
    }
    /** @type {Promise<Error | undefined>} */
    this.failure = new Promise((resolve) => {
      this.child.on('error', (cause) => resolve(new Error(`traceprobe: cannot run "${program}" ` +
        `(${cause.message}): install the traceprobe command, or set TRACEPROBE to its path`,
      { cause })));
      this.child.on('close', (status, signal) => {
        const message = this.stderr.replace(CHOSE_AGENT, '').replace(STARTED, '').trim();
        const text = signal ? `traceprobe: "${program}" was killed by ${signal}` : message;
        resolve(status === 0 ? undefined : new (status === USAGE_STATUS ? TypeError : Error)(text));
      });
    });
  }

  async finished() {
    const failure = await this.failure;
    if (failure)
      throw failure;
  }

  /** @param {RegExp} line */
  printed(line) {
    return new Promise((resolve, reject) => {
      this.child.stderr?.on('data', () => line.test(this.stderr) && resolve(undefined));
      this.failure.then((failure) => reject(failure ?? new Error(this.stderr || this.stdout)));
    });
  }

  /** @param {'ref' | 'unref'} method */
  holdEventLoop(method) {
    this.child[method]();
    /** @type {Socket} */ (this.child.stderr)[method]();
  }
}

/**
 * @param {Command} recorder
 * @returns {Promise<RecordResult>}
 */
async function stopRecorder(recorder) {
  flushHooks();
  recorder.holdEventLoop('ref');
  recorder.child.kill('SIGINT');
  await recorder.finished().finally(refreshHooks);
  const [, output, events, lost] = WROTE.exec(recorder.stderr) ?? [];
  return { output, events: Number(events), lost: Number(lost) };
}

/**
 * @param {Command} recorder
 * @param {string} session
 * @param {string[]} starting its patterns
 * @returns {Recording}
 */
function control(recorder, session, starting) {
  const filters = new Map([['', starting]]);
  /** @type {Promise<unknown>} Changes take effect in the order of their calls. */
  let latest = Promise.resolve();
  /** @type {Promise<RecordResult> | undefined} */
  let stopped;

  /** @param {string[]} args */
  function ctl(...args) {
    if (stopped)
      throw new Error('traceprobe: this recording has been stopped');
    const reply = latest.then(async () => {
      flushHooks();
      const command = new Command(['ctl', session, ...args], 'pipe');
      await command.finished();
      refreshHooks();
      return command.stdout.trim();
    });
    latest = reply.catch(() => {});
    return reply;
  }

  return {
    async add(filter) {
      const patterns = patternsOf(filter);
      const token = await ctl('add', '--', patterns.join());
      filters.set(token, patterns);
      return token;
    },
    async remove(token) {
      await ctl('remove', '--', String(token));
      filters.delete(String(token));
    },
    async set(filter) {
      const patterns = patternsOf(filter);
      await ctl('set', '--', patterns.join());
      filters.set('', patterns);
    },
    pause: async () => void await ctl('pause'),
    resume: async () => void await ctl('resume'),
    categories: () => [...new Set([...filters.values()].flat())],
    stop: () => (stopped ??= latest.then(() => stopRecorder(recorder))),
  };
}

/** @param {RecordOptions} options */
async function record(options = {}) {
  if (typeof options !== 'object' || options === null)
    throw new TypeError('traceprobe: record() takes an object, such as { output: "trace.json" }');
  const { categories = '*', output, args = [], ...unknown } = options;
  const patterns = patternsOf(categories);
  for (const key of Object.keys(unknown))
    throw new TypeError(`traceprobe: record() takes categories, output and args, not "${key}"`);
  if (output !== undefined && typeof output !== 'string')
    throw new TypeError('traceprobe: the output is a string, such as "trace.json"');
  if (!Array.isArray(args) || !args.every((arg) => typeof arg === 'string'))
    throw new TypeError('traceprobe: args is an array of strings, such as ["--sample", "10"]');
  if (addon.failure)
    throw new Error(`traceprobe: recording needs the addon, and ${addon.failure}`);

  const session = `node-${randomUUID()}`;
  const recorder = new Command([
    'record', ...args, `--pid=${process.pid}`, `--name=${session}`, `--categories=${patterns}`,
    ...(output === undefined ? [] : [`--output=${output}`]),
  ], output === '-' ? 'inherit' : 'ignore');
  await recorder.printed(STARTED);
  recorder.holdEventLoop('unref');
  refreshHooks();
  return control(recorder, session, patterns);
}

module.exports = { record };
