// Where a span's time went, as far as the kernel's events tell.
import { bar, make } from './dom.js';
import { argumentList, counted, duration, threadLabel } from './words.js';

/** @type {[keyof States, string, string][]} */
export const STATES = [
  ['running_ns', 'running', 'on CPU'],
  ['runnable_ns', 'runnable', 'waiting for a CPU'],
  ['sleeping_ns', 'sleeping', 'asleep'],
  ['blocked_ns', 'blocked', 'blocked'],
];
const CAUSES_SHOWN = 5;

/** @param {States} item */
export function stateBar(item) {
  const whole = STATES.reduce((sum, [key]) => sum + (item[key] ?? 0), 0);
  let start = 0;
  return whole > 0 && make('span', 'states', STATES.map(([key, style, name]) => {
    const length = (item[key] ?? 0) / whole;
    const part = bar(style, start, length);
    part.title = `${name} ${duration(item[key] ?? 0)}`;
    start += length;
    return part;
  }));
}

/** @param {States} item */
function stateLegend(item) {
  return STATES.map(([key, style, name]) => !!item[key]
    && make('span', 'key', make('i', style), `${name} ${duration(item[key] ?? 0)}`));
}

/** @param {string[] | undefined} stack */
export const stackText = stack => !!stack?.length && make('code', 'stack', stack.join(' ← '));

/** @param {Share[] | undefined} shares */
function shareList(shares = []) {
  return shares.slice(0, CAUSES_SHOWN).map(({ name, count, total_ns: ns, args = [] }) => [
    name, ...count > 1 ? [`×${count}`] : [], duration(ns), ...args].join(' ')).join(', ');
}

/** @param {Waker} waker */
function wakerItem(waker) {
  const spans = shareList(waker.spans);
  return make('li', '', `${threadLabel(waker)}${spans && `, in ${spans}`}`, stackText(waker.stack));
}

/** @param {Wait} wait */
export function waitSummary(wait) {
  const name = STATES.find(([, style]) => style === wait.state)?.[2];
  const times = (wait.count ?? 1) > 1 ? ` in ${counted(wait.count ?? 1, 'wait')}` : '';
  return `${name} ${duration(wait.total_ns ?? wait.duration_ns)}${times}`;
}

/** @param {Wait} wait */
export function waitDetails(wait) {
  return [`${waitSummary(wait)} `, argumentList(wait.args), stackText(wait.stack),
    !!wait.wakers?.length && make('div', 'wakers',
      wait.state === 'runnable' ? 'The CPU was with' : 'Woken by',
      make('ol', '', wait.wakers.map(wakerItem)))];
}

/** @typedef {[string, import('./dom.js').Content | import('./dom.js').Content[]]} Fact */

/** Those with nothing to say are left out. @param {Fact[]} facts */
export function factList(facts) {
  return make('dl', '', facts.filter(([, content]) => [content].flat().some(Boolean))
    .flatMap(([term, content]) => [make('dt', '', term), make('dd', '', content)]));
}

/** @param {Causes} item @returns {Fact[]} */
export function causeFacts(item) {
  const functions = (item.functions ?? []).slice(0, CAUSES_SHOWN)
    .map(({ name, samples }) => `${name} (${counted(samples, 'sample')})`);
  return [
    ['Time', [stateBar(item), ...stateLegend(item)]],
    ['System calls', shareList(item.syscalls)],
    ['Functions', functions.join(', ')],
    ...(item.waits ?? []).slice(0, CAUSES_SHOWN)
      .map(wait => /** @type {Fact} */ (['Wait', waitDetails(wait)])),
  ];
}
