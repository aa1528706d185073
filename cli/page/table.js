// A table that can be sorted and filtered, and whose rows may open.
import { bar, button, disclosure, make, searchBox } from './dom.js';
import { count, leftOut } from './words.js';

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} heading
 * @property {(row: Row) => import('./dom.js').Content | import('./dom.js').Content[]} cell
 * @property {(row: Row) => number | string} [key] to sort by: numbers down, and texts up
 * @property {string} [style] the class of its cells; by default that of numbers
 * @property {boolean} [meter] draws the key as a bar too
 */

/**
 * @template Row
 * @typedef {object} TableOptions
 * @property {number} [omitted] rows that are not in the page
 * @property {(row: Row) => import('./dom.js').Content[]} [details] shown when a row is opened
 */

const FIRST_ROWS = 12;
const MORE_ROWS = 500;

/** @template Row */
export class Table {
  /**
   * @param {Row[]} rows
   * @param {Column<Row>[]} columns the filter searches the first one's key
   * @param {TableOptions<Row>} options
   */
  constructor(rows, columns, options = {}) {
    this.rows = [...rows];
    this.columns = columns;
    this.details = options.details;
    this.filter = '';
    this.limit = FIRST_ROWS;
    this.largest = columns.map(column => !column.meter ? 0
      : rows.reduce((most, row) => Math.max(most, Math.abs(Number(column.key?.(row)))), 0));
    this.headings = columns.map(column => this.heading(column));
    this.body = make('tbody', '');
    this.status = make('span', { class: 'note', role: 'status' });
    this.more = button('', 'Show more', () => this.showMore());
    const search = rows.length > FIRST_ROWS && searchBox('Filter rows', text => {
      this.filter = text;
      this.draw();
    });
    this.element = make('div', '',
      make('div', 'scroll',
        make('table', '', make('thead', '', make('tr', '', this.headings)), this.body)),
      search && make('div', 'tools below', search, this.more, this.status),
      leftOut(options.omitted, 'row'));
    this.draw();
  }

  /** @param {Column<Row>} column */
  heading(column) {
    const cell = make('th', { class: column.style ?? 'number', scope: 'col' });
    const { key } = column;
    cell.classList.toggle('metered', !!column.meter);
    cell.append(key ? button('sort', column.heading, () => this.sort(cell, key)) : column.heading);
    return cell;
  }

  /** @param {HTMLElement} heading @param {(row: Row) => number | string} key */
  sort(heading, key) {
    const isText = typeof key(this.rows[0]) === 'string';
    const goesUp = heading.ariaSort ? heading.ariaSort === 'descending' : isText;
    const collator = new Intl.Collator('en', { numeric: true });
    for (const each of this.headings) each.ariaSort = null;
    heading.ariaSort = goesUp ? 'ascending' : 'descending';
    this.rows.sort((a, b) => (goesUp ? 1 : -1) * (isText
      ? collator.compare(String(key(a)), String(key(b))) : Number(key(a)) - Number(key(b))));
    this.draw();
  }

  showMore() {
    const first = this.body.querySelectorAll('tr:not(.details)').length;
    this.limit += MORE_ROWS;
    this.draw();
    const row = this.body.rows[first];
    row.tabIndex = -1;
    row.focus();
  }

  /** @param {Row} row */
  line(row) {
    const line = make('tr', '');
    const { details } = this;
    this.columns.forEach((column, i) => {
      let content = column.cell(row);
      if (details && !i) {
        content = disclosure(content, () => {
          const opened = make('tr', 'details',
            make('td', { colspan: String(this.columns.length) }, details(row)));
          line.after(opened);
          return opened;
        });
      }
      const value = column.meter ? Number(column.key?.(row)) : 0;
      const meter = column.meter && make('span', 'meter',
        bar(value < 0 ? 'fill good' : 'fill', 0, Math.abs(value) / (this.largest[i] || 1)));
      line.append(make('td', column.style ?? 'number', content, meter));
    });
    return line;
  }

  draw() {
    const { key } = this.columns[0];
    const rows = this.rows.filter(row => String(key?.(row)).toLowerCase().includes(this.filter));
    const shown = rows.slice(0, this.limit);
    this.body.replaceChildren(...shown.map(row => this.line(row)));
    this.more.hidden = shown.length === rows.length;
    this.status.textContent = `${count(shown.length)} of ${count(this.rows.length)} rows`;
  }
}
