// A row's durations, in equal steps of the logarithm from its shortest span to its longest.
import { bar, make } from './dom.js';
import { counted, duration } from './words.js';

const AXIS_LABELS = 5;

/** @param {SpanRow} row @param {number} place from 0 to 1 */
function durationAt(row, place) {
  return Math.expm1(Math.log1p(row.min_ns) * (1 - place) + Math.log1p(row.max_ns) * place);
}

/** @param {SpanRow} row @param {number} ns */
function placeOf(row, ns) {
  const range = Math.log1p(row.max_ns) - Math.log1p(row.min_ns);
  return range ? (Math.log1p(ns) - Math.log1p(row.min_ns)) / range : 0.5;
}

/** @param {SpanRow} row */
function columnsOf(row) {
  const steps = row.histogram.length;
  const most = Math.max(...row.histogram);
  return row.histogram.map((spans, i) => {
    const range = [i, i + 1].map(step => duration(durationAt(row, step / steps))).join(' to ');
    const column = make('span', { class: spans ? 'filled' : '', title: `${range}: ${counted(spans, 'span')}` });
    column.style.height = `${100 * spans / most}%`;
    return column;
  });
}

/** @param {SpanRow} row @param {string} style */
function chartOf(row, style) {
  const label = `Histogram from ${duration(row.min_ns)} to ${duration(row.max_ns)}`;
  return make('span', { class: `histogram ${style}`, role: 'img', 'aria-label': label }, columnsOf(row));
}

/** @param {SpanRow} row */
export const smallHistogram = row => chartOf(row, 'small');

/** @param {SpanRow} row */
export function largeHistogram(row) {
  /** @param {string} name @param {number} ns */
  const marker = (name, ns) => {
    const line = bar(`marker ${name}`, placeOf(row, ns), 0);
    line.append(make('span', '', `${name} ${duration(ns)}`));
    return line;
  };
  const axis = Array.from({ length: AXIS_LABELS },
    (_, i) => make('span', '', duration(durationAt(row, i / (AXIS_LABELS - 1)))));
  return make('figure', '',
    make('div', 'plot', chartOf(row, 'large'), marker('p50', row.p50_ns), marker('p99', row.p99_ns)),
    make('div', 'axis', axis),
    make('figcaption', 'note', `${counted(row.count, 'span')} on a logarithmic axis. `,
      `The tallest bar has ${counted(Math.max(...row.histogram), 'span')}.`));
}
