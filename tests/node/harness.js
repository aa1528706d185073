// Runs a function as a program of its own, with or without the traceprobe command.
'use strict';

const assert = require('node:assert/strict');
const { spawn } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { createInterface } = require('node:readline');

const ROOT = path.join(__dirname, '../..');
const PACKAGE = path.join(ROOT, 'usdt/node');
const CLI =
  process.env.TRACEPROBE ?? process.env.TEST_CLI ?? path.join(ROOT, 'build/cli/traceprobe');
const PEERS = path.join(__dirname, 'node_modules');
const REGISTER = ['-r', 'traceprobe/register'];

/** The options of a test that runs a package of ./package.json. */
function needs(name) {
  const isThere = process.env.CI === 'true' || fs.existsSync(path.join(PEERS, name));
  return { skip: !isThere && `needs ${name}: run npm ci in tests/node` };
}

class Process {
  stdout = '';
  stderr = '';

  constructor([program, ...args], options) {
    this.child = spawn(program, args, { timeout: 120000, killSignal: 'SIGKILL', ...options });
    this.pid = this.child.pid;
    for (const stream of ['stdout', 'stderr'])
      this.child[stream].setEncoding('utf8').on('data', (text) => (this[stream] += text));
    this.lines = createInterface(this.child.stdout)[Symbol.asyncIterator]();
    this.status = once(this.child, 'close').then(([status, signal]) => status ?? signal);
  }

  async line() {
    const { value, done } = await this.lines.next();
    assert.ok(!done, `the process ended: ${this.stderr}`);
    return value;
  }

  /** Has a program that calls `serve` evaluate an expression. */
  async ask(expression) {
    this.child.stdin.write(`${expression.replaceAll('\n', ' ')}\n`);
    return JSON.parse(await this.line());
  }

  async succeed() {
    this.child.stdin.end();
    assert.equal(await this.status, 0, this.stderr);
    return this;
  }
}

class Recorder extends Process {
  async started() {
    while (!this.stderr.includes('traceprobe: recording')) {
      const more = await Promise.race([once(this.child.stderr, 'data'), this.status]);
      assert.ok(Array.isArray(more), this.stderr);
    }
    return this;
  }

  async stop() {
    this.child.kill('SIGINT');
    return this.trace();
  }

  async trace() {
    await this.succeed();
    return readTrace(this.output);
  }
}

function readTrace(file) {
  const { traceEvents, metadata } = JSON.parse(fs.readFileSync(file, 'utf8'));
  const events = traceEvents.filter((event) => event.ph !== 'M');
  assert.equal(metadata.traceprobe.lost, 0);
  return {
    events,
    hits: metadata.traceprobe.events,
    all: (ph, name) => events.filter((event) => event.ph === ph && (!name || event.name === name)),
  };
}

/** Goes into each program, for Process.ask. */
function serve() {
  require('node:readline').createInterface(process.stdin).on('line', async (line) =>
    console.log(JSON.stringify(await eval(line) ?? null)));
}

/** A folder in which the package is installed. It and its processes end with the test. */
class Sandbox {
  #processes = [];
  #files = 0;

  constructor(t) {
    this.folder = fs.mkdtempSync(path.join(os.tmpdir(), 'traceprobe node-'));
    fs.mkdirSync(this.path('node_modules'));
    fs.symlinkSync(PACKAGE, this.path('node_modules/traceprobe'));
    t.after(() => {
      this.#processes.forEach((started) => started.child.kill('SIGKILL'));
      fs.rmSync(this.folder, { recursive: true });
    });
  }

  path(name) {
    return path.join(this.folder, name);
  }

  /** The command that runs `main(tp, assert)`, which can use nothing else of its file. */
  program(main, flags = []) {
    const file = this.path(`program-${++this.#files}.js`);
    fs.writeFileSync(file, `'use strict'; const tp = require('traceprobe'); ${serve}
      (${main})(tp, require('node:assert/strict'));`);
    return [process.execPath, ...flags, file];
  }

  start(command, { env, Kind = Process, ...options } = {}) {
    // A child that inherited NODE_TEST_CONTEXT would take itself for a test.
    const environment =
      { ...process.env, NODE_TEST_CONTEXT: undefined, NODE_PATH: PEERS, TRACEPROBE: CLI, ...env };
    const started = new Kind(command, { cwd: this.folder, env: environment, ...options });
    this.#processes.push(started);
    return started;
  }

  run(main, flags, options) {
    return this.start(this.program(main, flags), options).succeed();
  }

  /** A running program that answers `ask`. */
  async puppet(flags) {
    const puppet = this.start(this.program(() => serve(), flags));
    await puppet.ask('0');
    return puppet;
  }

  recorder(args, options) {
    const output = this.path(`trace-${++this.#files}.json`);
    const command = [CLI, 'record', '-o', output, ...args];
    return Object.assign(this.start(command, { ...options, Kind: Recorder }), { output });
  }

  attach(target, ...args) {
    return this.recorder(['-p', String(target.pid), ...args]).started();
  }

  record(main, args = [], flags = []) {
    return this.recorder([...args, '--', ...this.program(main, flags)]).trace();
  }

  /** Records in the format that has every id. */
  async rows(main, flags, env, filter = '*') {
    const output = this.path(`trace-${++this.#files}.rows`);
    const command = [CLI, 'record', '-c', filter, '-o', output, '--', ...this.program(main, flags)];
    const { stdout } = await this.start(command, { env }).succeed();
    const rows = fs.readFileSync(output, 'utf8').trim().split('\n').map((row) => JSON.parse(row));
    for (const row of rows)
      row.args = Object.fromEntries(row.arg_keys.map((key, i) => [key, row.arg_values[i]]));
    return { stdout, rows: rows.filter((row) => row.category !== 'traceprobe') };
  }
}

module.exports = { CLI, PACKAGE, REGISTER, ROOT, Sandbox, needs, readTrace };
