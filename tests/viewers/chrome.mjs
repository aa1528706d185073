// The reference: the events of a Chrome JSON file, in the form in which all readers are compared.
import { readFileSync } from 'node:fs';

/**
 * @typedef {object} Event
 * @property {'span' | 'instant' | 'async' | 'async instant' | 'counter'} kind
 * @property {string} name
 * @property {string} [category] counters have none in Perfetto
 * @property {number} [tid] only for what lies on a thread's own track
 * @property {number} time in ns from the JSON file's origin
 * @property {number} duration in ns
 * @property {Record<string, unknown>} args
 */

/** @param {Event[]} events */
export function inOrder(events) {
  return events.sort((a, b) => a.name.localeCompare(b.name) || (a.tid ?? 0) - (b.tid ?? 0) ||
    a.time - b.time || Number(a.args.value ?? 0) - Number(b.args.value ?? 0));
}

/**
 * @param {string} path
 * @param {boolean} [hasIds] whether a span's ids are among its arguments, as in the other formats
 * @returns {{raw: any[], origin: bigint, lost: number, events: Event[]}}
 */
export function readChrome(path, hasIds = false) {
  const { traceEvents: raw, metadata } = JSON.parse(readFileSync(path, 'utf8'));
  /** @type {Event[]} */
  const events = [];
  const begun = new Map();

  for (const { ph, cat: category, name, tid, ts, dur = 0, id2, args: own, ...rest } of raw) {
    const ids = hasIds ? Object.entries(rest).filter(([key]) => key.endsWith('_id')) : [];
    const args = { ...own, ...Object.fromEntries(ids) };
    const event = { name, time: Math.round(ts * 1000), duration: Math.round(dur * 1000), args };
    if (ph === 'X' || ph === 'I') {
      events.push({ ...event, kind: ph === 'X' ? 'span' : 'instant', category, tid });
    } else if (ph === 'C') {
      events.push({ ...event, kind: 'counter' });
    } else if (ph === 'n') {
      events.push({ ...event, kind: 'async instant', category });
    } else if (ph === 'b') {
      begun.set(id2.local, event);
    } else if (ph === 'e') {
      const begin = begun.get(id2.local);
      events.push({ ...begin, kind: 'async', category, duration: event.time - begin.time,
        args: { ...begin.args, ...args } });
    }
  }
  const { clock_origin_ns: origin, lost } = metadata.traceprobe;
  return { raw, origin: BigInt(origin), lost, events: inOrder(events) };
}
