// What the tests share: a folder, the CLI, and a Chromium in which no name resolves.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';

import { chromium } from 'playwright-core';

export const cli = process.env.TRACEPROBE ?? '';
export const folder = mkdtempSync(`${tmpdir()}/traceprobe-views-`);
process.on('exit', () => rmSync(folder, { recursive: true, force: true }));

/** @param {string[]} args */
export function traceprobe(...args) {
  const { status, stdout, stderr } = spawnSync(cli, args, { cwd: folder, encoding: 'utf8' });
  if (status !== 0) throw new Error(`traceprobe ${args.join(' ')}: ${stderr}`);
  return stdout;
}

/** @param {string} name @param {object[]} events spans of one thread, unless they say otherwise */
export function writeTrace(name, events) {
  const traceEvents = events.map(event => ({ ph: 'X', cat: 'app', pid: 1, tid: 1, ...event }));
  writeFileSync(`${folder}/${name}`, JSON.stringify({ traceEvents }));
}

export function launch() {
  return chromium.launch({
    executablePath: spawnSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).stdout.trim(),
    env: { ...process.env, HOME: folder },
    args: ['--disable-gpu', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
  });
}
