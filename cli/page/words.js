// Figures and names, written as the terminal's report writes them.
import { make } from './dom.js';

/** @type {[string, number][]} */
const UNITS = [['ns', 1000], ['µs', 1000], ['ms', 1000], ['s', 60], ['min', 60], ['h', 0]];

/** @param {number} ns */
export function duration(ns) {
  let value = ns;
  let unit = 0;
  for (; value >= 999.5 && UNITS[unit][1]; unit++) value /= UNITS[unit][1];
  const places = unit ? Number(value < 99.95) + Number(value < 9.995) : 0;
  return `${value.toFixed(places)}\u00a0${UNITS[unit][0]}`;
}

/** As --from takes it. @param {number} ns */
export const moment = ns => `${(Math.floor(ns / 1e3) / 1e6).toFixed(6)}s`;

/** @param {number} number */
export const count = number => number.toLocaleString('en-US');

/** @param {number} number @param {string} noun */
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? '' : 's'}`;

/** @param {number} part @param {number} whole */
export function share(part, whole) {
  const percent = whole ? 100 * part / whole : 0;
  return part && percent < 0.1 ? '<0.1%' : `${percent.toFixed(percent < 10 ? 1 : 0)}%`;
}

/** @param {OnThread} item */
export const threadLabel = item => item.thread ? `${item.thread}/${item.tid}` : `thread ${item.tid}`;

/** @param {Titled} item */
export const titleText = item => [item.name, item.category, ...item.by ?? []].join(' ');

/** @param {string} text @param {string} [tone] */
export const badge = (text, tone = '') => make('span', `badge ${tone}`, text);

/** @param {string[] | undefined} args */
export const argumentList = args => !!args?.length && make('code', '', args.join('  '));

/** @param {Titled} item */
export function titleOf(item) {
  return make('span', 'title', item.category && make('span', 'category', item.category), ' ',
    make('span', 'name', item.name), ' ', argumentList(item.by), item.async && badge('async'));
}

/** @param {number | undefined} number @param {string} noun */
export function leftOut(number, noun) {
  return !!number && make('p', 'note', `${counted(number, noun)} left out, to keep this page small.`);
}
