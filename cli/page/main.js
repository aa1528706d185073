// Draws the page from the data that is in it.
import { make } from './dom.js';
import { pageHeading } from './heading.js';
import { sectionsOf } from './sections.js';

/** @type {PageData} */
const pageData = JSON.parse(document.getElementById('data')?.textContent ?? '');
const sections = sectionsOf(pageData);

/** @param {string} title */
const idOf = title => title.toLowerCase().replaceAll(' ', '-');

document.title = `${pageData.label}: traceprobe report`;
document.body.append(
  pageHeading(pageData),
  make('nav', { 'aria-label': 'Sections' },
    sections.map(({ title }) => make('a', { href: `#${idOf(title)}` }, title))),
  make('main', '',
    sections.map(({ title, about, body }) => make('section', { id: idOf(title) },
      make('div', 'heading', make('h2', '', title), make('p', 'note', about)), body)),
    !sections.length && make('section', '', 'The trace has no events to report on.')));
