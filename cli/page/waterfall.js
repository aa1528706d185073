// Trees of spans on a time axis: requests with their critical path, and commands.
import { causeFacts, factList } from './causes.js';
import { bar, button, disclosure, make } from './dom.js';
import { argumentList, badge, count, counted, duration, moment, threadLabel, titleOf } from './words.js';

const TICKS = 4;
const FIRST_TREES = 4;
const DEEPEST_INDENT = 16;

/** The tree itself shows what the headers say. @param {TreeNode} node */
const ownArguments = node => node.args.filter(text => !text.startsWith('traceparent'));

/** @param {TreeNode} node @param {boolean} isRequest */
function nodeDetails(node, isRequest) {
  const folded = node.count > 1
    && `${counted(node.count, 'span')}. The longest took ${duration(node.max_ns)}, and has these arguments.`;
  return make('div', 'details', factList([
    ['Began', `at ${moment(node.time_ns)} on ${threadLabel(node)}, in process ${node.pid}`],
    ['Folded', folded],
    ['Arguments', argumentList(node.args)],
    ['Self time', isRequest && duration(node.self_ns)],
    ['Critical path', isRequest && node.critical && `${duration(node.critical_ns)} of its own`],
    ...causeFacts(node),
  ]));
}

/** @param {TreeNode} node @param {TreeRoot} root @param {boolean} isRequest */
function nodeTrack(node, root, isRequest) {
  /** @param {string} style @param {number} begin @param {number} end */
  const stretch = (style, begin, end) => {
    const whole = root.end_to_end_ns || 1;
    const from = Math.max(begin, node.time_ns, root.time_ns);
    return bar(style, (from - root.time_ns) / whole, Math.max(Math.min(end, node.end_ns) - from, 0) / whole);
  };
  const style = ['span', isRequest && node.critical && 'critical', node.count > 1 && 'folded'];
  return make('span', 'track', stretch(style.filter(Boolean).join(' '), node.time_ns, node.end_ns),
    (node.waits ?? []).map(wait => stretch(`wait ${wait.state}`, wait.time_ns, wait.time_ns + wait.duration_ns)));
}

/** @param {TreeRoot} root @param {boolean} isRequest */
function waterfallOf(root, isRequest) {
  const ticks = Array.from({ length: TICKS + 1 },
    (_, i) => make('span', '', i ? duration(root.end_to_end_ns * i / TICKS) : '0'));
  const chart = make('div', 'waterfall',
    make('div', 'step scale', make('span', 'note', `at ${moment(root.time_ns)}`),
      make('span', ''), make('span', 'axis', ticks)));

  /** @param {TreeNode} node @param {number} depth @param {TreeNode} [parent] */
  function add(node, depth, parent) {
    const moves = isRequest && (parent?.tid !== node.tid || parent.pid !== node.pid);
    const step = make('div', 'step');
    const label = disclosure([
      titleOf(node), node.count > 1 && badge(`×${count(node.count)}`),
      node.failed > 0 && badge('failed', 'bad'), node.unfinished > 0 && badge('unfinished', 'warn'),
      isRequest && node.critical && make('span', 'unseen', ' (on the critical path)'),
      moves && make('span', 'note', ` on ${threadLabel(node)} `),
      !!parent && argumentList(ownArguments(node)),
    ], () => {
      const details = nodeDetails(node, isRequest);
      step.after(details);
      return details;
    });
    const more = (node.more_children ?? 0) + (node.children_left_out ?? 0);
    step.style.setProperty('--depth', String(Math.min(depth, DEEPEST_INDENT)));
    step.append(label, make('span', 'number', duration(node.duration_ns)), nodeTrack(node, root, isRequest));
    chart.append(step);
    for (const child of node.children.sort((a, b) => a.time_ns - b.time_ns)) add(child, depth + 1, node);
    if (more) chart.append(make('p', 'note', `At least ${counted(more, 'span')} in ${node.name} left out.`));
  }

  add(root, 0);
  return make('div', 'scroll', chart);
}

/** The first is open, and each other is drawn when it is opened. @param {TreeRoot[]} roots @param {boolean} isRequest */
export function waterfalls(roots, isRequest) {
  const all = roots.map((root, i) => {
    const tree = make('details', 'tree', make('summary', '',
      make('strong', 'number', duration(root.end_to_end_ns)), titleOf(root),
      argumentList(ownArguments(root)), isRequest && make('span', 'note trace', `trace ${root.trace_id}`)));
    const draw = () => tree.append(waterfallOf(root, isRequest));
    tree.open = !i;
    if (tree.open) draw();
    else tree.addEventListener('toggle', draw, { once: true });
    tree.hidden = i >= FIRST_TREES;
    return tree;
  });
  const more = all.length > FIRST_TREES && button('', `Show ${count(all.length - FIRST_TREES)} more`, self => {
    for (const tree of all) tree.hidden = false;
    all[FIRST_TREES].querySelector('summary')?.focus();
    self.remove();
  });
  return [...all, more];
}
