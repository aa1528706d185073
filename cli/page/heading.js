// The top of the page: what the trace is, and every reason to doubt its figures.
import { button, make } from './dom.js';
import { count, counted, duration, moment, share } from './words.js';

/** @param {Totals} trace */
function caveatsOf(trace) {
  /** @param {number} number @param {string} noun @param {string} rest */
  const some = (number, noun, rest) => number > 0 && `${counted(number, noun)} ${rest}`;
  return [
    some(trace.lost, 'event',
      `lost (${share(trace.lost, trace.lost + trace.events)}): counts and totals are too low`),
    ...trace.notices.map(({ name, count: times, first_ns: ns, args = [] }) => [
      name, ...times > 1 ? [`${count(times)} times, first`] : [], `at ${moment(ns)}`, ...args].join(' ')),
    some(trace.uncertain_gaps, 'place', 'where events may be missing'),
    some(trace.unmatched_ends, 'end', 'with no begin left out'),
    some(trace.non_finite, 'counter value', 'left out as not finite'),
    some(trace.unknown_events, 'event', 'of an unknown kind left out'),
    some(trace.other_spans ?? 0, 'span', 'past the limit on groups, in (other)'),
    trace.min_duration_ns > 0 && `Spans under ${duration(trace.min_duration_ns)} were not recorded`,
    trace.sample > 1 && `Only one request in ${count(trace.sample)} was recorded`,
  ].filter(text => text !== false);
}

function themeSwitch() {
  const { dataset } = document.documentElement;
  return button('', 'Light / dark', () => {
    const isDark = dataset.theme ? dataset.theme === 'dark'
      : matchMedia('(prefers-color-scheme: dark)').matches;
    dataset.theme = isDark ? 'light' : 'dark';
  });
}

/** @param {PageData} data */
export function pageHeading(data) {
  const { baseline } = data;
  const caveats = [
    ...caveatsOf(data),
    ...baseline ? caveatsOf(baseline).map(text => `In ${baseline.label}: ${text}`) : [],
  ];
  /** @param {string} value @param {string} name @param {string} [tone] */
  const total = (value, name, tone = '') => make('li', tone, make('strong', '', value), ` ${name}`);
  return make('header', '',
    make('div', 'banner',
      make('div', '', make('p', 'brand', 'traceprobe report'), make('h1', '', data.label)),
      make('ul', 'totals',
        total(count(data.events), data.events === 1 ? 'event' : 'events'),
        total(duration(data.end_ns), data.from_ns ? `end, from ${moment(data.from_ns)}` : 'duration'),
        total(count(data.thread_count), data.thread_count === 1 ? 'thread' : 'threads'),
        total(count(data.lost), 'lost', data.lost ? 'bad' : data.uncertain_gaps ? '' : 'good')),
      themeSwitch()),
    caveats.length > 0 && make('ul', 'caveats', caveats.map(text => make('li', '', text))));
}
