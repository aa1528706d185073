// JSON text of any value, however large, deep or cyclic. JSON.stringify cannot be told to stop.
'use strict';

const { types } = require('node:util');

const MAX_DEPTH = 32;

class BoundedJson {
  text = '';
  /** @type {object[]} */
  #ancestors = [];
  #limit;

  /** @param {number} limit */
  constructor(limit) {
    this.#limit = limit;
  }

  /**
   * @param {any} holder
   * @param {string | number} key
   */
  writeProperty(holder, key) {
    const before = this.text;
    try {
      const value = holder[key];
      // A Buffer's toJSON would copy all of it.
      const converts = typeof value?.toJSON === 'function' && !ArrayBuffer.isView(value);
      this.#write(converts ? value.toJSON(String(key)) : value);
    } catch {
      this.text = `${before}"<unreadable>"`;
    }
  }

  /** @param {unknown} value */
  #write(value) {
    if (typeof value === 'string')
      this.text += JSON.stringify(value.slice(0, this.#limit));
    else if (typeof value === 'bigint')
      this.text += `"${value}"`;
    else if (typeof value !== 'object' || value === null)
      this.text += JSON.stringify(value) ?? 'null';
    else if (this.#ancestors.includes(value))
      this.text += '"<circular>"';
    else if (this.#ancestors.length === MAX_DEPTH)
      this.text += '"…"';
    else
      this.#writeContainer(value);
  }

  /** @param {any} value */
  #writeContainer(value) {
    this.#ancestors.push(value);
    try {
      if (Array.isArray(value) || types.isTypedArray(value))
        this.#writeEach('[]', value.keys(), (index) => this.writeProperty(value, index));
      else if (types.isMap(value) || types.isSet(value))
        this.#writeEach('[]', value, (item) => this.writeProperty([item], 0));
      else if (types.isBoxedPrimitive(value))
        this.#write(value.valueOf());
      else
        this.#writeObject(value);
    } finally {
      this.#ancestors.pop();
    }
  }

  /** @param {object} value */
  #writeObject(value) {
    const own = Object.keys(value);
    const keys = types.isNativeError(value) ? new Set(['name', 'message', ...own]) : own;
    this.#writeEach('{}', keys, (key) => {
      this.#write(key);
      this.text += ':';
      this.writeProperty(value, key);
    });
  }

  /**
   * @template T
   * @param {string} brackets
   * @param {Iterable<T>} items
   * @param {(item: T) => void} writeItem
   */
  #writeEach(brackets, items, writeItem) {
    let separator = '';
    this.text += brackets[0];
    for (const item of items) {
      if (this.text.length > this.#limit)
        break;
      this.text += separator;
      separator = ',';
      writeItem(item);
    }
    this.text += brackets[1];
  }
}

/**
 * Never throws. Text of more than `limit` characters is cut there, and ends in "…".
 * @param {unknown} value
 * @param {number} limit
 */
function boundedJson(value, limit) {
  const json = new BoundedJson(limit);
  json.writeProperty({ '': value }, '');
  return json.text.length > limit ? `${json.text.slice(0, limit)}…` : json.text;
}

module.exports = { boundedJson };
