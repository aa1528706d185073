// Perfetto and catapult, through the program that TRACEPROBE_VIEW names. It runs them in Chromium,
// and leaves in its cache a module that can query Perfetto's trace processor.
import { execFileSync } from 'node:child_process';
import { homedir } from 'node:os';

import { inOrder } from './chrome.mjs';

export const viewer = process.env.TRACEPROBE_VIEW ?? '';

/**
 * What that viewer imported. Throws if it had a problem.
 * @param {string} path
 * @param {'perfetto' | 'catapult'} kind
 * @returns {Record<string, number>}
 */
export function view(path, kind) {
  return JSON.parse(execFileSync(viewer, [path, kind], { encoding: 'utf8' }));
}

// An answer must stay small, so each query takes one share of the rows.
const SHARES = 24;

/** @param {bigint} origin */
const queries = origin => Array.from({ length: SHARES }, (_, share) => [
  `select json_group_array(json_array(category, slice.name, ts - ${origin}, dur, tid, json((
     select json_group_array(json_array(key, value_type, int_value, real_value, string_value))
     from args where args.arg_set_id = slice.arg_set_id
       and (key glob 'args.*' or key glob 'debug.*')))))
   from slice left join thread_track on track_id = thread_track.id left join thread using (utid)
   where slice.id % ${SHARES} = ${share}`,
  `select json_group_array(json_array(name, ts - ${origin}, value))
   from counter join counter_track on track_id = counter_track.id
   where counter.id % ${SHARES} = ${share}`,
]).flat();

/** @param {[string, string, number, number, string]} row */
function argument([key, type, integer, real, string]) {
  const value = type === 'bool' ? integer !== 0 : string ?? real ?? integer;
  return [key.slice(key.indexOf('.') + 1), value];
}

/**
 * Call `view` first, which fills the cache.
 * @param {string} path
 * @param {bigint} origin the trace processor's time at the reference's origin
 * @returns {Promise<import('./chrome.mjs').Event[]>}
 */
export async function readPerfetto(path, origin) {
  const cache = process.env.XDG_CACHE_HOME ?? `${homedir()}/.cache`;
  const { start, perfettoSql } = await import(`${cache}/traceprobe-view/view.mjs`);
  const browser = await start();
  try {
    browser.file = path;
    const { errors, rows } = await perfettoSql(await browser.page('/blank'), queries(origin));
    if (errors.length) throw new Error(errors.join('\n'));

    /** @param {number} query */
    const answers = query => Array.from({ length: SHARES }, (_, i) => rows[2 * i + query]).flat();
    /** @type {import('./chrome.mjs').Event[]} */
    const events = [];
    for (const [category, name, time, duration, tid, args] of answers(0)) {
      const event = { category, name, time, duration, args: Object.fromEntries(args.map(argument)) };
      events.push(tid === null ? { ...event, kind: duration ? 'async' : 'async instant' }
        : { ...event, kind: duration ? 'span' : 'instant', tid });
    }
    // The JSON importer adds the argument's key to a counter's name.
    for (const [name, time, value] of answers(1)) {
      events.push({ kind: 'counter', name: name.replace(/ value$/, ''), time, duration: 0,
        args: { value } });
    }
    return inOrder(events);
  } finally {
    await browser.stop();
  }
}
