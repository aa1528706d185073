// Builds elements. Text from a trace only ever becomes a text node or an attribute's value.

/** @typedef {Node | string | false | null | undefined} Content */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Record<string, string>} attributes or just the class
 * @param {(Content | Content[])[]} children
 */
export function make(tag, attributes, ...children) {
  const element = document.createElement(tag);
  const all = typeof attributes === 'string' ? { class: attributes } : attributes;
  for (const [name, value] of Object.entries(all)) {
    if (value) element.setAttribute(name, value);
  }
  for (const child of children.flat()) {
    if (child) element.append(child);
  }
  return element;
}

/**
 * @param {string} style
 * @param {Content | Content[]} label
 * @param {(button: HTMLButtonElement) => void} press
 */
export function button(style, label, press) {
  const element = make('button', { class: style, type: 'button' }, label);
  element.addEventListener('click', () => press(element));
  return element;
}

/**
 * A button that shows and hides an element, which is made when it is first shown.
 * @param {Content | Content[]} label
 * @param {() => HTMLElement} insert makes the element and puts it in its place
 */
export function disclosure(label, insert) {
  /** @type {HTMLElement | undefined} */
  let shown;
  const element = button('disclosure', label, () => {
    if (shown) shown.hidden = !shown.hidden;
    else shown = insert();
    element.ariaExpanded = String(!shown.hidden);
  });
  element.ariaExpanded = 'false';
  return element;
}

/**
 * @param {string} label
 * @param {(text: string) => void} search gets it in lower case
 */
export function searchBox(label, search) {
  const input = make('input', { type: 'search', placeholder: label, 'aria-label': label });
  input.addEventListener('input', () => search(input.value.trim().toLowerCase()));
  return input;
}

/**
 * A bar that is placed by parts of its container's width.
 * @param {string} style
 * @param {number} start
 * @param {number} length
 */
export function bar(style, start, length) {
  const element = make('span', style);
  element.style.left = `${100 * start}%`;
  element.style.width = `${100 * length}%`;
  return element;
}
