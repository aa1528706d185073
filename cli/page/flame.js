// A flame graph, with the outermost frames on top. Only what is wide enough to see is drawn.
import { bar, button, make, searchBox } from './dom.js';
import { leftOut, share } from './words.js';

/**
 * @typedef {object} Frame
 * @property {string} name
 * @property {number} total
 * @property {number} start
 * @property {number} depth
 * @property {number} used of its total, by its children
 * @property {Frame} [parent]
 * @property {Frame[]} children
 * @property {boolean} [matches]
 * @property {boolean} [hasMatch] it or a frame below it
 * @property {HTMLElement} [element]
 */

const NARROWEST = 0.001;
const MOST_LEVELS = 200;

/** The root comes first, and each frame after its parent. @param {FlameFrame[]} list @param {number} whole */
function framesOf(list, whole) {
  /** @type {Frame[]} */
  const frames = [{ name: 'all', total: whole, start: 0, depth: 0, used: 0, children: [] }];
  for (const { name, total, parent: index = -1, unfinished } of list) {
    const parent = frames[index + 1];
    const frame = {
      name: unfinished ? `${name} (unfinished)` : name,
      total, start: parent.start + parent.used, depth: parent.depth + 1, used: 0, parent, children: [],
    };
    parent.used += total;
    parent.children.push(frame);
    frames.push(frame);
  }
  return frames;
}

/** A name has one colour wherever it is. @param {string} name */
function hueOf(name) {
  let hash = 0;
  for (const character of name) hash = (hash * 31 + character.charCodeAt(0)) % 9973;
  return name.endsWith('_[k]') ? 190 + hash % 35 : 4 + hash % 36;
}

export class Flame {
  /**
   * @param {FlameFrame[]} list
   * @param {number} whole
   * @param {number | undefined} omitted
   * @param {(total: number) => string} amount
   */
  constructor(list, whole, omitted, amount) {
    this.frames = framesOf(list, whole);
    this.amount = amount;
    this.root = this.zoomed = this.current = this.frames[0];
    this.graph = make('div', { class: 'flame', role: 'group', 'aria-label': 'Flame graph' });
    this.graph.addEventListener('keydown', event => this.takeKey(event));
    this.caption = make('p', 'caption', this.describe(this.root));
    this.found = make('span', { class: 'note', role: 'status' });
    this.element = make('div', '',
      make('div', 'tools', searchBox('Search frames', text => this.search(text)),
        button('', 'Reset zoom', () => this.zoom(this.root)), this.found,
        make('span', 'note hint', 'Click or Enter zooms, arrows move, Esc resets')),
      make('div', 'scroll tall', this.graph), this.caption, leftOut(omitted, 'narrow frame'));
    this.draw();
  }

  /** @param {Frame} frame */
  describe(frame) {
    return `${frame.name}: ${this.amount(frame.total)}, ${share(frame.total, this.root.total)} of all`;
  }

  /** @param {Frame} frame @param {number} level */
  place(frame, level) {
    const { start, total, depth } = this.zoomed;
    const isAbove = frame.depth < depth;
    const element = isAbove ? bar('frame above', 0, 1)
      : bar('frame', (frame.start - start) / total, frame.total / total);
    element.textContent = frame.name;
    element.title = element.ariaLabel = this.describe(frame);
    element.role = 'button';
    element.tabIndex = frame === this.current ? 0 : -1;
    element.classList.toggle('match', !!frame.matches);
    element.classList.toggle('holds-match', !!frame.hasMatch);
    element.style.setProperty('--level', String(level));
    element.style.setProperty('--hue', String(hueOf(frame.name)));
    element.onclick = () => this.zoom(frame);
    element.onmouseenter = element.onfocus = () => this.caption.replaceChildren(element.title);
    frame.element = element;
    this.graph.append(element);
  }

  draw() {
    const top = Math.max(this.zoomed.depth - MOST_LEVELS / 2, 0);
    const visible = [this.zoomed];
    let levels = 0;
    this.graph.replaceChildren();
    for (const frame of this.frames) frame.element = undefined;
    for (let frame = this.zoomed.parent; frame && frame.depth >= top; frame = frame.parent) {
      this.place(frame, frame.depth - top);
    }
    for (const frame of visible) {
      this.place(frame, frame.depth - top);
      levels = frame.depth - top + 1;
      if (levels === MOST_LEVELS) continue;
      visible.push(...frame.children.filter(child => child.total >= this.zoomed.total * NARROWEST));
    }
    this.graph.style.setProperty('--levels', String(levels));
  }

  /** @param {Frame} frame */
  zoom(frame) {
    this.zoomed = this.current = frame;
    this.draw();
    frame.element?.focus();
  }

  /** @param {string} text */
  search(text) {
    /** @type {Set<Frame | undefined>} */
    const inside = new Set();
    let matched = 0;
    for (const frame of this.frames) {
      frame.hasMatch = frame.matches = !!text && !!frame.parent && frame.name.toLowerCase().includes(text);
      if (frame.matches && !inside.has(frame.parent)) matched += frame.total;
      if (frame.matches || inside.has(frame.parent)) inside.add(frame);
    }
    for (const frame of [...this.frames].reverse()) {
      if (frame.parent && frame.hasMatch) frame.parent.hasMatch = true;
    }
    this.graph.classList.toggle('searching', !!text);
    this.found.textContent = text && `${this.amount(matched)} match, ${share(matched, this.root.total)} of all`;
    this.draw();
  }

  /** @param {number} step */
  beside(step) {
    const level = this.frames.filter(frame => frame.element && frame.depth === this.current.depth)
      .sort((a, b) => a.start - b.start);
    return level[level.indexOf(this.current) + step];
  }

  /** @param {KeyboardEvent} event */
  takeKey(event) {
    /** @param {Frame | undefined} frame */
    const move = frame => {
      if (!frame?.element || !this.current.element) return;
      this.current.element.tabIndex = -1;
      this.current = frame;
      frame.element.tabIndex = 0;
      frame.element.focus();
    };
    /** @type {Record<string, (() => void) | undefined>} */
    const actions = {
      ArrowUp: () => move(this.current.parent),
      ArrowDown: () => move(this.current.children.find(child => child.element)),
      ArrowLeft: () => move(this.beside(-1)),
      ArrowRight: () => move(this.beside(1)),
      Enter: () => this.zoom(this.current),
      ' ': () => this.zoom(this.current),
      Escape: () => this.zoom(this.root),
    };
    const action = event.altKey || event.ctrlKey || event.metaKey ? undefined : actions[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  }
}
