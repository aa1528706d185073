// The page's sections, in order. One that the trace has nothing for is left out.
import { STATES, causeFacts, factList, stackText, stateBar, waitDetails, waitSummary } from './causes.js';
import { make } from './dom.js';
import { Flame } from './flame.js';
import { largeHistogram, smallHistogram } from './histogram.js';
import { Table } from './table.js';
import { waterfalls } from './waterfall.js';
import { argumentList, badge, count, counted, duration, leftOut, moment, share } from './words.js';
import { threadLabel, titleOf, titleText } from './words.js';

/** @template Row @typedef {import('./table.js').Column<Row>} Column */
/** @typedef {import('./dom.js').Content} Content */
/** @typedef {{ title: string, about: Content | Content[], body: Content | Content[] }} Section */

/** As in the terminal, a smaller change is not coloured. */
const NOTABLE_CHANGE = 0.05;

/** @param {number} number */
const signOf = number => number < 0 ? '−' : '+';

/**
 * @template Row
 * @param {Row[] | undefined} rows
 * @param {Column<Row>[]} columns
 * @param {import('./table.js').TableOptions<Row>} [options]
 */
const tableOf = (rows, columns, options) => !!rows?.length && new Table(rows, columns, options).element;

/**
 * @template {string} Key
 * @param {string} heading
 * @param {Key} key
 * @param {(value: number) => string} write
 * @returns {Column<Partial<Record<Key, number | string>>>}
 */
function figure(heading, key, write, meter = false) {
  /** @param {Partial<Record<Key, number | string>>} row */
  const cell = ({ [key]: value = 0 }) => typeof value === 'number' ? write(value) : String(value);
  return { heading, meter, cell, key: row => Number(row[key] ?? 0) };
}

/** @type {Column<Titled>} */
const NAME = { heading: 'Name', style: 'wide', key: titleText, cell: titleOf };
/** @type {Column<OnThread>} */
const THREAD = { heading: 'Thread', style: 'text', key: threadLabel, cell: threadLabel };
/** @type {Column<{ args: string[] }>} */
const ARGUMENTS = { heading: 'Arguments', style: 'wide', cell: row => argumentList(row.args) };
/** @type {Column<States>} */
const SPLIT = { heading: 'Split of time', style: 'text', cell: stateBar };
const COUNT = figure('Count', 'count', count);
const DURATION = figure('Duration', 'duration_ns', duration, true);
const BEGAN = figure('Began at', 'time_ns', moment);

/** @param {SpanRow[]} rows @param {number} [omitted] */
function spanTable(rows, omitted) {
  return tableOf(rows, [
    { ...NAME, cell: row => [titleOf(row), row.idle && badge('idle')] },
    COUNT,
    figure('Total', 'total_ns', duration, true),
    figure('Self', 'self_ns', duration, true),
    figure('p50', 'p50_ns', duration),
    figure('p99', 'p99_ns', duration),
    figure('Max', 'max_ns', duration),
    { heading: 'Min … max', style: 'text', cell: smallHistogram },
  ], { omitted, details: row => [largeHistogram(row)] });
}

/**
 * @param {string} heading
 * @param {keyof Figures} key
 * @param {(value: number) => string} write
 * @returns {Column<Change>[]}
 */
function changeColumns(heading, key, write) {
  /** @param {Change} row */
  const growth = ({ before, after }) => before?.[key] && after ? after[key] / before[key] - 1 : 0;
  /** @param {Change} row */
  const percent = row => {
    const change = growth(row);
    const tone = key === 'count' || Math.abs(change) <= NOTABLE_CHANGE ? 'note' : change > 0 ? 'bad' : 'good';
    const size = Math.round(100 * Math.abs(change));
    return !!row.before && !!row.after && make('span', tone, `${size ? signOf(change) : ''}${count(size)}%`);
  };
  return [
    {
      heading,
      key: row => row.after?.[key] ?? 0,
      cell: ({ before, after }) => [
        make('span', 'note', `${before ? write(before[key]) : 'none'} → `), after ? write(after[key]) : 'none'],
    },
    { heading: 'Change', key: growth, cell: percent },
  ];
}

/** @param {PageData} data @returns {Section} */
function comparison({ baseline, changes, changes_left_out: omitted }) {
  return {
    title: 'Comparison',
    about: `Since ${baseline?.label}. Time added is the change in the mean, times the count now.`,
    body: tableOf(changes, [
      { ...NAME, cell: row => [titleOf(row), !row.before && badge('new', 'warn'), !row.after && badge('gone')] },
      figure('Time added', 'added_ns', ns => `${signOf(ns)}${duration(Math.abs(ns))}`, true),
      ...changeColumns('Count', 'count', count),
      ...changeColumns('p50', 'p50_ns', duration),
      ...changeColumns('p99', 'p99_ns', duration),
    ], { omitted }),
  };
}

/** @param {PageData} data @returns {Section} */
function outlierFindings({ outliers }) {
  /** @param {Finding} finding */
  const describe = ({ kind, name, value }) => kind === 'argument' ? `have ${name}=${value}`
    : kind === 'argument_at_least' ? `have ${name} ≥ ${value}` : `in ${kind} ${name}`;
  /** @param {number | undefined} part @param {number | undefined} ns */
  const amount = (part, ns) => part === undefined ? duration(ns ?? 0) : share(part, 1);
  return {
    title: 'Outliers',
    about: outliers && `The slowest ${count(outliers.slow_count)} of ${count(outliers.count)} spans named ${
      outliers.name} take ${duration(outliers.slow_mean_ns)} on average, and the rest ${
      duration(outliers.rest_mean_ns)}.`,
    body: outliers && (tableOf(outliers.findings, [
      { heading: 'Finding', style: 'wide', key: describe, cell: describe },
      { heading: 'Slowest', cell: row => amount(row.slow_share, row.slow_ns) },
      { heading: 'The rest', cell: row => amount(row.rest_share, row.rest_ns) },
    ]) || make('p', '', 'Nothing stands out.')),
  };
}

/** @param {PageData} data @returns {Section[]} */
function trees(data) {
  const { requests = [], commands = [], tree_min_duration_ns: least } = data;
  const cut = !!least && make('p', 'note', `Too many spans: those under ${duration(least)} are left out.`);
  /** @param {string} style @param {string} text */
  const key = (style, text) => make('span', 'key', make('i', style), text);
  const waitKeys = data.wait_flame.length ? STATES.slice(1).map(([, style, name]) => key(style, name)) : [];
  return [
    {
      title: 'Slowest requests',
      about: [key('critical', 'critical path'), key('span', 'off that path'),
        key('span folded', 'several of one name'), ...waitKeys],
      // With no request of the program's own, the list holds the commands.
      body: requests.some(root => root.category !== 'kernel.process')
        && [...waterfalls(requests, true), cut, leftOut(data.requests_left_out, 'request')],
    },
    {
      title: 'Commands',
      about: 'The programs that ran, under those that started them.',
      body: (commands.length > 1 || commands[0]?.children.length > 0)
        && [...waterfalls(commands, false), cut, leftOut(data.commands_left_out, 'command')],
    },
  ];
}

/** @param {PageData} data @returns {Section[]} */
function flames(data) {
  /** @type {['span' | 'sample' | 'wait', string, string, (total: number) => string][]} */
  const kinds = [
    ['span', 'Span flame graph', 'Spans inside spans, on their threads. Width is time.', duration],
    ['sample', 'CPU flame graph', 'Sampled stacks. The kernel is blue.', total => counted(total, 'sample')],
    ['wait', 'Wait flame graph', 'The stacks of long waits. Width is time off the CPU.', duration],
  ];
  return kinds.map(([kind, title, about, amount]) => ({
    title,
    about,
    body: data[`${kind}_flame`].length > 0 && new Flame(data[`${kind}_flame`],
      data[`${kind}_flame_total`], data[`${kind}_flame_left_out`], amount).element,
  }));
}

/** @param {Span[] | undefined} spans @param {number | undefined} omitted */
function slowTable(spans, omitted) {
  const split = spans?.some(span => span.running_ns !== undefined) ? [SPLIT] : [];
  return tableOf(spans, [NAME, DURATION, BEGAN, THREAD, ...split, ARGUMENTS], {
    omitted,
    details: span => [factList([
      ['Began', `at ${moment(span.time_ns)} on ${threadLabel(span)}, in process ${span.pid}`],
      ['Arguments', argumentList(span.args)], ...causeFacts(span)])],
  });
}

/** @param {PageData} data @returns {Section[]} */
function kernelSections(data) {
  return [
    {
      title: 'Functions',
      about: 'Samples in which a function was innermost, and in which it was anywhere on the stack.',
      body: tableOf(data.functions, [
        { heading: 'Function', style: 'wide', key: row => row.name, cell: row => row.name },
        figure('Samples', 'samples', count, true),
        figure('With callees', 'samples_with_callees', count, true),
      ], { omitted: data.functions_left_out }),
    },
    {
      title: 'System calls',
      about: 'Those marked idle mostly wait for work, outside any span.',
      body: spanTable(data.spans.filter(row => row.syscall)),
    },
    {
      title: 'Slowest calls',
      about: 'On files and sockets.',
      body: slowTable(data.slowest_syscalls, data.slowest_syscalls_left_out),
    },
    {
      title: 'Failed calls',
      about: 'With the arguments of the first.',
      body: tableOf(data.failed_syscalls, [NAME, COUNT, BEGAN, THREAD, ARGUMENTS],
        { omitted: data.failed_syscalls_left_out }),
    },
    {
      title: 'Threads',
      about: 'How each spent its time.',
      body: tableOf(data.threads?.filter(row => row.running_ns !== undefined), [
        { ...THREAD, style: 'wide' }, ...STATES.map(([key, , name]) => figure(name, key, duration)), SPLIT,
      ], { omitted: data.threads_left_out }),
    },
    {
      title: 'Busy stretches',
      about: 'The longest, from one wait for work to the next.',
      body: tableOf(data.stretches, [{ ...THREAD, style: 'wide' }, DURATION, BEGAN, SPLIT], {
        omitted: data.stretches_left_out,
        details: row => [factList([['Busy in', stackText(row.stack)], ...causeFacts(row)])],
      }),
    },
    {
      title: 'Stuck threads',
      about: 'Waits that never ended.',
      body: tableOf(data.stuck, [THREAD, { heading: 'Wait', cell: waitSummary }, BEGAN, ARGUMENTS],
        { omitted: data.stuck_left_out, details: waitDetails }),
    },
  ];
}

/** @param {PageData} data @returns {Section[]} */
export function sectionsOf(data) {
  /** @param {number} value */
  const reading = value => Number.isInteger(value) ? count(value) : String(Number(value.toPrecision(6)));
  return [
    comparison(data),
    outlierFindings(data),
    {
      title: 'Spans',
      about: 'Self is the time in no child span. Open a row for its histogram.',
      body: spanTable(data.spans.filter(row => !row.syscall), data.spans_left_out),
    },
    ...trees(data),
    ...flames(data),
    {
      title: 'Slowest spans',
      about: 'Open a row for where its time went.',
      body: slowTable(data.slowest, data.slowest_left_out),
    },
    {
      title: 'Unfinished',
      about: 'Spans whose ends never came. They are not in the table of spans.',
      body: tableOf(data.unfinished, [NAME, COUNT, figure('Longest, at least', 'at_least_ns', duration)],
        { omitted: data.unfinished_left_out }),
    },
    ...kernelSections(data),
    {
      title: 'Counters',
      about: 'Processes are taken together.',
      body: tableOf(data.counters, [NAME, figure('Values', 'count', count), figure('Min', 'min', reading),
        figure('Max', 'max', reading), figure('Last', 'last', reading)], { omitted: data.counters_left_out }),
    },
    {
      title: 'Instants',
      about: 'Events with no duration.',
      body: tableOf(data.instants, [NAME, { ...COUNT, meter: true }, figure('First at', 'first_ns', moment)],
        { omitted: data.instants_left_out }),
    },
  ].filter(section => section.body);
}
